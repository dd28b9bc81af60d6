// Who is asking, and who will hear the answer. Anything unproven counts as a stranger in a group.

/** @import { Audience, CommandContext, Stored, StoredMessage, ToolContext, Turn } from "./types.js" */

import { idOn, isListed, namesAChat, WEB_CHAT } from "./ids.js";

const SHARED_OR_UNATTENDED = /:(group|channel|room|cron|subagent|hook|acp)(:|$)/;
/** @type {Audience} */
export const NEITHER = { isOwner: false, isPrivate: false };

/**
 * A key can rule a session out, but never in: the host may send groups to the main one.
 * @param {string | undefined} sessionKey
 */
export function mayBePrivate(sessionKey) {
  // The agent's own name comes second in the key, and may be anything.
  return sessionKey ? !SHARED_OR_UNATTENDED.test(sessionKey.replace(/^agent:[^:]+/, "")) : false;
}

/**
 * `stored` fetches the session's latest message; `isFromWeb` is set if web chat announced this turn.
 * @param {Turn} ctx
 * @param {{ owners: (string | number)[], stored: () => Stored | undefined, isFromWeb: boolean }} known
 * @returns {Audience}
 */
export function audienceOf(ctx, { owners, stored, isFromWeb }) {
  if (ctx.trigger !== "user" || !mayBePrivate(ctx.sessionKey)) return NEITHER;
  if (ctx.inputProvenance && ctx.inputProvenance.kind !== "external_user") return NEITHER;
  if (ctx.runId?.startsWith("announce:")) return NEITHER;
  const latest = stored();
  const web = webMessage(ctx, latest?.message);
  const namesWeb = [ctx.channel, ctx.messageProvider].includes(WEB_CHAT);
  if (web || isFromWeb || (namesWeb && ctx.senderId)) return inWebChat(ctx, web, owners);
  if (ctx.senderId) return inChannel(ctx, latest, owners);
  // A channel's post that has no author still has a chat.
  if (ctx.channelContext) return NEITHER;
  return { isOwner: true, isPrivate: !isSomeoneElsesSession(ctx, owners) };
}

/**
 * Whether to offer a run our tools. The host says less here than to a turn, so `guard.js` checks again.
 * @param {ToolContext} ctx
 * @param {(string | number)[]} owners
 * @param {() => Stored | undefined} stored
 */
export function isOwnersPrivateRun(ctx, owners, stored) {
  const { sessionKey, messageChannel: channel, requesterSenderId: senderId } = ctx;
  if (!mayBePrivate(sessionKey)) return false;
  if (!senderId || channel === WEB_CHAT) {
    return ctx.senderIsOwner === true && !isSomeoneElsesSession({ sessionKey, channel }, owners);
  }
  const chatId = ctx.nativeChannelId ?? ctx.deliveryContext?.to;
  const { isOwner, isPrivate } = inChannel({ channel, senderId, chatId }, stored(), owners);
  return isOwner && isPrivate;
}

/**
 * A command is not stored, so its addresses are all that there is to go by.
 * @param {CommandContext} ctx
 * @param {(string | number)[]} owners
 */
export function isOwnersPrivateCommand(ctx, owners) {
  const { channel, senderId, sessionKey, from, to } = ctx;
  if (!mayBePrivate(sessionKey) || isSomeoneElsesSession(ctx, owners)) return false;
  if (channel === WEB_CHAT) return Boolean(ctx.gatewayClientScopes?.includes("operator.admin"));
  // In a group, most channels give the group as `from`, and the others as `to`.
  const isDirect = !namesAChat(channel, to) || /:(direct|dm):/.test(sessionKey ?? "");
  const isFromSender = Boolean(senderId) && idOn(channel, from) === idOn(channel, senderId);
  return isFromSender && isDirect && isListed(owners, channel, senderId);
}

/**
 * @param {{ senderIsOwner?: boolean, channel?: string, senderId?: string }} requester
 * @param {(string | number)[]} owners
 */
export function isOwnersRequest({ senderIsOwner, channel, senderId }, owners) {
  return senderIsOwner === true || isListed(owners, channel, senderId);
}

/**
 * The stored message, if it is this turn's and came from web chat.
 * @param {Turn} ctx
 * @param {StoredMessage | undefined} message
 */
function webMessage(ctx, message) {
  const isThisTurns = message?.idempotencyKey === `${ctx.runId}:user`;
  return isThisTurns && message.__openclaw?.transport?.clients ? message : undefined;
}

/**
 * @param {Turn} ctx
 * @param {StoredMessage | undefined} message
 * @param {(string | number)[]} owners
 * @returns {Audience}
 */
function inWebChat(ctx, message, owners) {
  if (message?.__openclaw?.senderIsOwner !== true) return { ...NEITHER, unknown: "sender" };
  // A client can have the answer delivered to a channel instead.
  return {
    isOwner: true,
    isPrivate: ctx.channel === WEB_CHAT && !isSomeoneElsesSession(ctx, owners),
  };
}

/**
 * @param {Turn} ctx
 * @param {Stored | undefined} latest
 * @param {(string | number)[]} owners
 * @returns {Audience}
 */
function inChannel(ctx, latest, owners) {
  const marks = latest?.message.__openclaw;
  const isSenders = marks?.senderId === ctx.senderId && marks?.transport?.channel === ctx.channel;
  const isOwner =
    (isSenders && marks?.senderIsOwner === true) || isListed(owners, ctx.channel, ctx.senderId);
  const isThisChat = (/** @type {unknown} */ id) =>
    Boolean(id) && chatOn(ctx.channel, id) === chatOn(ctx.channel, ctx.chatId);
  // The latest message could be another chat's, so its chat has to be this turn's.
  const { kind, ...ids } = (isSenders && latest?.chat) || {};
  if (Object.values(ids).some(isThisChat)) return { isOwner, isPrivate: kind === "direct" };
  // A chat whose address is the sender's own holds nobody else.
  if (isThisChat(ctx.senderId)) return { isOwner, isPrivate: true };
  return { isOwner, isPrivate: false, unknown: isOwner ? "chat" : undefined };
}

/** @type {(channel: unknown, id: unknown) => string} */
const chatOn = (channel, id) => idOn(channel, id).replace(/^(channel|chat|direct|dm|room):/, "");

/**
 * The command line and web chat can be pointed at anyone's conversation.
 * @param {{ sessionKey?: string, channel?: string }} ctx
 * @param {(string | number)[]} owners
 */
function isSomeoneElsesSession(ctx, owners) {
  const [, route, peer] =
    /^agent:[^:]+:(.*?)\b(?:direct|dm):(.+?)(?::thread:.*)?$/.exec(ctx.sessionKey ?? "") ?? [];
  return Boolean(peer) && !isListed(owners, route.split(":")[0] || ctx.channel, peer);
}
