// Who is asking, and who will hear the answer. Anything unproven counts as a stranger in a group.

import { idOn, isListed, WEB_CHAT } from "./ids.js";

const SHARED_OR_UNATTENDED = /:(group|channel|room|cron|subagent|hook|acp)(:|$)/;
const NEITHER = { isOwner: false, isPrivate: false };

// A key can rule a session out, but never in: the host may send groups to the main one.
export function mayBePrivate(sessionKey) {
  // The agent's own name comes second in the key, and may be anything.
  return Boolean(sessionKey) && !SHARED_OR_UNATTENDED.test(sessionKey.replace(/^agent:[^:]+/, ""));
}

// {isOwner, isPrivate}, and `unknown` ("chat" or "sender") where the host left that unsaid.
// `stored` fetches the session's latest message; `isFromWeb` is set if web chat announced this turn.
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

export function isOwnersRequest({ senderIsOwner, channel, senderId }, owners) {
  return senderIsOwner === true || isListed(owners, channel, senderId);
}

// The stored message, if it is this turn's and came from web chat.
function webMessage(ctx, message) {
  const isThisTurns = message?.idempotencyKey === `${ctx.runId}:user`;
  return isThisTurns && message.__openclaw?.transport?.clients ? message : undefined;
}

function inWebChat(ctx, message, owners) {
  if (message?.__openclaw.senderIsOwner !== true) return { ...NEITHER, unknown: "sender" };
  // A client can have the answer delivered to a channel instead.
  return { isOwner: true, isPrivate: ctx.channel === WEB_CHAT && !isSomeoneElsesSession(ctx, owners) };
}

function inChannel(ctx, latest, owners) {
  const marks = latest?.message.__openclaw;
  const isSenders = marks?.senderId === ctx.senderId && marks.transport?.channel === ctx.channel;
  const isOwner =
    (isSenders && marks.senderIsOwner === true) || isListed(owners, ctx.channel, ctx.senderId);
  const isThisChat = (id) => Boolean(id) && chatOn(ctx.channel, id) === chatOn(ctx.channel, ctx.chatId);
  // The latest message could be another chat's, so its chat has to be this turn's.
  const { kind, ...ids } = (isSenders && latest.chat) || {};
  if (Object.values(ids).some(isThisChat)) return { isOwner, isPrivate: kind === "direct" };
  // A chat whose address is the sender's own holds nobody else.
  if (isThisChat(ctx.senderId)) return { isOwner, isPrivate: true };
  return { isOwner, isPrivate: false, unknown: isOwner ? "chat" : undefined };
}

const chatOn = (channel, id) => idOn(channel, id).replace(/^(channel|chat|direct|dm|room):/, "");

// The command line and web chat can be pointed at anyone's conversation.
function isSomeoneElsesSession(ctx, owners) {
  const [, route, peer] = /^agent:[^:]+:(.*?)\b(?:direct|dm):(.+?)(?::thread:.*)?$/.exec(ctx.sessionKey) ?? [];
  return Boolean(peer) && !isListed(owners, route.split(":")[0] || ctx.channel, peer);
}
