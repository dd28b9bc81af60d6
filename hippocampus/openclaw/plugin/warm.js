// A `recall --batch --hook` process that stays up between requests, so that one costs milliseconds.

/** @import { ChildProcessWithoutNullStreams } from "node:child_process" */
/** @import { Socket } from "node:net" */
/** @import { Answer } from "./types.js" */

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

// Overdue requests after which the process counts as hung, and is replaced.
const MAX_OVERDUE = 5;

/**
 * @typedef {object} Options
 * @property {string[]} argv
 * @property {NodeJS.ProcessEnv} env
 * @property {number} idleMs How long it stays up with nothing to do.
 * @property {(line: string) => void} log
 * @property {(reason: string, inARow: number) => void} onEnd It ended, and was not asked to.
 * @property {(line: Answer) => Promise<object | undefined>} onInterim What it returns is written back.
 */

export class WarmProcess {
  /** @type {ChildProcessWithoutNullStreams | undefined} */
  #child;
  /** @type {{ settle: (answer?: Answer) => void, isOverdue: boolean }[]} */
  #waiting = [];
  /** @type {NodeJS.Timeout | undefined} */
  #idle;
  #endsInARow = 0;
  #options;

  /** @param {Options} options */
  constructor(options) {
    this.#options = options;
  }

  /**
   * Resolves to the answer, or to nothing once the deadline has passed or the process has ended.
   * @param {object} request
   * @param {number} deadlineMs
   * @param {number} [startDeadlineMs] The deadline if this request has to start the process.
   * @returns {Promise<Answer | undefined>}
   */
  ask(request, deadlineMs, startDeadlineMs = deadlineMs) {
    if (this.#waiting.filter((one) => one.isOverdue).length >= MAX_OVERDUE) this.stop();
    const patience = this.#child ? deadlineMs : startDeadlineMs;
    this.#child ??= this.#start();
    clearTimeout(this.#idle);
    this.#child.stdin.write(`${JSON.stringify(request)}\n`);
    return new Promise((resolve) => {
      // Stays queued after its deadline, so that a late answer cannot go to the next request.
      const waiter = {
        isOverdue: false,
        settle(/** @type {Answer | undefined} */ answer) {
          clearTimeout(deadline);
          resolve(answer);
        },
      };
      const deadline = setTimeout(() => {
        waiter.isOverdue = true;
        resolve(undefined);
      }, patience);
      this.#waiting.push(waiter);
    });
  }

  stop() {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
    for (const waiter of this.#waiting.splice(0)) waiter.settle();
  }

  #start() {
    const { argv, env, log, onEnd } = this.#options;
    const child = spawn(argv[0], argv.slice(1), { env, windowsHide: true });
    const ended = (/** @type {unknown} */ reason) => {
      if (this.#child !== child) return;
      this.stop();
      onEnd(`${reason}`, ++this.#endsInARow);
    };
    child.on("error", ended).on("close", (code, signal) => ended(signal ?? `exit code ${code}`));
    child.stdin.on("error", (error) => log(`its input closed: ${error.message}`));
    createInterface({ input: child.stderr }).on("line", log);
    createInterface({ input: child.stdout }).on("line", (line) => {
      if (this.#child !== child) return;
      try {
        this.#take(child, JSON.parse(line));
      } catch {
        ended("it printed something other than JSON");
      }
    });
    // The host may exit while it runs; it then ends with its input.
    child.unref();
    for (const pipe of child.stdio.slice(0, 3)) /** @type {Socket} */ (pipe).unref?.();
    return child;
  }

  /**
   * @param {ChildProcessWithoutNullStreams} child
   * @param {Answer} line
   */
  #take(child, line) {
    if (line.ask || line.progress) {
      this.#options.onInterim(line).then((reply) => {
        if (reply) child.stdin.write(`${JSON.stringify(reply)}\n`);
      });
      return;
    }
    this.#endsInARow = 0;
    this.#waiting.shift()?.settle(line);
    if (this.#waiting.length) return;
    this.#idle = setTimeout(() => {
      child.stdin.end();
      if (this.#child === child) this.#child = undefined;
    }, this.#options.idleMs).unref();
  }
}
