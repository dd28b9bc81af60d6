// Adds memories to the owner's private turns, and keeps other people and agents away from them.
//
// `install` writes agents.json beside this file:
//   {legacy, agents: {ID: {command, workspace, owners, deadlineMs, coreDeadlineMs, databases?}}}

import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

import { audienceOf, isOwnersRequest, mayBePrivate } from "./audience.js";
import { CALLER, crossing, mcpServerOf, OURS, servedAgents } from "./apart.js";
import { WEB_CHAT } from "./ids.js";
import { isForwarded, noteForward, noteWithheld } from "./notes.js";
import { latestMessage } from "./transcript.js";
import { WarmRecall } from "./warm.js";

const CONVERSATION_CHARS = 200_000;
const PROMPT_CHARS = 4000;
const TURNS_SENT = 6;
const TURNS_KEPT = 1000;
const UNSAID = {
  chat: "the host did not say whether the chat is private",
  sender: "the host did not say that the web chat sender is the owner",
};

// The host may register a plugin more than once; these must outlive that.
const warm = new Map();
const audiences = new Map();
// Messages and turns can reach different copies of this module.
const webMessages = (globalThis[Symbol.for("hippocampus.webMessages")] ??= new Map());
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
const turnKeys = (ctx) => [ctx.runId && `run:${ctx.runId}`, ctx.sessionKey].filter(Boolean);
const agentOf = (ctx) => stores().get(idOf(ctx));

function keep(recent, key, value) {
  recent.delete(key);
  recent.set(key, value);
  if (recent.size > TURNS_KEPT) recent.delete(recent.keys().next().value);
}

const startOf = (text) => `${text ?? ""}`.trim().slice(0, 200);

// The Control UI names no sender, just like the command line.
function isFromWeb(event, ctx) {
  if (webMessages.has(ctx.runId)) {
    webMessages.set(ctx.runId, ""); // It has its turn, so its words point to no other.
    return true;
  }
  // A message that had to wait runs under a new id.
  const isInPrompt = (start) => start && event.prompt.includes(start);
  return ctx.channel === WEB_CHAT && [...webMessages.values()].some(isInPrompt);
}

function mayUseTools(ctx, owners) {
  const turn = turnKeys(ctx).map((key) => audiences.get(key)).find(Boolean);
  const { senderId, senderIsOwner } = ctx.requester ?? {};
  if (senderId) return Boolean(turn?.isPrivate) && isOwnersRequest(ctx.requester, owners);
  return Boolean(turn?.isJob || (turn?.isOwner && turn.isPrivate && senderIsOwner !== false));
}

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

function lastTurnsOf(event) {
  return (event.messages ?? [])
    .filter(({ role }) => role === "user" || role === "assistant")
    .map((message) => ({ role: message.role, text: (textOf(message) ?? "").trim().slice(-PROMPT_CHARS) }))
    .filter(({ text }) => text)
    .slice(-TURNS_SENT);
}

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
  return (await warm.get(key).ask(request, agent.deadlineMs)) ?? {};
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
    const state = () => api.runtime.state.resolveStateDir(process.env);
    const attempt = (what, action) => {
      try {
        return action();
      } catch (error) {
        warn(`could not ${what}: ${error.message}`);
        return undefined;
      }
    };
    const storedMessage = (ctx) =>
      attempt("read the host's record of the message", () => {
        const usual = join(state(), "agents", idOf(ctx), "agent", "openclaw-agent.sqlite");
        return latestMessage([usual, ...(agentOf(ctx)?.databases ?? [])], ctx.sessionId);
      });

    if (settings().legacy) {
      // No sender here, and the block is saved in the conversation: it goes in once, and
      // `--unknown-sender` prints nothing unless the owner alone can reach the agent.
      api.on("before_agent_start", async (event, ctx) => {
        const agent = agentOf(ctx);
        if (!agent || !mayBePrivate(ctx.sessionKey)) return undefined;
        const core = await loadCore(agent, ["--unknown-sender", ...placeFlags(ctx)], warn);
        return core && !conversationOf(event).includes(core) ? { prependContext: core } : undefined;
      });
      return;
    }

    // These two only watch. A dispatch hook says more, but turns off restart-safe admission.
    api.on("message_received", (event, ctx) => {
      const isWeb = [ctx.channelId, event.metadata?.provider].includes(WEB_CHAT);
      if (isWeb && event.messageId) keep(webMessages, event.messageId, startOf(event.content));
    });
    api.registerHook(
      "message:preprocessed",
      ({ context }) => {
        if (!isForwarded(context) || !stores().size) return;
        attempt("note a forwarded message", () => noteForward(state(), context));
      },
      { name: "hippocampus-forwards", description: "Notes which messages were forwarded." },
    );

    api.on("before_prompt_build", async (event, ctx) => {
      const agent = agentOf(ctx);
      if (ctx.workspaceDir) workspaces.set(idOf(ctx), ctx.workspaceDir);
      // Whatever goes wrong below, the turn does not inherit the last one's leave.
      for (const key of turnKeys(ctx)) keep(audiences, key, {});
      const audience = audienceOf(ctx, {
        owners: ownersOf(agent),
        stored: () => storedMessage(ctx),
        isFromWeb: isFromWeb(event, ctx),
      });
      const isJob = ctx.trigger === "cron";
      for (const key of turnKeys(ctx)) keep(audiences, key, { ...audience, isJob });
      if (agent && audience.unknown) {
        warn(`no memory for a turn on ${ctx.channel}: ${UNSAID[audience.unknown]}`);
        attempt("note that for doctor", () =>
          noteWithheld(state(), idOf(ctx), ctx.channel, audience.unknown),
        );
      }
      if (!agent || !audience.isOwner || !audience.isPrivate) return undefined;
      const messages = lastTurnsOf(event);
      const request = {
        prompt: (event.currentUserMessage ?? event.prompt).slice(-PROMPT_CHARS),
        messages,
        opening: !messages.some(({ role }) => role === "assistant"),
        conversation: conversationOf(event).slice(-CONVERSATION_CHARS),
        place: placeOf(ctx).filter(Boolean),
      };
      const [core, { context, handover }] = await Promise.all([
        loadCore(agent, placeFlags(ctx), warn),
        recall(agent, request, warn),
      ]);
      return {
        appendSystemContext: [core, handover].filter(Boolean).join("\n") || undefined,
        prependContext: context || undefined,
      };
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
      const blockReason = "Long-term memory is only available in the owner's private conversations.";
      return mayUseTools(ctx, ownersOf(agent)) ? undefined : { block: true, blockReason };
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
