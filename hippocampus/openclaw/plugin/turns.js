// Adds memories to the owner's private turns, and to the jobs that the owner has named.

/** @import { Agent, Api, Audience, Turn, TurnEvent } from "./types.js" */

import { join } from "node:path";

import { agentOf, idOf, ownersOf, placeOf, stores } from "./agents.js";
import { noteAddress, takeUntold } from "./alerts.js";
import { audienceOf, mayBePrivate, NEITHER } from "./audience.js";
import { attempt, config, keep, shared, stateDir, warn } from "./host.js";
import { WEB_CHAT } from "./ids.js";
import { isRoutedToOwner, privateJobOf } from "./jobs.js";
import { isForwarded, noteForward, noteWithheld } from "./notes.js";
import { asCore, ask, loadCore } from "./python.js";
import { latestMessage } from "./transcript.js";

const CONVERSATION_CHARS = 200_000;
const PROMPT_CHARS = 4000;
const TURNS_SENT = 6;
const UNSAID = {
  chat: "the host did not say whether the chat is private",
  sender: "the host did not say that the web chat sender is the owner",
};
// The host's own section on recall leaves the prompt with its built-in memory.
const RECALL_STEP = `## Memory Recall
Before answering about the owner's life, earlier work, decisions, people or plans, run memory_search, unless the answer is already in front of you. If it finds nothing, say so.`;

export const holdsSlot = () => config().plugins?.slots?.memory === "hippocampus";

/**
 * A call of an MCP tool comes with no requester and another session key, but the turn's run id.
 * @param {{ runId?: string, sessionKey?: string }} ctx
 */
export const turnKeys = (ctx) => placeOf(ctx.runId && `run:${ctx.runId}`, ctx.sessionKey);

/** @param {Turn} ctx */
const turnPlace = (ctx) =>
  placeOf(ctx.channel ?? ctx.messageProvider, ctx.sessionKey, ctx.sessionId);
/** @param {Turn} ctx */
const placeFlags = (ctx) => turnPlace(ctx).map((name) => `--place=${name}`);

/** @param {{ agentId?: string, sessionKey?: string, sessionId?: string }} ctx */
export const storedMessage = (ctx) =>
  attempt("read the host's record of the message", () => {
    const usual = join(stateDir(), "agents", idOf(ctx), "agent", "openclaw-agent.sqlite");
    return latestMessage([usual, ...(agentOf(idOf(ctx))?.databases ?? [])], ctx.sessionId);
  });

/**
 * The Control UI names no sender, just like the command line.
 * @param {TurnEvent} event
 * @param {Turn} ctx
 */
function isFromWeb(event, ctx) {
  if (ctx.runId && shared.webMessages.has(ctx.runId)) {
    shared.webMessages.set(ctx.runId, ""); // It has its turn, so its words point to no other.
    return true;
  }
  // A message that had to wait runs under a new id.
  const starts = [...shared.webMessages.values()];
  return ctx.channel === WEB_CHAT && starts.some((start) => start && event.prompt.includes(start));
}

/** @param {{ messages?: unknown[] }} event */
function messagesOf(event) {
  /** @typedef {{ role: string, content?: string | { text?: string }[] }} Message */
  return /** @type {Message[]} */ (event.messages ?? []).map(({ role, content = "" }) => ({
    role,
    text: Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : `${content}`,
  }));
}

/** @param {{ messages?: unknown[] }} event */
const conversationOf = (event) =>
  messagesOf(event)
    .map(({ text }) => text)
    .join("\n");

/**
 * @param {Turn} ctx
 * @param {Audience} audience
 */
function remember(ctx, audience) {
  for (const key of turnKeys(ctx)) keep(shared.audiences, key, audience);
}

/**
 * @param {Turn} ctx
 * @param {string} prompt
 */
async function forJob(ctx, prompt) {
  const job = await privateJobOf(ctx);
  if (!job) return undefined;
  const request = {
    action: "job",
    job,
    prompt: prompt.slice(0, PROMPT_CHARS),
    place: turnPlace(ctx),
  };
  const { granted, core, context } = (await ask(idOf(ctx), "work", request)) ?? {};
  // A heartbeat shares the owner's session, and has no leave that it was not given.
  if (granted || ctx.trigger === "cron") {
    remember(ctx, {
      ...NEITHER,
      job: { isGranted: Boolean(granted), channel: ctx.channel, hasRoute: isRoutedToOwner(ctx) },
    });
  }
  return granted
    ? { appendSystemContext: asCore(core), prependContext: context || undefined }
    : undefined;
}

