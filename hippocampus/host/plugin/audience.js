// Who is asking. Anything unproven counts as a stranger.

const SHARED_OR_UNATTENDED = /:(group|channel|room|cron|subagent|hook|acp)(:|$)/;

function isListed(owners, channel, sender) {
  const names = [`${sender}`, `${channel}:${sender}`].map((name) => name.toLowerCase());
  return owners.some((owner) => names.includes(`${owner}`.toLowerCase()));
}

export function isPrivateSession(sessionKey) {
  // The agent's own name comes second in the key, and may be anything.
  return Boolean(sessionKey) && !SHARED_OR_UNATTENDED.test(sessionKey.replace(/^agent:[^:]+/, ""));
}

export function isOwnersPrivateTurn(ctx, owners) {
  if (ctx.trigger !== "user" || !isPrivateSession(ctx.sessionKey)) return false;
  if (ctx.inputProvenance && ctx.inputProvenance.kind !== "external_user") return false;
  if (ctx.runId?.startsWith("announce:")) return false;
  if (ctx.senderId) return ctx.channel === "webchat" || isListed(owners, ctx.channel, ctx.senderId);
  // No sender: the local command line, which can also be pointed at someone else's chat.
  const peer = /:(?:direct|dm):([^:]+)/.exec(ctx.sessionKey)?.[1];
  return !peer || isListed(owners, ctx.channel, peer);
}

export function isOwnersRequest(ctx, owners) {
  const { senderIsOwner, channel, senderId } = ctx.requester;
  const owner = senderIsOwner === true || (senderId && isListed(owners, channel, senderId));
  return Boolean(owner) && isPrivateSession(ctx.sessionKey);
}
