// Reads the entries of an owner list. `sender_ids.py` does the same for the commands.

export const WEB_CHAT = "webchat";

const ALIASES = new Map([
  ["gchat", "googlechat"],
  ["google-chat", "googlechat"],
  ["imsg", "imessage"],
  ["internet-relay-chat", "irc"],
  ["lark", "feishu"],
  ["nc", "nextcloud-talk"],
  ["nc-talk", "nextcloud-talk"],
  ["teams", "msteams"],
  ["tg", "telegram"],
  ["twitch-chat", "twitch"],
  ["zl", "zalo"],
  ["zlu", "zalouser"],
]);
const BY_PHONE = ["imessage", "signal", "sms", "whatsapp"];
const PREFIXED = /^([a-z][a-z0-9_-]*):(.*)$/s;
const KIND_OF_ID = /^(user:|users\/|uuid:)/;
const COLLECTIVE = /^(accessgroup|chat_id|chat_guid|chat_identifier|channel|group|room|spaces?|thread):/;
const MENTION = /^<@!?(\w+)>$/;
const PHONE = /^\+?([\d ().-]+)(?:(?::\d+)?@s\.whatsapp\.net)?$/;

const plain = (written) => `${written ?? ""}`.trim().toLowerCase();
const channelNamed = (name) => ALIASES.get(plain(name)) ?? plain(name);
const isOnePerson = (name) => Boolean(name) && !name.includes("*") && !COLLECTIVE.test(name);

function parse(written) {
  const text = plain(written);
  const prefixed = PREFIXED.exec(text);
  if (!prefixed || KIND_OF_ID.test(text) || COLLECTIVE.test(text)) return { channel: "", name: text };
  return { channel: channelNamed(prefixed[1]), name: prefixed[2].trim() };
}

// One spelling for all the ways to write a sender of this channel.
export function idOn(channel, written) {
  const [on, entry] = [channelNamed(channel), parse(written)];
  const name = (entry.channel === on ? entry.name : plain(written)).replace(KIND_OF_ID, "");
  const phone = BY_PHONE.includes(on) && PHONE.exec(name);
  if (phone) return `+${phone[1].replace(/\D/g, "")}`;
  return MENTION.exec(name)?.[1] ?? name.replace(/^@/, "");
}

// A web chat client picks its own id, so no list names it.
export function isListed(owners, channel, sender) {
  const on = channelNamed(channel);
  const names = (entry) =>
    isOnePerson(entry.name) &&
    ["", on].includes(entry.channel) &&
    idOn(on, entry.name) === idOn(on, sender);
  return on !== WEB_CHAT && owners.map(parse).some(names);
}
