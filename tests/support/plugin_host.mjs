// Loads the plugin as a host would, fires each [hook, event, ctx] and prints what came back.

import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { pathToFileURL } from "node:url";

const folder = process.argv[2];
const { config, calls, state, python } = JSON.parse(readFileSync(0, "utf8"));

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

const plugin = (await import(pathToFileURL(`${folder}/index.js`))).default;
const hooks = { uninstall: () => rmSync(`${folder}/agents.json`) };
const warnings = [];
plugin.register({
  config,
  logger: { warn: (message) => warnings.push(message) },
  runtime: { state: { resolveStateDir: () => state } },
  registerHook: (name, handler) => (hooks[name] = handler),
  on: (name, handler) => (hooks[name] = handler),
});

const results = [];
for (const [name, event, ctx] of calls) results.push((await hooks[name](event, ctx)) ?? {});
hooks.gateway_stop?.();
console.log(JSON.stringify({ results, warnings }));
