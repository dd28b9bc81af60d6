// Loads the plugin as a host would, fires each [hook, event, ctx] and prints what came back.

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const folder = process.argv[2];
const { config, calls, state, python, jobs, rootDir } = JSON.parse(readFileSync(0, "utf8"));

// The host's Node has SQLite built in. An older one runs the same queries through Python.
const QUERY = `
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.row_factory = sqlite3.Row
print(json.dumps([dict(row) for row in db.execute(sys.argv[2], sys.argv[3:])]))`;
class DatabaseSync {
  constructor(path) {
    this.path = path;
  }
  prepare(sql) {
    const argv = ["-IS", "-c", QUERY, this.path, sql];
    const iterate = (...values) => JSON.parse(execFileSync(python, [...argv, ...values]));
    return { iterate, get: (...values) => iterate(...values)[0] };
  }
  close() {}
}
if (!process.getBuiltinModule?.("node:sqlite")) process.getBuiltinModule = () => ({ DatabaseSync });

const [warnings, sent, asked] = [[], [], []];
const handlers = {};
const offered = (ctx) => handlers.factory(ctx);
// What a test can do besides firing a hook.
const actions = {
  uninstall: () => rmSync(`${state}/hippocampus-plugin/agents.json`),
  tools: (ctx) => ({ names: offered(ctx).map(({ name }) => name) }),
  tool: ({ name, params }, ctx) =>
    offered(ctx)
      .find((tool) => tool.name === name)
      .execute("call", params)
      .then(({ content }) => content[0], ({ message }) => ({ error: message })),
  command: (args, ctx) => handlers.command({ ...ctx, args }),
  sleep: (ms) => sleep(ms),
  async until({ messages = 0, questions = 0, file }) {
    const isDone = () => sent.length >= messages && asked.length >= questions && (!file || existsSync(file));
    while (!isDone()) await sleep(20);
  },
};
const on = (name, handler) => (handlers[name] = handler);
const complete = async (request) => {
  asked.push(request);
  return { text: "An answer", usage: { totalTokens: 7 }, stopReason: "stop" };
};
const sendText = async ({ to, text }) => sent.push({ to, text });
let service;

const plugin = (await import(pathToFileURL(`${folder}/index.js`))).default;
plugin.register({
  rootDir,
  logger: { warn: (message) => warnings.push(message) },
  runtime: {
    state: { resolveStateDir: () => state },
    config: { current: () => config ?? {} },
    llm: { complete },
    channel: { outbound: { loadAdapter: async () => ({ sendText }) } },
  },
  on,
  registerHook: on,
  registerTool: (factory) => on("factory", factory),
  registerCommand: ({ handler }) => on("command", handler),
  registerService: (one) => (service = one),
  registerHttpRoute() {},
  session: { controls: { registerControlUiDescriptor() {} } },
});
service?.start({ getCron: () => ({ list: async () => jobs }) });

const results = [];
for (const [name, event, ctx] of calls) {
  results.push((await (actions[name] ?? handlers[name])(event, ctx)) ?? {});
}
// A message to the owner is sent without being waited for.
await sleep(0);
service?.stop();
process.stdout.write(JSON.stringify({ results, warnings, sent, asked }), () => process.exit());
