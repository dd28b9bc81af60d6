// Whether a cron job or the heartbeat reaches anyone but the owner. Unproven counts as yes.

/** @import { CronJob, Job, Turn } from "./types.js" */

import { idOf, ownersOf } from "./agents.js";
import { mayBePrivate } from "./audience.js";
import { config, cronJobs, messageOf, warn } from "./host.js";
import { isListed } from "./ids.js";

/**
 * @param {CronJob} job
 * @param {(string | number)[]} owners
 */
function isPrivate({ sessionTarget, sessionKey, delivery }, owners) {
  // A job in a conversation's session leaves its answer there too.
  const isApart =
    sessionTarget === "isolated" || (sessionTarget === "current" && mayBePrivate(sessionKey));
  if (!isApart || !delivery || delivery.completionDestination) return false;
  const { mode, channel, to } = delivery;
  if (mode === "none" && !to) return true;
  // "last" is wherever anyone spoke last.
  const on = channel && channel !== "last" ? channel : /^([a-z-]+):/.exec(to ?? "")?.[1];
  return mode !== "webhook" && Boolean(on && to) && isListed(owners, on, to);
}

/**
 * @param {string} id
 * @returns {Job}
 */
function heartbeatOf(id) {
  const { agents, commands } = config();
  const own = Object.entries(agents?.entries ?? {}).find(([name]) => name.toLowerCase() === id);
  const { target = "owner", to } = { ...agents?.defaults?.heartbeat, ...own?.[1].heartbeat };
  // With no owner listed, the host takes the first sender that a channel lets in.
  const toOwner = target === "owner" && Boolean(commands?.ownerAllowFrom?.length);
  const isNamed = Boolean(to) && target !== "last" && isListed(ownersOf(id), target, to);
  return { id: "heartbeat", name: "heartbeat", private: target === "none" || toOwner || isNamed };
}

/**
 * Lists an agent's heartbeat, and those of its jobs that are turns of the agent.
 * @param {string} id
 * @returns {Promise<Job[]>}
 */
export async function jobsOf(id) {
  const listed = await cronJobs().catch((error) => {
    warn(`could not list the jobs: ${messageOf(error)}`);
    return [];
  });
  const owners = ownersOf(id);
  const turns = listed
    .filter((job) => job.payload?.kind === "agentTurn" && (job.agentId ?? id).toLowerCase() === id)
    .map((job) => ({ id: job.id, name: job.name ?? job.id, private: isPrivate(job, owners) }));
  return [heartbeatOf(id), ...turns];
}

/**
 * Returns the job that a turn runs for, if it reaches nobody but the owner.
 * @param {Turn} ctx
 */
export async function privateJobOf(ctx) {
  const id = idOf(ctx);
  if (ctx.trigger === "cron") {
    // Not every hook is told the id, but a job's own session is named after it.
    const jobId = ctx.jobId ?? /^agent:[^:]+:cron:([^:]+)/.exec(ctx.sessionKey ?? "")?.[1];
    return (await jobsOf(id)).find((job) => job.id === jobId && job.private);
  }
  // A heartbeat that a chat's own event woke answers in that chat.
  const isAtHome = mayBePrivate(ctx.sessionKey) && (!ctx.chatId || isRoutedToOwner(ctx));
  return ctx.trigger === "heartbeat" && isAtHome
    ? [heartbeatOf(id)].find((job) => job.private)
    : undefined;
}

/** @param {Turn} ctx */
export const isRoutedToOwner = (ctx) =>
  Boolean(ctx.chatId) && isListed(ownersOf(idOf(ctx)), ctx.channel, ctx.chatId);
