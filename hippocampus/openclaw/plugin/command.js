// `/memory`, for the owner in private. `chat/commands.py` writes the answers.

/** @import { Api, CommandContext } from "./types.js" */

import { agentOf, idOf, ownersOf, placeOf, stores } from "./agents.js";
import { noteAddress } from "./alerts.js";
import { isOwnersPrivateCommand } from "./audience.js";
import { shared } from "./host.js";
import { jobsOf } from "./jobs.js";
import { ask, NO_ANSWER } from "./python.js";
import { CHECKING, isPackage, prepare, setUp } from "./setup.js";

/**
 * The same words for everyone, whatever is stored.
 * @param {CommandContext} ctx
 */
function refusal(ctx) {
  if (ownersOf(idOf(ctx)).length) return "/memory works only for my owner, in a private chat.";
  const entry = JSON.stringify([`${ctx.channel}:${ctx.senderId}`]);
  return `OpenClaw has no owner yet. If that is you, run this on its computer:\n\`openclaw config set commands.ownerAllowFrom '${entry}'\``;
}

/**
 * @param {Api} api
 * @param {CommandContext} ctx
 */
async function answer(api, ctx) {
  const id = idOf(ctx);
  if (!isOwnersPrivateCommand(ctx, ownersOf(id))) return refusal(ctx);
  noteAddress(id, ctx);
  // A package checks its program at every start, which is no reason to turn the owner away.
  const isOnlyChecking = shared.setup?.step === CHECKING && agentOf(id);
  if (shared.setup && !isOnlyChecking)
    return `⏳ Setting up memory: ${shared.setup.step}… Try again in a minute.`;
  const command = agentOf(id)?.command ?? shared.command ?? [...stores().values()][0]?.command;
  if (!command) {
    if (!isPackage(api))
      return "Memory is not installed. Run `hippocampus install` on the computer that runs OpenClaw.";
    prepare(api, id);
    return "⏳ Trying the set-up again. I will write when it is done.";
  }
  const text = ctx.args ?? "";
  const request = {
    action: "command",
    text,
    place: placeOf(ctx.channel, ctx.sessionKey, ctx.sessionId),
    jobs: /jobs/i.test(text) ? await jobsOf(id) : [],
  };
  const answered = await ask(id, "work", request, command);
  if (answered?.set_up) setUp(id, answered.set_up, command);
  return answered?.text ?? answered?.error ?? NO_ANSWER;
}

/** @param {Api} api */
export function registerCommand(api) {
  // No `requiredScopes`: that would shut out an owner whom only `install --owner` names.
  api.registerCommand({
    name: "memory",
    description: "See, fix, forget or pause what I remember",
    acceptsArgs: true,
    handler: async (ctx) => ({ text: await answer(api, ctx) }),
  });
}
