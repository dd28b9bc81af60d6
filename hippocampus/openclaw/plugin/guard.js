// Keeps other people and other agents away from our tools, commands and files.

/** @import { Api, Audience, Call, CallEvent, Verdict } from "./types.js" */

import { agentOf, idOf, ownersOf, stores } from "./agents.js";
import { CALLER, crossing, mcpServerOf, OURS } from "./apart.js";
import { isOwnersRequest } from "./audience.js";
import { config, shared } from "./host.js";
import { isListed } from "./ids.js";
import { approvalToForget, confirmForgetting, FORGET, isOurTool, writes } from "./tools.js";
import { turnKeys } from "./turns.js";

const ONLY_THE_OWNER = "Long-term memory is only available in the owner's private conversations.";
const ERASES_BY_COMMAND = /hippocampus\b[^;&|\n]*\sforget\s(?![^;&|\n]*--dry-run)/;
// Long enough for the preview of an erasure, which the host's default of 15 s may not be.
const TIMEOUT_MS = 75_000;

/**
 * The background agent of `install --with-agent` works for the agent whose workspace it is given.
 * @param {{ agentId?: string, sessionKey?: string }} ctx
 */
function callerOf(ctx) {
  if (idOf(ctx) !== "hippocampus") return idOf(ctx);
  const home = shared.workspaces.get("hippocampus");
  return [...stores()].find(([, agent]) => agent.workspace === home)?.[0] ?? "hippocampus";
}

/**
 * @param {CallEvent} event
 * @param {Call} ctx
 * @param {Audience | undefined} turn
 */
function mayUseMemory({ toolName }, ctx, turn) {
  const { requester } = ctx;
  if (turn?.job) return !isOurTool(toolName) || (turn.job.isGranted && !writes(toolName));
  if (!turn?.isPrivate) return false;
  if (requester?.senderId) return isOwnersRequest(requester, ownersOf(idOf(ctx)));
  return turn.isOwner && requester?.senderIsOwner !== false;
}

/**
 * Says whether a job that has the owner's memory is writing to someone else.
 * @param {CallEvent} event
 * @param {Call} ctx
 * @param {Audience["job"]} job
 */
function leavesTheOwner({ toolName, params }, ctx, job) {
  if (!job?.isGranted || !["message", "sessions_send", "sessions_spawn"].includes(toolName))
    return false;
  const targets = [params.target, params.to, params.channelId, params.targets]
    .flat()
    .filter(Boolean);
  const owners = ownersOf(idOf(ctx));
  const channel = params.channel ?? job.channel;
  const isToOwner = targets.length
    ? targets.every((to) => isListed(owners, channel, to))
    : job.hasRoute;
  return toolName !== "message" || !isToOwner;
}

/**
 * @param {CallEvent} event
 * @param {Call} ctx
 * @returns {Promise<Verdict>}
 */
async function check(event, ctx) {
  const agent = agentOf(idOf(ctx));
  const server = mcpServerOf(event, config());
  const workspace = shared.workspaces.get(idOf(ctx)) ?? stores().get(idOf(ctx))?.workspace;
  const crossed = crossing(event, server, { id: callerOf(ctx), workspace }, stores());
  if (crossed) return { block: true, blockReason: crossed };
  const turn = turnKeys(ctx)
    .map((key) => shared.audiences.get(key))
    .find(Boolean);
  if (leavesTheOwner(event, ctx, turn?.job)) {
    return {
      block: true,
      blockReason: "This job has the owner's memory, so it may write only to them.",
    };
  }
  const isOurs =
    isOurTool(event.toolName) || OURS.test(`${event.toolName} ${JSON.stringify(event.params)}`);
  if (!stores().size || !(server || (agent && isOurs))) return undefined;
  if (!mayUseMemory(event, ctx, turn)) return { block: true, blockReason: ONLY_THE_OWNER };
  if (event.toolName === FORGET) return confirmForgetting(event, ctx);
  const { command } = event.params;
  const erases = typeof command === "string" && ERASES_BY_COMMAND.test(command);
  return erases ? { requireApproval: approvalToForget(command.slice(-500)) } : undefined;
}

/** @param {Api} api */
export function registerGuard(api) {
  api.on("before_tool_call", check, { timeoutMs: TIMEOUT_MS });
  // A command cannot otherwise tell which agent ran it, and would open the main one's store.
  api.on("resolve_exec_env", (event, ctx) => {
    const id = callerOf({ sessionKey: event.sessionKey, ...ctx });
    return [...stores().keys()].some((other) => other !== id) ? { [CALLER]: id } : undefined;
  });
}
