// Writes down what only the plugin sees, for `plugin_notes.py`. No note holds a message's words.

import { appendFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FORWARD_MARK = /\[Forwarded from [^\n]*\](\n|$)/;
// What follows is the message that was replied to, which may itself be a forward.
const QUOTATION = /\n\n\[(Reply|Quoting)/;

function pathOf(state, name) {
  const folder = join(state, "hippocampus-plugin-notes");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return join(folder, name);
}

export const isForwarded = ({ body }) => FORWARD_MARK.test(`${body}`.split(QUOTATION)[0]);

export function noteForward(state, { channelId, senderId, messageId, timestamp }) {
  // It starts a new line, in case a crash cut the last one short.
  const line = `\n${channelId} ${senderId} ${messageId} ${timestamp}`;
  appendFileSync(pathOf(state, "forwarded.txt"), line, { mode: 0o600 });
}

export function noteWithheld(state, agent, channel, unknown) {
  const path = pathOf(state, `withheld-${agent}.json`);
  const note = JSON.stringify({ at: new Date(), channel: channel ?? "", unknown });
  writeFileSync(`${path}.${process.pid}`, note, { mode: 0o600 });
  renameSync(`${path}.${process.pid}`, path);
}
