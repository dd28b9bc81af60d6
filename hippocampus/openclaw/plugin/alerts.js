// Writes to the owner unasked: each problem once, and the progress of a set-up.

/** @import { Address } from "./types.js" */

import { setTimeout as sleep } from "node:timers/promises";

import { ownersOf } from "./agents.js";
import { attempt, messageOf, send, shared, stateDir, warn } from "./host.js";
import { addressOf, WEB_CHAT } from "./ids.js";
import { readTold, writeTold } from "./notes.js";

// A problem that comes and goes is told once a day at most.
const QUIET_MS = 24 * 60 * 60 * 1000;
const PROGRESS_EVERY_MS = 45_000;
// A channel is away for a moment whenever the host reloads its plugins.
const RETRY_AFTER_MS = [3000, 10_000];

/**
 * @param {string} id
 * @param {{ channel?: string, senderId?: string, accountId?: string }} from The owner, in private.
 */
export function noteAddress(id, { channel, senderId, accountId }) {
  if (channel && channel !== WEB_CHAT && senderId) {
    shared.addresses.set(id, { channel, senderId, accountId });
  }
}

/**
 * Writes in the owner's direct chat, and says whether that worked.
 * @param {string} id
 * @param {string} text
 */
export async function tell(id, text) {
  const address = shared.addresses.get(id) ?? ownersOf(id).map(addressOf).find(Boolean);
  for (const pause of address ? [0, ...RETRY_AFTER_MS] : []) {
    if (pause) await sleep(pause, undefined, { ref: false });
    try {
      await send(/** @type {Address} */ (address), text);
      return true;
    } catch (error) {
      warn(`could not write to the owner: ${messageOf(error)}`);
    }
  }
  return false;
}

// Held in memory too, since the problem may be that the disk is full.
function told() {
  shared.told ??= attempt("read what was told", () => readTold(stateDir())) ?? {};
  return shared.told;
}

const saveTold = () => attempt("note what was told", () => writeTold(stateDir(), told()));

/**
 * Says whether this is news, and notes that it no longer is.
 * @param {string} id
 * @param {string} name
 */
export function isNews(id, name) {
  if (told()[`${id} ${name}`]) return false;
  told()[`${id} ${name}`] = Date.now();
  saveTold();
  return true;
}

/**
 * Tells a problem once. With no chat to write in, the agent passes it on at the next turn.
 * @param {string} id
 * @param {string} name
 * @param {string} text
 */
export async function alert(id, name, text) {
  if (!isNews(id, name) || (await tell(id, `⚠️ ${text}`))) return;
  shared.untold.set(id, [...(shared.untold.get(id) ?? []), text]);
}

/**
 * Tells the new problems, and forgets those that are over.
 * @param {string} id
 * @param {Record<string, string>} problems All that the agent's store has now.
 */
export function reportProblems(id, problems) {
  for (const [key, at] of Object.entries(told())) {
    const [agent, name] = key.split(" ");
    if (agent !== id || name in problems || name === "terms" || Date.now() - at < QUIET_MS)
      continue;
    delete told()[key];
    saveTold();
  }
  for (const [name, text] of Object.entries(problems)) alert(id, name, text);
}

/** @param {string} id */
export function takeUntold(id) {
  const lines = (shared.untold.get(id) ?? []).map((text) => `- ${text}\n`).join("");
  shared.untold.delete(id);
  return lines && `<hippocampus-notice>\nTell the owner:\n${lines}</hippocampus-notice>`;
}

/**
 * Notes the step that a set-up has reached, and tells it if the owner has waited a while.
 * @param {string} id
 * @param {string} step
 */
export function showProgress(id, step) {
  const { setup } = shared;
  if (!setup || setup.step === step) return;
  setup.step = step;
  if (Date.now() - setup.toldAt < PROGRESS_EVERY_MS) return;
  setup.toldAt = Date.now();
  tell(id, `⏳ Setting up memory: ${step}…`);
}
