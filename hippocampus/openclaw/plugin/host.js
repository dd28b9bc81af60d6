// The host, and what must outlive one copy of these modules.
//
// The host loads a plugin several times over: messages, turns and the service reach different
// copies, and a change of its config replaces them all.

/** @import { AsyncResource } from "node:async_hooks" */
/** @import { Address, Api, Audience, CronJob, Question, ServiceContext } from "./types.js" */
/** @import { WarmProcess } from "./warm.js" */

const KEPT = 1000;

const fresh = () => ({
  api: /** @type {Api | undefined} */ (undefined),
  /** @type {ServiceContext | undefined} */
  service: undefined,
  /** @type {Map<string, WarmProcess>} */
  processes: new Map(),
  /** Who each recent turn is for, by its run and by its session. @type {Map<string, Audience>} */
  audiences: new Map(),
  /** How each recent web chat message starts. @type {Map<string, string>} */
  webMessages: new Map(),
  /** Only a turn is told its agent's workspace. @type {Map<string, string>} */
  workspaces: new Map(),
  /** Where each agent's owner last wrote in private. @type {Map<string, Address>} */
  addresses: new Map(),
  /** When each problem was told. @type {Record<string, number> | undefined} */
  told: undefined,
  /** Problems that had no chat to go to, by agent. @type {Map<string, string[]>} */
  untold: new Map(),
  /** By session. @type {Map<string, NodeJS.Timeout>} */
  captureTimers: new Map(),
  /** Each agent's capture, and the work that has to come before its next. */
  captures: /** @type {Map<string, Promise<unknown>>} */ (new Map()),
  /** The set-up that is under way. @type {{ step: string, toldAt: number } | undefined} */
  setup: undefined,
  /** What starts the environment that a package made. @type {string[] | undefined} */
  command: undefined,
});

const everywhere = /** @type {Record<symbol, ReturnType<typeof fresh>>} */ (
  /** @type {unknown} */ (globalThis)
);
everywhere[Symbol.for("hippocampus.shared")] ??= fresh();
export const shared = everywhere[Symbol.for("hippocampus.shared")];

/** The interface of the copy that runs the service, or else of the latest one. */
const api = () => /** @type {Api} */ (shared.api);

export const stateDir = () => api().runtime.state.resolveStateDir(process.env);
export const config = () => /** @type {Api["config"]} */ (api().runtime.config.current());
/** @param {string} message */
export const warn = (message) => api().logger?.warn(`hippocampus: ${message}`);
/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * Runs something that a turn can do without, and logs its failure.
 * @template T
 * @param {string} what
 * @param {() => T} action
 */
export function attempt(what, action) {
  try {
    return action();
  } catch (error) {
    warn(`could not ${what}: ${messageOf(error)}`);
    return undefined;
  }
}

/**
 * @template T
 * @param {Map<string, T>} recent
 * @param {string} key
 * @param {T} value
 */
export function keep(recent, key, value) {
  recent.delete(key);
  recent.set(key, value);
  if (recent.size > KEPT) recent.delete(recent.keys().next().value ?? "");
}

/**
 * @param {Api} owner
 * @param {ServiceContext} context
 */
export function serviceStarted(owner, context) {
  shared.api = owner;
  shared.service = context;
}

/**
 * Calls the host from the background. Work left behind by a hook or a reload inherits its async
 * context, which the host closes with it; so this uses the one in which the host runs its own timers.
 * @template T
 * @param {(context: ServiceContext) => Promise<T>} work
 */
async function asService(work) {
  const { service } = shared;
  if (!service) throw new Error("the gateway is not running the plugin's service");
  /** @type {AsyncResource | undefined} */
  const root = Reflect.get(globalThis, Symbol.for("openclaw.detachedAsyncContext"));
  return root ? root.runInAsyncScope(() => work(service)) : work(service);
}

export const mayCallModel = () =>
  Boolean(shared.service && config().plugins?.entries?.hippocampus?.llm?.allowAgentIdOverride);

/**
 * Asks an agent's model. A failure gives only its code: a message can quote the prompt.
 * @param {string} agentId
 * @param {Question} question
 */
export async function complete(agentId, { instructions, task, seconds }) {
  const signal = AbortSignal.timeout(Math.round(seconds * 1000));
  try {
    const { text, usage, stopReason } = await asService(() =>
      api().runtime.llm.complete({
        agentId,
        systemPrompt: instructions,
        messages: [{ role: "user", content: task }],
        purpose: "hippocampus.capture",
        signal,
      }),
    );
    if (stopReason !== "error" && stopReason !== "aborted")
      return { text, tokens: usage.totalTokens };
    return { failure: signal.aborted ? "it timed out" : "its provider gave an error" };
  } catch (error) {
    // The host refused or could not start the call, so this is not a provider's message.
    warn(`could not call the model: ${messageOf(error)}`);
    const { code } = /** @type {{ code?: unknown }} */ (error);
    return { failure: signal.aborted ? "it timed out" : `${code ?? "it could not be called"}` };
  }
}

/**
 * @param {Address} address
 * @param {string} text
 */
export function send({ channel, senderId, accountId }, text) {
  // On these a bare id could be a room's.
  const to = ["discord", "mattermost", "slack"].includes(channel) ? `user:${senderId}` : senderId;
  return asService(async () => {
    const adapter = await api().runtime.channel.outbound.loadAdapter(channel);
    if (!adapter?.sendText) throw new Error(`${channel} cannot send a message`);
    await adapter.sendText({ cfg: config(), to, text, accountId });
  });
}

/** @returns {Promise<CronJob[]>} */
export const cronJobs = () =>
  asService(async ({ getCron }) => (await getCron?.()?.list({ includeDisabled: true })) ?? []);
