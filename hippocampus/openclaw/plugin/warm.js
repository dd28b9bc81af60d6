// A `recall --batch` process that stays up between turns, so that a recall costs milliseconds.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const IDLE_MS = 60 * 60 * 1000;
// Unanswered questions after which the process counts as hung, and is replaced.
const MAX_UNANSWERED = 5;

export class WarmRecall {
  #child = null;
  #waiting = [];
  #idle = null;

  constructor(argv, env, warn) {
    Object.assign(this, { argv, env, warn });
  }

  // Resolves to the answer, or to null once the deadline has passed.
  ask(request, deadlineMs) {
    if (this.#waiting.length >= MAX_UNANSWERED) this.stop();
    this.#child ??= this.#start();
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.stop(), IDLE_MS).unref();
    return new Promise((resolve) => {
      const deadline = setTimeout(() => resolve(null), deadlineMs);
      // Stays queued after its deadline, so that a late answer cannot go to the next question.
      this.#waiting.push((answer) => {
        clearTimeout(deadline);
        resolve(answer);
      });
      this.#child.stdin.write(`${JSON.stringify(request)}\n`);
    });
  }

  stop() {
    this.#child?.kill("SIGKILL");
    this.#child = null;
    for (const answer of this.#waiting.splice(0)) answer(null);
  }

  #start() {
    const child = spawn(this.argv[0], this.argv.slice(1), { env: this.env });
    const ended = (reason) => {
      if (this.#child !== child) return;
      this.warn(`recall stopped: ${reason}`);
      this.stop();
    };
    child.on("error", ended).on("close", (code, signal) => ended(signal ?? `exit code ${code}`));
    child.stdin.on("error", ended);
    createInterface({ input: child.stderr }).on("line", this.warn);
    createInterface({ input: child.stdout }).on("line", (line) => {
      if (this.#child !== child) return;
      try {
        const answer = JSON.parse(line);
        this.#waiting.shift()?.(answer);
      } catch {
        ended("it printed something other than JSON");
      }
    });
    // The host may exit while it runs; it then ends with its input.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref?.();
    return child;
  }
}
