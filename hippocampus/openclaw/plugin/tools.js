// The agent's tools, which tools.json describes and `chat/tools.py` carries out.

/** @import { Api, Call, CallEvent, Tool, ToolContext, Verdict } from "./types.js" */

import { readFileSync } from "node:fs";

import { agentOf, idOf, ownersOf, placeOf } from "./agents.js";
import { isOwnersPrivateRun } from "./audience.js";
import { shared } from "./host.js";
import { ask, NO_ANSWER } from "./python.js";
import { holdsSlot, storedMessage } from "./turns.js";

/** @type {Record<string, Pick<Tool, "label" | "description" | "parameters"> & { writes?: true }>} */
const TOOLS = JSON.parse(readFileSync(new URL("tools.json", import.meta.url), "utf8"));
// The host's own, while it has its built-in memory.
const OF_THE_SLOT = ["memory_search", "memory_get"];
export const FORGET = "hippocampus_forget";

/** @param {string} name */
export const isOurTool = (name) =>
  Object.hasOwn(TOOLS, name) && (holdsSlot() || !OF_THE_SLOT.includes(name));
/** @param {string} name */
export const writes = (name) => Boolean(TOOLS[name]?.writes);

/** @param {ToolContext} ctx */
function namesFor(ctx) {
  const id = idOf(ctx);
  const names = agentOf(id) ? Object.keys(TOOLS).filter(isOurTool) : [];
  if (!names.length || isOwnersPrivateRun(ctx, ownersOf(id), () => storedMessage(ctx)))
    return names;
  const job = ctx.requesterSenderId ? undefined : shared.audiences.get(ctx.sessionKey ?? "")?.job;
  return job?.isGranted ? names.filter((name) => !writes(name)) : [];
}

/**
 * @param {string} name
 * @param {ToolContext} ctx
 * @returns {Tool}
 */
function toolOf(name, ctx) {
  const { label, description, parameters } = TOOLS[name];
  const place = placeOf(ctx.messageChannel, ctx.sessionKey, ctx.sessionId);
  return {
    name,
    label,
    description,
    parameters,
    async execute(_callId, given) {
      const answer = await ask(idOf(ctx), "work", {
        action: "tool",
        name,
        arguments: given,
        place,
      });
      if (!answer?.text) throw new Error(answer?.error ?? NO_ANSWER);
      return { content: [{ type: "text", text: answer.text }], details: undefined };
    },
  };
}

/**
 * @param {string} description
 * @returns {NonNullable<Verdict>["requireApproval"]}
 */
export const approvalToForget = (description) => ({
  title: "Forget this for good?",
  description,
  allowedDecisions: ["allow-once", "deny"],
  timeoutMs: 300_000,
});

/**
 * Has the host ask the owner. The digest ties the erasure to what they were shown, and replaces
 * any that the model made up.
 * @param {CallEvent} event
 * @param {Call} ctx
 * @returns {Promise<Verdict>}
 */
export async function confirmForgetting({ params }, ctx) {
  const place = placeOf(ctx.requester?.channel, ctx.sessionKey, ctx.sessionId);
  const request = { action: "preview", name: FORGET, arguments: params, place };
  const { digest, text, error } = (await ask(idOf(ctx), "work", request)) ?? {};
  if (digest === undefined) return { block: true, blockReason: error ?? NO_ANSWER };
  const requireApproval = digest ? approvalToForget(`${text}`) : undefined;
  return { params: { ...params, digest }, requireApproval };
}

/** @param {Api} api */
export function registerTools(api) {
  const create = (/** @type {ToolContext} */ ctx) => namesFor(ctx).map((name) => toolOf(name, ctx));
  api.registerTool(create, { names: Object.keys(TOOLS) });
}
