// Asks the Python program. Each kind of work has a process of its own, so that none delays a turn.

/** @import { Agent, Answer } from "./types.js" */

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { agentOf } from "./agents.js";
import { alert, reportProblems, showProgress } from "./alerts.js";
import { CALLER } from "./apart.js";
import { complete, messageOf, shared, stateDir, warn } from "./host.js";
import { WarmProcess } from "./warm.js";

const MINUTE = 60_000;
const LANES = {
  turns: { idleMs: 60 * MINUTE, deadlineMs: 10_000 },
  // Tools and /memory. An erasure that waits for /memory yes lives in this one.
  work: { idleMs: 15 * MINUTE, deadlineMs: MINUTE },
  // Capture and set-up.
  background: { idleMs: 0, deadlineMs: 60 * MINUTE },
};
const ENDS_BEFORE_TELLING = 3;
export const NO_ANSWER =
  "Memory did not answer. Try again in a minute; if that fails too, run `hippocampus doctor` on the computer that runs OpenClaw.";

/**
 * @param {string} id
 * @param {Agent | undefined} agent
 */
export function envOf(id, agent) {
  // The gateway's own AGENT_ID, if it has one, is no word on whose turn this is.
  const { AGENT_ID, WORKSPACE, [CALLER]: caller, ...inherited } = process.env;
  if (agent?.lender) return { ...inherited, WORKSPACE: agent.workspace, AGENT_ID: id };
  if (agent) return { ...inherited, WORKSPACE: agent.workspace };
  return { ...inherited, AGENT_ID: id, OPENCLAW_STATE_DIR: stateDir() };
}

/**
 * @param {string} id
 * @param {string} reason
 * @param {number} inARow
 */
function onEnd(id, reason, inARow) {
  warn(`recall stopped: ${reason}`);
  const isMissing = /ENOENT|EACCES/.test(reason);
  if (!isMissing && inARow < ENDS_BEFORE_TELLING) return;
  const remedy = shared.command
    ? "Send /restart, and it is installed again."
    : "Run `python3 install.py` again on the computer that runs OpenClaw.";
  const cause = isMissing ? "is missing" : "keeps stopping";
  alert(id, "program", `Memory is not working: its program ${cause}. ${remedy} Nothing is lost.`);
}

/**
 * @param {string} id
 * @param {Answer} line
 */
async function onInterim(id, { ask, progress }) {
  if (progress) showProgress(id, progress);
  return ask && complete(id, ask);
}

/**
 * Resolves to the answer, or to nothing if there was none in time.
 * @param {string} id The agent.
 * @param {keyof LANES} lane
 * @param {object} request
 * @param {string[]} [command] What to run for an agent that has no store yet.
 */
export async function ask(id, lane, request, command) {
  const agent = agentOf(id);
  const program = agent?.command ?? command;
  if (!program) return undefined;
  const argv = [...program, "recall", "--batch", "--json", "--hook"];
  const key = JSON.stringify([lane, id, argv, agent?.workspace]);
  const { idleMs, deadlineMs } = LANES[lane];
  const warm =
    shared.processes.get(key) ??
    new WarmProcess({
      argv,
      env: envOf(id, agent),
      idleMs,
      log: warn,
      onEnd: (reason, inARow) => onEnd(id, reason, inARow),
      onInterim: (line) => onInterim(id, line),
    });
  shared.processes.set(key, warm);
  const answer = await (lane === "turns" && agent
    ? warm.ask(request, agent.deadlineMs, agent.startDeadlineMs)
    : warm.ask(request, deadlineMs));
  if (answer) reportProblems(id, answer.problems ?? {});
  return answer;
}

/** Ends the idle processes. Background work goes on: a set-up outlasts the reload that it causes. */
export function stopProcesses() {
  for (const [key, warm] of shared.processes) {
    if (JSON.parse(key)[0] !== "background") warm.stop();
  }
  shared.processes.clear();
}

/** @param {string | undefined} core */
export const asCore = (core) => (core ? `<hippocampus>\n${core}\n</hippocampus>` : undefined);

/**
 * The core comes from a quick command of its own, so that it survives a slow warm process.
 * @param {string} id
 * @param {Agent} agent
 * @param {string[]} flags
 */
export async function loadCore(id, agent, flags) {
  const [program, ...args] = [...agent.command, "load-core", ...flags];
  try {
    const { stdout } = await promisify(execFile)(program, args, {
      env: envOf(id, agent),
      timeout: agent.coreDeadlineMs,
      killSignal: "SIGKILL",
      windowsHide: true,
    });
    return asCore(stdout.trim());
  } catch (error) {
    warn(`load-core failed: ${messageOf(error)}`);
    return undefined;
  }
}
