// Captures when a conversation goes quiet, is reset or is compacted. Cron catches the rest.

/** @import { Api } from "./types.js" */

import { agentOf, idOf, keeperOf } from "./agents.js";
import { mayCallModel, messageOf, shared, warn } from "./host.js";
import { ask } from "./python.js";

// One reset fires several hooks.
const SETTLE_MS = 500;
const SHUTTING_DOWN = ["shutdown", "restart"];

/**
 * Runs an agent's background work in order, since its process may stop to ask for the model.
 * @template T
 * @param {string} id
 * @param {() => Promise<T>} work
 */
export function inOrder(id, work) {
  const done = (shared.captures.get(id) ?? Promise.resolve()).then(work);
  shared.captures.set(
    id,
    done.catch((error) => warn(`background work failed: ${messageOf(error)}`)),
  );
  return done;
}

/**
 * Captures after a delay, which a later call for the same conversation replaces.
 * @param {string} id
 * @param {string | undefined} sessionKey
 * @param {number} [delayMs] By default, the time after which a conversation counts as quiet.
 */
export function captureAfter(id, sessionKey, delayMs) {
  const quietMs = agentOf(id)?.quietMs;
  if (!quietMs) return;
  const key = `${id} ${sessionKey}`;
  const capture = () => {
    shared.captureTimers.delete(key);
    const keeper = keeperOf(id);
    inOrder(keeper, () =>
      ask(keeper, "background", { action: "capture", lends_model: mayCallModel() }),
    );
  };
  clearTimeout(shared.captureTimers.get(key));
  shared.captureTimers.set(key, setTimeout(capture, delayMs ?? quietMs).unref());
}

/** @param {Api} api */
export function registerCapture(api) {
  /** @type {(event: unknown, ctx: { agentId?: string, sessionKey?: string }) => void} */
  const atOnce = (_event, ctx) => {
    // Apart from the conversation's own timer, which its next message would put off.
    captureAfter(idOf(ctx), "ended", SETTLE_MS);
  };
  api.on("agent_end", (_event, ctx) => {
    const isOwners = shared.audiences.get(`run:${ctx.runId}`)?.isOwner;
    if (isOwners) captureAfter(idOf(ctx), ctx.sessionKey);
  });
  api.on("before_reset", atOnce);
  api.on("before_compaction", atOnce);
  api.on("session_end", (event, ctx) => {
    const id = keeperOf(idOf(ctx));
    if (event.reason !== "deleted") {
      if (!SHUTTING_DOWN.includes(event.reason ?? "")) atOnce(event, ctx);
    } else if (!/^agent:[^:]+:(cron|subagent):/.test(ctx.sessionKey ?? "")) {
      // At once, which makes a capture in progress drop what it has read; the next one waits.
      const dropped = ask(id, "work", { action: "deleted", session: event.sessionId });
      inOrder(id, () => dropped);
    }
  });
}
