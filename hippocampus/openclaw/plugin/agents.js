// Which store serves an agent, and who owns it. `install` writes that in agents.json.

/** @import { Agent } from "./types.js" */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { servedAgents } from "./apart.js";
import { config, stateDir } from "./host.js";

/**
 * @param {string | URL} file
 * @returns {{ legacy?: boolean, agents: Record<string, Agent> }}
 */
function read(file) {
  // After `uninstall` the host may keep this code loaded until it restarts.
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { agents: {} };
}

const BESIDE = new URL("agents.json", import.meta.url);
export const isLegacy = read(BESIDE).legacy === true;

// A current host runs a copy of this folder, so the file beside us would go stale.
export const stores = () =>
  servedAgents(
    read(isLegacy ? BESIDE : join(stateDir(), "hippocampus-plugin", "agents.json")).agents,
  );

/** @param {{ agentId?: string, sessionKey?: string }} ctx */
export const idOf = (ctx) =>
  (ctx.agentId ?? /^agent:([^:]+)/.exec(ctx.sessionKey ?? "")?.[1] ?? "main").toLowerCase();

/**
 * An agent's own store, or else the one that is shared with it. Its grant is Python's to check.
 * @param {string} id
 * @returns {Agent | undefined}
 */
export function agentOf(id) {
  const all = stores();
  const lent = [...all].find(([, { sharedWith = {} }]) => Object.hasOwn(sharedWith, id));
  if (all.has(id) || !lent) return all.get(id);
  const [lender, { sharedWith, ...store }] = lent;
  return { ...store, databases: sharedWith?.[id].databases, lender };
}

/**
 * The agent that has the store. It does all the capture, with the model that the owner agreed to.
 * @param {string} id
 */
export const keeperOf = (id) => agentOf(id)?.lender ?? id;

/**
 * An agent with no store of its own can still reach one over MCP, for the people who own that.
 * @param {string} id
 * @returns {(string | number)[]}
 */
export function ownersOf(id) {
  const own = agentOf(id);
  const named = (own ? [own] : [...stores().values()]).flatMap((agent) => agent.owners);
  return [...named, ...(config().commands?.ownerAllowFrom ?? [])];
}

/**
 * The names by which the owner may have excluded a conversation.
 * @param {(string | undefined)[]} names
 */
export const placeOf = (...names) => names.flatMap((name) => name || []);
