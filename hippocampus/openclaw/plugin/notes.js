// Writes down what only the plugin sees, for `plugin_notes.py`. No note holds a message's words.

import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

const FORWARD_MARK = /\[Forwarded from [^\n]*\](\n|$)/;
// What follows is the message that was replied to, which may itself be a forward.
const QUOTATION = /\n\n\[(Reply|Quoting)/;

/**
 * @param {string} state
 * @param {string} name
 */
function pathOf(state, name) {
  const folder = join(state, "hippocampus-plugin-notes");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return join(folder, name);
}

/** @param {Record<string, unknown>} message */
export const isForwarded = ({ body }) => FORWARD_MARK.test(`${body}`.split(QUOTATION)[0]);

/**
 * @param {string} state
 * @param {Record<string, unknown>} message
 */
export function noteForward(state, { channelId, senderId, messageId, timestamp }) {
  // It starts a new line, in case a crash cut the last one short.
  const line = `\n${channelId} ${senderId} ${messageId} ${timestamp}`;
  appendFileSync(pathOf(state, "forwarded.txt"), line, { mode: 0o600 });
}

/**
 * @param {string} state
 * @param {string} agent
 * @param {string | undefined} channel
 * @param {string} unknown
 */
export function noteWithheld(state, agent, channel, unknown) {
  save(pathOf(state, `withheld-${agent}.json`), {
    at: new Date(),
    channel: channel ?? "",
    unknown,
  });
}

/** Tells `install` that the host has the plugin as a package, so that it links no second copy. */
export const notePackage = (/** @type {string} */ state, /** @type {string} */ folder) =>
  save(pathOf(state, "package.json"), { folder });

/**
 * @param {string} state
 * @returns {Record<string, number>}
 */
export function readTold(state) {
  const path = pathOf(state, "told.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
}

/**
 * @param {string} state
 * @param {Record<string, number>} told
 */
export const writeTold = (state, told) => save(pathOf(state, "told.json"), told);

/**
 * @param {string} path
 * @param {object} note
 */
function save(path, note) {
  writeFileSync(`${path}.${process.pid}`, JSON.stringify(note), { mode: 0o600 });
  renameSync(`${path}.${process.pid}`, path);
}
