"""The commands and the plugin read an owner list alike."""

import json
import shutil
import subprocess

import pytest

from hippocampus.openclaw.sender_ids import is_owner
from tests.support.workspace import ROOT, absent

# An entry, then a channel and a sender.
NAMED = [
    *((entry, "telegram", "1001") for entry in ("1001", "telegram:1001", "tg:1001", "user:1001")),
    (" TG: 1001 ", "telegram", "1001"),
    ("telegram:tg:1001", "telegram", "1001"),
    ("discord:user:77", "discord", "77"),
    ("<@!77>", "discord", "77"),
    ("slack:U0A", "slack", "u0a"),
    ("teams:ab-12", "msteams", "ab-12"),
    ("gchat:users/5", "googlechat", "users/5"),
    ("signal:uuid:ab-12", "signal", "ab-12"),
    ("whatsapp:+1 (555) 010-0100", "whatsapp", "15550100100@s.whatsapp.net"),
    ("15550100100", "whatsapp", "+15550100100"),
    ("@ada:example.org", "matrix", "@ada:example.org"),
    ("matrix:@ada:example.org", "matrix", "@ada:example.org"),
]
NOT_NAMED = [
    ("tg:1001", "discord", "1001"),
    ("tg:1001", "irc", "tg:1001"),
    ("1001", "irc", "tg:1001"),
    ("1001", "telegram", "10011"),
    ("1001", "telegram", "-1001"),
    ("", "telegram", ""),
    ("telegram:", "telegram", ""),
    *((many, "irc", many) for many in ("*", "irc:*", "*!*@host", "accessGroup:family")),
    ("telegram:accessGroup:family", "telegram", "accessGroup:family"),
    ("imessage:chat_id:5", "imessage", "chat_id:5"),
    ("@ada:example.org", "matrix", "@ada:example.com"),
    ("+15550100100", "whatsapp", "15550100100@lid"),
    ("cli", "webchat", "cli"),
    ("webchat:cli", "webchat", "cli"),
]
IN_THE_PLUGIN = """
const { isListed } = await import(process.argv[1]);
const cases = JSON.parse(process.argv[2]);
console.log(JSON.stringify(cases.filter(([entry, ...sender]) => isListed([entry], ...sender))));
"""


@pytest.mark.parametrize("case", NAMED + NOT_NAMED)
def test_an_entry_names_one_sender_of_one_channel(case):
    entry, channel, sender = case

    assert is_owner([entry], channel, sender) == (case in NAMED)


def test_the_plugin_gives_the_same_answers():
    if not shutil.which("node"):
        absent("node is not on PATH")
    module, cases = ROOT / "hippocampus/openclaw/plugin/ids.js", json.dumps(NAMED + NOT_NAMED)

    printed = subprocess.check_output(
        ["node", "--input-type=module", "-e", IN_THE_PLUGIN, module.as_uri(), cases], timeout=100
    )

    assert [tuple(case) for case in json.loads(printed)] == NAMED
