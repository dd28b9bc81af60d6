// Loads the plugin as a host would, fires each [hook, event, ctx] and prints what came back.

import { readFileSync, rmSync } from "node:fs";
import { pathToFileURL } from "node:url";

const folder = process.argv[2];
const { config, calls } = JSON.parse(readFileSync(0, "utf8"));
const plugin = (await import(pathToFileURL(`${folder}/index.js`))).default;
const hooks = { uninstall: () => rmSync(`${folder}/agents.json`) };
const warnings = [];
plugin.register({
  config,
  logger: { warn: (message) => warnings.push(message) },
  on: (name, handler) => (hooks[name] = handler),
});

const results = [];
for (const [name, event, ctx] of calls) results.push((await hooks[name](event, ctx)) ?? {});
hooks.gateway_stop?.();
console.log(JSON.stringify({ results, warnings }));
