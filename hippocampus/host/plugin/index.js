// Adds memories to the owner's private turns, and keeps other people and agents away from them.
//
// `install` writes agents.json beside this file:
//   {legacy, agents: {ID: {command, workspace, owners, deadlineMs, coreDeadlineMs}}}

import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { promisify } from "node:util";

import { isOwnersPrivateTurn, isOwnersRequest, isPrivateSession } from "./audience.js";
import { CALLER, crossing, mcpServerOf, OURS, servedAgents } from "./apart.js";
import { WarmRecall } from "./warm.js";

const CONVERSATION_CHARS = 200_000;
const PROMPT_CHARS = 4000;

// The host may register a plugin more than once; these must outlive that.
const warm = new Map();
const mayUseTools = new Map();
// Only a turn is told its agent's workspace; a tool call is not.
const workspaces = new Map();

function settings() {
  // After `uninstall` the host may keep this code loaded until it restarts.
  const file = new URL("agents.json", import.meta.url);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { agents: {} };
}

const stores = () => servedAgents(settings().agents);
const idOf = (ctx) =>
  (ctx.agentId ?? /^agent:([^:]+)/.exec(ctx.sessionKey ?? "")?.[1] ?? "main").toLowerCase();
// A call of an MCP tool comes with no requester and another session key, but the turn's run id.
const turnKeys = (ctx) => [ctx.sessionKey, ctx.runId && `run:${ctx.runId}`].filter(Boolean);
const agentOf = (ctx) => stores().get(idOf(ctx));

// The background agent of `install --with-agent` works for the agent whose workspace it is given.
function callerOf(ctx) {
  if (idOf(ctx) !== "hippocampus") return idOf(ctx);
  const home = workspaces.get("hippocampus");
  return [...stores()].find(([, agent]) => agent.workspace === home)?.[0] ?? "hippocampus";
}

function envOf(agent) {
  // The gateway's own AGENT_ID, if it has one, is no word on whose turn this is.
  const { AGENT_ID, [CALLER]: caller, ...inherited } = process.env;
  return { ...inherited, WORKSPACE: agent.workspace };
}

function textOf({ content }) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : content;
}

const conversationOf = (event) => (event.messages ?? []).map(textOf).join("\n");

async function loadCore(agent, flags, warn) {
  const [program, ...args] = [...agent.command, "load-core", ...flags];
  try {
    const options = { env: envOf(agent), timeout: agent.coreDeadlineMs, killSignal: "SIGKILL" };
    const core = (await promisify(execFile)(program, args, options)).stdout.trim();
    return core ? `<hippocampus>\n${core}\n</hippocampus>` : undefined;
  } catch (error) {
    warn(`load-core failed: ${error.message}`);
    return undefined;
  }
}

async function recall(agent, request, warn) {
  const argv = [...agent.command, "recall", "--batch", "--json", "--hook"];
  const key = JSON.stringify([argv, agent.workspace]);
  if (!warm.has(key)) warm.set(key, new WarmRecall(argv, envOf(agent), warn));
  return (await warm.get(key).ask(request, agent.deadlineMs))?.context || undefined;
}

export default {
  id: "hippocampus",
  register(api) {
    const warn = (message) => api.logger?.warn(`hippocampus: ${message}`);
    // An agent with no store of its own can still be lent one, for the people who own that.
    const ownersOf = (agent) => [
      ...(agent ? [agent] : [...stores().values()]).flatMap((one) => one.owners),
      ...(api.config?.commands?.ownerAllowFrom ?? []),
    ];
    const placeOf = (ctx) => [ctx.channel ?? ctx.messageProvider, ctx.sessionKey, ctx.sessionId];
    const placeFlags = (ctx) => placeOf(ctx).flatMap((name) => (name ? [`--place=${name}`] : []));

    if (settings().legacy) {
      // No sender here, and the block is saved in the conversation: it goes in once, and
      // `--unknown-sender` prints nothing unless the owner alone can reach the agent.
      api.on("before_agent_start", async (event, ctx) => {
        const agent = agentOf(ctx);
        if (!agent || !isPrivateSession(ctx.sessionKey)) return undefined;
        const core = await loadCore(agent, ["--unknown-sender", ...placeFlags(ctx)], warn);
        return core && !conversationOf(event).includes(core) ? { prependContext: core } : undefined;
      });
      return;
    }

    api.on("before_prompt_build", async (event, ctx) => {
      const agent = agentOf(ctx);
      if (ctx.workspaceDir) workspaces.set(idOf(ctx), ctx.workspaceDir);
      const owner = isOwnersPrivateTurn(ctx, ownersOf(agent));
      for (const key of turnKeys(ctx)) {
        mayUseTools.delete(key);
        if (owner || ctx.trigger === "cron") mayUseTools.set(key, true);
      }
      while (mayUseTools.size > 1000) mayUseTools.delete(mayUseTools.keys().next().value);
      if (!agent || !owner) return undefined;
      const request = {
        prompt: event.prompt.slice(-PROMPT_CHARS),
        conversation: conversationOf(event).slice(-CONVERSATION_CHARS),
        place: placeOf(ctx).filter(Boolean),
      };
      const [appendSystemContext, prependContext] = await Promise.all([
        loadCore(agent, placeFlags(ctx), warn),
        recall(agent, request, warn),
      ]);
      return { appendSystemContext, prependContext };
    });

    api.on("before_tool_call", (event, ctx) => {
      const agent = agentOf(ctx);
      const server = mcpServerOf(event, api.config);
      const id = callerOf(ctx);
      const workspace = workspaces.get(idOf(ctx)) ?? agent?.workspace;
      const crossed = crossing(event, server, { id, workspace }, stores());
      if (crossed) return { block: true, blockReason: crossed };
      const namesOurs = OURS.test(`${event.toolName} ${JSON.stringify(event.params)}`);
      if (!stores().size || !(server || (agent && namesOurs))) return undefined;
      const allowed = ctx.requester?.senderId
        ? isOwnersRequest(ctx, ownersOf(agent))
        : turnKeys(ctx).some((key) => mayUseTools.has(key));
      const blockReason = "Long-term memory is only available in the owner's private conversations.";
      return allowed ? undefined : { block: true, blockReason };
    });

    // A command cannot otherwise tell which agent ran it, and would open the main one's store.
    api.on("resolve_exec_env", (event, ctx) => {
      const id = callerOf({ sessionKey: event.sessionKey, ...ctx });
      return [...stores().keys()].some((other) => other !== id) ? { [CALLER]: id } : undefined;
    });

    const stop = () => warm.forEach((recaller) => recaller.stop());
    api.on("gateway_stop", stop);
    api.lifecycle?.onDispose?.(stop);
  },
};
