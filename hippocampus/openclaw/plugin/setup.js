// Sets up from the chat. As a package from `openclaw plugins install`, it also installs Python.

/** @import { Api } from "./types.js" */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text as textOf } from "node:stream/consumers";

import { stores } from "./agents.js";
import { isNews, showProgress, tell } from "./alerts.js";
import { captureAfter, inOrder } from "./capture.js";
import { attempt, config, messageOf, shared, stateDir, warn } from "./host.js";
import { notePackage } from "./notes.js";
import { ask, NO_ANSWER, stopProcesses } from "./python.js";

const IS_WINDOWS = process.platform === "win32";
const PYTHONS = [
  IS_WINDOWS ? ["py", "-3"] : ["python3"],
  ["python"],
  ["uv", "run", "--no-project"],
];
export const CHECKING = "checking the program";
const AGAIN = "Then send /memory to try again.";
// Time for the host to take the config that set-up wrote.
const FIRST_CAPTURE_MS = 30_000;

/** @param {Api} api */
const installerOf = (api) => join(api.rootDir ?? "", "install.py");
/** @param {Api} api */
export const isPackage = (api) => Boolean(api.rootDir) && existsSync(installerOf(api));

/**
 * Runs `install.py --env-only`, which does nothing if the environment is current.
 * @param {string} installer
 * @param {(line: string) => void} onLine
 * @returns {Promise<string>} The path of the command.
 */
async function buildEnvironment(installer, onLine) {
  for (const [program, ...flags] of PYTHONS) {
    const child = spawn(program, [...flags, installer, "--env-only"], { windowsHide: true });
    const started = await once(child, "spawn").catch((error) => warn(messageOf(error)));
    if (!started) continue;
    let last = "The installer stopped.";
    createInterface({ input: child.stderr }).on("line", (line) => {
      last = line || last;
      onLine(line);
    });
    const [printed, [code]] = await Promise.all([textOf(child.stdout), once(child, "close")]);
    if (code !== 0) throw new Error(last);
    return printed.trim();
  }
  throw new Error("It needs Python. Install Python 3 or uv on the computer that runs OpenClaw.");
}

function firstAgent() {
  const names = Object.keys(config().agents?.entries ?? {}).map((name) => name.toLowerCase());
  return names.includes("main") ? "main" : (names[0] ?? "main");
}

/**
 * Installs or updates the program. Then it asks for consent, or updates the agents that have it.
 * @param {Api} api
 * @param {string} [asker] The agent in whose chat the owner asked for it.
 */
export async function prepare(api, asker) {
  if (shared.setup) return;
  const [id, installer] = [asker ?? [...stores().keys()][0] ?? firstAgent(), installerOf(api)];
  shared.setup = { step: CHECKING, toldAt: 0 };
  attempt("note the package", () => notePackage(stateDir(), dirname(installer)));
  let isNew = false;
  try {
    const command = await buildEnvironment(installer, (line) => {
      warn(line);
      if (!/^(Fetching|Making|Installing) /.test(line)) return;
      isNew = true;
      showProgress(id, "installing the program");
    });
    const python = join(dirname(command), IS_WINDOWS ? "python.exe" : "python");
    shared.command = [python, "-P", "-m", "hippocampus"];
  } catch (error) {
    const text = `⚠️ Memory could not be set up. ${messageOf(error)} ${AGAIN}`;
    warn(text);
    if (asker || isNews(id, "package")) await tell(id, text);
    return;
  } finally {
    shared.setup = undefined;
  }
  if (isNew) stopProcesses();
  for (const served of isNew ? stores().keys() : []) await setUp(served, {}, shared.command);
  if (!stores().has(id) && (isNews(id, "terms") || asker)) {
    const terms = await ask(id, "work", { action: "command" }, shared.command);
    await tell(id, terms?.text ?? terms?.error ?? NO_ANSWER);
  }
}

/**
 * Runs `install` in the background, and writes to the owner when it has ended.
 * @param {string} id
 * @param {object} options As `SetUp` in `chat/setup.py`.
 * @param {string[]} command
 */
export async function setUp(id, options, command) {
  shared.setup = { step: "starting", toldAt: Date.now() };
  const request = { action: "set_up", ...options };
  const answer = await inOrder(id, () => ask(id, "background", request, command)).finally(() => {
    shared.setup = undefined;
  });
  if (answer?.text === undefined) {
    await tell(id, `⚠️ The set-up of memory did not finish. ${answer?.error ?? NO_ANSWER}`);
    return;
  }
  captureAfter(id, "history", FIRST_CAPTURE_MS);
  if (answer.text) await tell(id, answer.text);
}