/**
 * @param {TurnEvent} event
 * @param {Turn} ctx
 * @param {Agent} agent
 */
async function forOwner(event, ctx, agent) {
  const id = idOf(ctx);
  noteAddress(id, ctx);
  const messages = messagesOf(event)
    .map(({ role, text }) => ({ role, text: text.trim().slice(-PROMPT_CHARS) }))
    .filter(({ role, text }) => text && (role === "user" || role === "assistant"))
    .slice(-TURNS_SENT);
  const request = {
    prompt: (event.currentUserMessage ?? event.prompt).slice(-PROMPT_CHARS),
    messages,
    opening: !messages.some(({ role }) => role === "assistant"),
    conversation: conversationOf(event).slice(-CONVERSATION_CHARS),
    place: turnPlace(ctx),
  };
  const [core, answer] = await Promise.all([
    loadCore(id, agent, placeFlags(ctx)),
    ask(id, "turns", request),
  ]);
  const system = [holdsSlot() && RECALL_STEP, core, answer?.handover];
  return {
    appendSystemContext: system.filter(Boolean).join("\n") || undefined,
    prependContext: [answer?.context, takeUntold(id)].filter(Boolean).join("\n") || undefined,
  };
}

/** @param {Api} api */
export function registerTurns(api) {
  // These two only watch. A dispatch hook says more, but turns off restart-safe admission.
  api.on("message_received", (event, ctx) => {
    if (![ctx.channelId, event.metadata?.provider].includes(WEB_CHAT) || !event.messageId) return;
    keep(shared.webMessages, event.messageId, `${event.content ?? ""}`.trim().slice(0, 200));
  });
  api.registerHook(
    "message:preprocessed",
    ({ context }) => {
      if (!isForwarded(context) || !stores().size) return;
      attempt("note a forwarded message", () => noteForward(stateDir(), context));
    },
    { name: "hippocampus-forwards", description: "Notes which messages were forwarded." },
  );

  // The host makes a turn's tools before its prompt, so a job's leave must be known by then.
  api.on("before_model_resolve", async (_event, ctx) => {
    remember(ctx, NEITHER);
    await forJob(ctx, "");
  });

  api.on("before_prompt_build", async (event, ctx) => {
    const id = idOf(ctx);
    if (ctx.workspaceDir) shared.workspaces.set(id, ctx.workspaceDir);
    // Whatever goes wrong below, the turn does not inherit the last one's leave.
    remember(ctx, NEITHER);
    if (ctx.trigger !== "user") return forJob(ctx, event.prompt);
    const audience = audienceOf(ctx, {
      owners: ownersOf(id),
      stored: () => storedMessage(ctx),
      isFromWeb: isFromWeb(event, ctx),
    });
    remember(ctx, audience);
    const agent = agentOf(id);
    const { unknown } = audience;
    if (agent && unknown) {
      warn(`no memory for a turn on ${ctx.channel}: ${UNSAID[unknown]}`);
      attempt("note that for doctor", () => noteWithheld(stateDir(), id, ctx.channel, unknown));
    }
    return agent && audience.isOwner && audience.isPrivate
      ? forOwner(event, ctx, agent)
      : undefined;
  });
}

/**
 * 2026.2 names no sender, and saves the block in the conversation. So the core goes in once, and
 * `--unknown-sender` prints nothing unless the owner alone can reach the agent.
 * @param {Api} api
 */
export function registerLegacyTurns(api) {
  // The hook's name in that release, which today's types no longer have.
  api.on(/** @type {"before_prompt_build"} */ ("before_agent_start"), async (event, ctx) => {
    const agent = agentOf(idOf(ctx));
    if (!agent || !mayBePrivate(ctx.sessionKey)) return undefined;
    const core = await loadCore(idOf(ctx), agent, ["--unknown-sender", ...placeFlags(ctx)]);
    return core && !conversationOf(event).includes(core) ? { prependContext: core } : undefined;
  });
}
