// Adds memories to the owner's private turns, and keeps other people away from them.
//
// `install` writes agents.json beside this file:
//   {legacy, agents: {ID: {command, workspace, owners, deadlineMs, coreDeadlineMs}}}

import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { promisify } from "node:util";

import { isOwnersPrivateTurn, isOwnersRequest, isPrivateSession } from "./audience.js";
import { WarmRecall } from "./warm.js";

const OURS = /hippocampus|memory[\\/]+index\.json|signals\.jsonl|pending-memories|brain-dashboard/i;
const CONVERSATION_CHARS = 200_000;
const PROMPT_CHARS = 4000;

// The host may register a plugin more than once; these must outlive that.
const warm = new Map();
const mayUseTools = new Map();

function settings() {
  // After `uninstall` the host may keep this code loaded until it restarts.
  const file = new URL("agents.json", import.meta.url);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { agents: {} };
}

const agentOf = (ctx) => settings().agents[ctx.agentId ?? "main"];
const envOf = (agent) => ({ ...process.env, WORKSPACE: agent.workspace });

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
    const ownersOf = (agent) => [...agent.owners, ...(api.config?.commands?.ownerAllowFrom ?? [])];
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
      if (!agent) return undefined;
      const owner = isOwnersPrivateTurn(ctx, ownersOf(agent));
      mayUseTools.delete(ctx.sessionKey);
      if (owner || ctx.trigger === "cron") mayUseTools.set(ctx.sessionKey, true);
      if (mayUseTools.size > 1000) mayUseTools.delete(mayUseTools.keys().next().value);
      if (!owner) return undefined;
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
      if (!agent || !OURS.test(`${event.toolName} ${JSON.stringify(event.params)}`)) return undefined;
      const allowed = ctx.requester?.senderId
        ? isOwnersRequest(ctx, ownersOf(agent))
        : mayUseTools.has(ctx.sessionKey);
      const blockReason = "Long-term memory is only available in the owner's private conversations.";
      return allowed ? undefined : { block: true, blockReason };
    });

    const stop = () => warm.forEach((recaller) => recaller.stop());
    api.on("gateway_stop", stop);
    api.lifecycle?.onDispose?.(stop);
  },
};
