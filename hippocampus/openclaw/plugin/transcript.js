// Reads the host's record of the message that a turn answers.
//
// A prompt hook is told neither the kind of chat nor whether the sender is the owner. The hooks
// that are told cost the host its restart-safe admission, but it stores both before the turn runs.
// A message that had to wait is the exception: then the latest one stored is an earlier one.

/** @import { DatabaseSync } from "node:sqlite" */
/** @import { Stored } from "./types.js" */

import { existsSync } from "node:fs";
import zlib from "node:zlib";

const EVENTS = `
  select event_json, event_zstd from transcript_events
  where session_id = ? order by seq desc limit 200`;
// By the message's own reference: a shared session also leaves rows that give a chat the wrong kind.
const CHAT = `
  select kind, peer_id, delivery_target, native_channel_id from conversations
  where conversation_id = ?`;

/**
 * The session's latest message from a person.
 * @param {string[]} databases
 * @param {string | undefined} sessionId
 */
export function latestMessage(databases, sessionId) {
  if (!sessionId) return undefined;
  for (const path of databases.filter((one) => existsSync(one))) {
    // Not imported above, since an old host may run on a Node without it.
    const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
    const database = new DatabaseSync(path, { readOnly: true });
    try {
      const found = latestIn(database, sessionId);
      if (found) return found;
    } finally {
      database.close();
    }
  }
  return undefined;
}

/**
 * @param {DatabaseSync} database
 * @param {string} sessionId
 * @returns {Stored | undefined}
 */
function latestIn(database, sessionId) {
  const events = database.prepare(EVENTS);
  for (const row of events.iterate(sessionId)) {
    const event =
      row.event_json ?? zlib.zstdDecompressSync(/** @type {Uint8Array} */ (row.event_zstd));
    const { message } = JSON.parse(`${event}`);
    if (message?.role !== "user") continue;
    const reference = message.__openclaw?.transport?.conversationRef;
    return { message, chat: reference && database.prepare(CHAT).get(reference) };
  }
  return undefined;
}
