// Keeps one agent's tool calls off another's store. It reads names, so it is a fence, not a wall.

/** @import { Agent, CallEvent, Config } from "./types.js" */
/** @typedef {{ workspace?: string, agent: string, client?: string }} Server */
/** @typedef {{ id: string, workspace?: string }} Caller */
/** @typedef {{ id: string, folder: string }} Home */

import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

export const CALLER = "HIPPOCAMPUS_CALLER";
export const OURS =
  /hippocampus|memory[\\/]+index\.json|signals\.jsonl|pending-memories|brain-dashboard/i;

// These are relative to a workspace.
const STORE_FILES = [
  /^memory(\/[^/]*[*?].*)?$/i,
  /^memory\/(hippocampus(\/|$)|index\.json|signals\.jsonl|pending-memories)/i,
  /^(hippocampus-notes|hippocampus_core\.md|(hippocampus|brain)-dashboard)/i,
  /^skills\/hippocampus/i,
];
// A signed proposal has its own guard, and a receipt holds no content.
const OPEN_TO_SENDERS = /^memory\/hippocampus\/(inbox|receipts)(\/|$)/;
const RUNS_OURS = /(^|[\s/"';&|(])hippocampus(?=$|[\s"';&|)])/;
const PROPOSES = /^[^;&|\n]*hippocampus\s+(--workspace[= ]("[^"]*"|'[^']*'|\S+)\s+)?propose\s/;
const SHELL_WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|<>()`]+)+/g;
const NAMES_A_STORE = /hippocampus|memory|brain-dashboard/i;
const LONGEST_PATH = 1024;

/**
 * The part of a path that does not exist yet cannot be a link.
 * @param {string} path
 * @returns {string}
 */
function real(path) {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(real(dirname(path)), basename(path));
  }
}

/** @param {string} path */
const expanded = (path) => path.replace(/^(~|\$HOME|\$\{HOME\})(?=$|[\\/])/, () => homedir());

/**
 * By id. A store that two agents claim holds the words of one of them, so neither is served.
 * @param {Record<string, Agent>} agents
 */
export function servedAgents(agents) {
  const folders = Object.values(agents).map((agent) => real(agent.workspace));
  const alone = Object.entries(agents).filter(
    (_, n) => folders.indexOf(folders[n]) === folders.lastIndexOf(folders[n]),
  );
  return new Map(alone.map(([id, agent]) => [id.toLowerCase(), agent]));
}

/**
 * The store and client of our MCP server, if that is whose tool is being called.
 * @param {CallEvent} event
 * @param {Config} config
 * @returns {Server | undefined}
 */
export function mcpServerOf(event, config) {
  const called = [event.toolName, event.params?.id].join(" ").toLowerCase();
  for (const [name, server] of Object.entries(config?.mcp?.servers ?? {})) {
    const argv = [server?.command, ...(server?.args ?? [])].map(String);
    const prefix = name
      .trim()
      .replace(/[^\w-]/g, "-")
      .slice(0, 30)
      .toLowerCase();
    const isOurs = argv.includes("mcp") && argv.some((word) => /hippocampus(\.exe)?$/.test(word));
    if (!isOurs || !new RegExp(`(^|[ :]|mcp-)${prefix}__`).test(called)) continue;
    const words = argv.flatMap((word) => /^(--\w+)=(.*)/s.exec(word)?.slice(1) ?? [word]);
    const option = (/** @type {string} */ flag) =>
      words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined;
    return {
      workspace: option("--workspace") ?? server.env?.WORKSPACE?.toString(),
      agent: `${server.env?.AGENT_ID ?? "main"}`.toLowerCase(),
      client: option("--client")?.toLowerCase(),
    };
  }
  return undefined;
}

/**
 * Why the call may not be made, if it reaches for another agent's store.
 * @param {CallEvent} event
 * @param {Server | undefined} server
 * @param {Caller} caller
 * @param {Map<string, Agent>} stores
 */
export function crossing(event, server, caller, stores) {
  if (![...stores.keys()].some((id) => id !== caller.id)) return undefined;
  const homes = [...stores].map(([id, agent]) => ({ id, folder: real(agent.workspace) }));
  const params = /** @type {CallEvent["params"]} */ (event.params?.args ?? event.params ?? {});
  if (JSON.stringify([params.command, params.env]).includes(CALLER)) {
    return `${CALLER} is not the agent's to change.`;
  }
  const other = server ? lender(server, caller, homes) : named(event, params, caller, homes);
  return (
    other &&
    `That is the memory of the agent "${other}". Use your own memory tools. The owner can ` +
      `share it by sending "/memory share ${caller.id}" to that agent.`
  );
}

/**
 * The host offers a server to every agent and tells it nothing, so the client's name decides.
 * @param {Server} server
 * @param {Caller} caller
 * @param {Home[]} homes
 */
function lender(server, caller, homes) {
  const folder = server.workspace && real(resolve(expanded(server.workspace)));
  const home = homes.find((one) => (folder ? one.folder === folder : one.id === server.agent));
  return home && home.id !== caller.id && server.client !== caller.id ? home.id : undefined;
}

/**
 * @param {CallEvent} event
 * @param {CallEvent["params"]} params
 * @param {Caller} caller
 * @param {Home[]} homes
 */
function named(event, params, caller, homes) {
  const texts = [...textsOf(event.params)];
  const command = typeof params.command === "string" ? params.command : "";
  const runsOurs = RUNS_OURS.test(command) && !PROPOSES.test(command);
  const workdir = expanded(`${params.workdir ?? params.cwd ?? "."}`);
  const start = resolve(caller.workspace ?? sep, workdir);
  const innermostFirst = homes.toSorted((a, b) => b.folder.length - a.folder.length);
  // A command's own folder counts even if no word names it.
  const paths = [start, ...texts.flatMap((text) => [...pathsIn(text, start)])];
  for (const path of new Set(paths)) {
    const found = real(path);
    const home = innermostFirst.find(({ folder }) => inside(folder, found) !== undefined);
    if (!home || home.id === caller.id) continue;
    const within = inside(home.folder, found) ?? "";
    const isOfStore = STORE_FILES.some((name) => name.test(within));
    if (within ? isOfStore && !OPEN_TO_SENDERS.test(within) : runsOurs) return home.id;
  }
  return undefined;
}

/**
 * @param {string} folder
 * @param {string} path
 */
function inside(folder, path) {
  const parts = relative(folder, path).split(sep);
  return parts[0] === ".." || isAbsolute(parts.join(sep)) ? undefined : parts.join("/");
}

/**
 * @param {unknown} value
 * @returns {Generator<string>}
 */
function* textsOf(value) {
  if (typeof value === "string") yield value;
  else for (const inner of Object.values(value ?? {})) yield* textsOf(inner);
}

/**
 * The text as one path, then each of its words as a shell would take it.
 * @param {string} text
 * @param {string} start
 */
function* pathsIn(text, start) {
  let [base, previous] = [start, ""];
  // Looking up every word of a file that is being written would stall the gateway.
  const isShort = text.length <= LONGEST_PATH;
  if (isShort) yield resolve(base, expanded(text));
  for (const [typed] of text.matchAll(SHELL_WORD)) {
    const word = typed.replace(/["']|\\(?=\s)/g, "").replace(/^[\w-]+=/, "");
    // A bare word is more likely prose than a file of ours.
    const isFolder = /^(cd|--workspace)$/.test(previous) || /^(--)?workspace=/i.test(typed);
    const isPath = isFolder || (/[\\/.~]/.test(word) && (isShort || NAMES_A_STORE.test(word)));
    if (isPath && word.length <= LONGEST_PATH) {
      const path = resolve(base, expanded(word));
      yield path;
      if (previous === "cd") base = path;
    }
    previous = word;
  }
}
