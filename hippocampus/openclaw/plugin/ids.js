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
const COLLECTIVE =
  /^(accessgroup|chat_id|chat_guid|chat_identifier|channel|group|room|spaces?|thread):/;
const MENTION = /^<@!?(\w+)>$/;
const PHONE = /^\+?([\d ().-]+)(?:(?::\d+)?@s\.whatsapp\.net)?$/;

/** @param {unknown} written */
const plain = (written) => `${written ?? ""}`.trim().toLowerCase();
/** @param {unknown} name */
const channelNamed = (name) => ALIASES.get(plain(name)) ?? plain(name);
/** @param {string} name */
const isOnePerson = (name) => Boolean(name) && !name.includes("*") && !COLLECTIVE.test(name);

/** @param {unknown} written */
function parse(written) {
  const text = plain(written);
  const prefixed = PREFIXED.exec(text);
  if (!prefixed || KIND_OF_ID.test(text) || COLLECTIVE.test(text))
    return { channel: "", name: text };
  return { channel: channelNamed(prefixed[1]), name: prefixed[2].trim() };
}

/**
 * One spelling for all the ways to write a sender of this channel.
 * @param {unknown} channel
 * @param {unknown} written
 */
export function idOn(channel, written) {
  const [on, entry] = [channelNamed(channel), parse(written)];
  const name = (entry.channel === on ? entry.name : plain(written)).replace(KIND_OF_ID, "");
  const phone = BY_PHONE.includes(on) && PHONE.exec(name);
  if (phone) return `+${phone[1].replace(/\D/g, "")}`;
  return MENTION.exec(name)?.[1] ?? name.replace(/^@/, "");
}

/**
 * Whether an address is a room's, as opposed to a person's or the bot's own.
 * @param {unknown} channel
 * @param {unknown} address
 */
export const namesAChat = (channel, address) =>
  COLLECTIVE.test(idOn(channel, address)) || /^(chat|conversation):/.test(idOn(channel, address));

/**
 * Where to write to an entry of an owner list, if it names a channel and one person.
 * @param {unknown} written
 */
export function addressOf(written) {
  const { channel, name } = parse(written);
  if (!channel || channel === WEB_CHAT || !isOnePerson(name)) return undefined;
  // As it was written, since some channels mind the case.
  const senderId = `${written}`.trim().slice(-name.length).replace(KIND_OF_ID, "");
  return { channel, senderId };
}

/**
 * A web chat client picks its own id, so no list names it.
 * @param {(string | number)[]} owners
 * @param {unknown} channel
 * @param {unknown} sender
 */
export function isListed(owners, channel, sender) {
  const on = channelNamed(channel);
  const names = (/** @type {{ channel: string, name: string }} */ entry) =>
    isOnePerson(entry.name) &&
    ["", on].includes(entry.channel) &&
    idOn(on, entry.name) === idOn(on, sender);
  return on !== WEB_CHAT && owners.map(parse).some(names);
}
