// The Memory tab of the Control UI: the reading views of `hippocampus ui`, behind the gateway's
// own sign-in. The app is started at the first visit, and ends when it has been idle for a while.

/** @import { IncomingMessage, ServerResponse } from "node:http" */
/** @import { Agent, Api } from "./types.js" */

import { spawn } from "node:child_process";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";

import { agentOf, stores } from "./agents.js";
import { attempt, messageOf, warn } from "./host.js";
import { envOf } from "./python.js";

const ROOT = "/plugins/hippocampus";
const IDLE_MS = 15 * 60_000;
const DEADLINE_MS = 60_000;
const PASSED_ON = ["content-type", "content-security-policy", "cache-control"];

/** @typedef {{ origin: string, cookie: string }} Session */
/** By agent. @type {Map<string, { session: Promise<Session>, idle: NodeJS.Timeout }>} */
const apps = new Map();

/**
 * @param {string} url
 * @param {string} [cookie]
 * @returns {Promise<IncomingMessage>}
 */
function request(url, cookie = "") {
  // With an agent of its own, so that no proxy of the gateway's sees a memory.
  const options = { agent: false, headers: { cookie }, signal: AbortSignal.timeout(DEADLINE_MS) };
  return new Promise((resolve, reject) => get(url, options, resolve).on("error", reject));
}

/**
 * @param {string} id
 * @param {Agent} agent
 */
function start(id, agent) {
  const flags = ["--no-open", "--json", `--embed-at=${ROOT}/${id}`];
  const [program, ...args] = [...agent.command, "ui", ...flags];
  // It ends with its input, so it cannot outlive the gateway.
  const child = spawn(program, args, { env: envOf(id, agent), windowsHide: true });
  createInterface({ input: child.stderr }).on("line", warn);
  /** @type {Promise<string>} */
  const printed = new Promise((resolve, reject) => {
    createInterface({ input: child.stdout }).once("line", resolve);
    child.on("error", reject).on("close", (code) => reject(new Error(`exit code ${code}`)));
  });
  const session = printed.then(async (line) => {
    const link = new URL(JSON.parse(line).url);
    const signedIn = (await request(link.href)).resume();
    return { origin: link.origin, cookie: `${signedIn.headers["set-cookie"]}`.split(";")[0] };
  });
  const end = () => {
    if (apps.get(id) === app) apps.delete(id);
    clearTimeout(app.idle);
    child.stdin.destroy();
  };
  const app = { session, idle: setTimeout(end, IDLE_MS).unref() };
  child.on("close", end);
  session.catch(end);
  apps.set(id, app);
  return app;
}

/**
 * @param {ServerResponse} response
 * @param {number} status
 * @param {string} text
 */
function say(response, status, text) {
  response.writeHead(status, { "content-type": "text/plain", "cache-control": "no-store" });
  response.end(text);
}

/**
 * @param {IncomingMessage} asked
 * @param {ServerResponse} response
 */
async function serve(asked, response) {
  if (asked.method !== "GET" && asked.method !== "HEAD") {
    return say(response, 405, "This tab only reads.");
  }
  const { pathname, search } = new URL(asked.url ?? "", "http://gateway");
  const [id, ...path] = pathname.slice(ROOT.length + 1).split("/");
  const agent = agentOf(id);
  if (!agent) return say(response, 404, "This agent has no memory yet. Send it /memory to begin.");
  const app = apps.get(id) ?? start(id, agent);
  app.idle.refresh();
  let page, body;
  try {
    const { origin, cookie } = await app.session;
    page = await request(`${origin}/${path.join("/")}${search}`, cookie);
    body = await buffer(page);
  } catch (error) {
    warn(`the Memory tab got no page: ${messageOf(error)}`);
    return say(response, 502, "Memory did not answer. `hippocampus doctor` says why.");
  }
  // The sign-in may have been withdrawn meanwhile. The host then answers, and this throws.
  const { getPluginRuntimeGatewayRequestScope } = await import(
    "openclaw/plugin-sdk/plugin-runtime"
  );
  await getPluginRuntimeGatewayRequestScope()?.revalidate?.();
  for (const name of PASSED_ON) response.setHeader(name, page.headers[name] ?? "");
  response.writeHead(page.statusCode ?? 502).end(body);
}

/** @param {Api} api */
export function registerTab(api) {
  api.registerHttpRoute({ path: ROOT, match: "prefix", auth: "gateway", handler: serve });
  const ids = attempt("list the agents for the Memory tab", () => [...stores().keys()]) ?? [];
  for (const id of ids.length ? ids : ["main"]) {
    api.session.controls.registerControlUiDescriptor({
      surface: "tab",
      id: `memory-${id}`,
      label: ids.length > 1 ? `Memory (${id})` : "Memory",
      description: "What your agent remembers, and why.",
      icon: "brain",
      group: "agent",
      path: `${ROOT}/${id}/`,
      requiredScopes: ["operator.admin"],
    });
  }
}
