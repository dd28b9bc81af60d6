import json
import sqlite3
from contextlib import closing

import pytest

from hippocampus.openclaw import scopes
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.variables import state_dir
from hippocampus.records.errors import BadInputError

ADA = ["telegram:1001"]


@pytest.fixture
def configured(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENCLAW_CONFIG_PATH", raising=False)

    def write(document, agent="main"):
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / "openclaw.json").write_text(text)
        return HostConfig(tmp_path, agent)

    return write


def telegram(**settings):
    return {"channels": {"telegram": {"allowFrom": ["1001"], **settings}}}


def family(group):
    return telegram(allowFrom=["accessGroup:family"]) | {"accessGroups": {"family": group}}


def senders(**members):
    return {"type": "message.senders", "members": members}


def test_the_state_follows_openclaw_home_unless_that_would_lose_a_store(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("OPENCLAW_HOME", "~/service")
    monkeypatch.setenv("OPENCLAW_STATE_DIR", " ")
    assert state_dir() == tmp_path / "service" / ".openclaw"

    (tmp_path / ".openclaw" / "workspace" / "memory" / "hippocampus").mkdir(parents=True)
    assert state_dir() == tmp_path / ".openclaw"


def test_the_config_may_be_json5(configured):
    config = configured("{agents: {defaults: {model: {primary: 'a/b',},},}, // mine\n}")

    assert config.model() == "a/b"


@pytest.mark.parametrize("text", ["{agents: ", "[]", "null"])
def test_a_broken_config_is_named_with_its_remedy(configured, text):
    with pytest.raises(BadInputError, match=r"openclaw\.json.*openclaw doctor"):
        configured(text).others_can_reach(ADA)


@pytest.mark.parametrize(
    ("agents", "agent", "expected"),
    [
        ({}, "main", "workspace"),
        ({}, "work", "workspace-work"),
        ({"defaults": {"workspace": "/a"}}, "main", "/a"),
        ({"list": [{"id": "work", "workspace": "/b"}]}, "work", "/b"),
        ({"defaults": {"workspace": "/a"}, "list": [{"id": "w", "default": True}]}, "w", "/a"),
        ({"defaults": {"workspace": "/a"}, "entries": {"work": {}}}, "work", "/a/work"),
        ({"list": [{"id": "Work", "workspace": "/b"}]}, " WORK ", "/b"),
        ({}, "../My Work", "workspace-my-work"),
        # As `openclaw agents list` gives them on 2026.2.12 and 2026.9.6.
        ({"defaults": {"workspace": "/a"}, "list": [{"id": "Home"}, {"id": "main"}]}, "home", "/a"),
        ({"list": [{"id": "Home"}, {"id": "main"}]}, "main", "workspace-main"),
        ({"defaults": {"workspace": "/a"}, "entries": {"work": {}, "main": {}}}, "main", "/a/main"),
    ],
)
def test_each_agent_has_its_workspace(configured, tmp_path, agents, agent, expected):
    assert configured({"agents": agents}, agent).workspace() == tmp_path / expected


@pytest.mark.parametrize(
    ("document", "owners"),
    [
        ({}, []),
        (telegram(), ADA),
        (telegram(allowFrom=[1001, "telegram:1001"]), ADA),
        (telegram(allowFrom=["1001", "1002"]), []),
        (telegram(allowFrom=["*"]), []),
        (telegram(allowFrom=["tg:1001", "user:1001", "1001"]), ADA),
        (telegram(allowFrom=["tg:1001"]), ADA),
        (telegram(allowFrom=["tg:*"]), []),
        (telegram(allowFrom=["${FRIEND}"]), []),
        (family(senders(telegram=["1001"])), []),
        (telegram(direct={"1002": {"allowFrom": ["1002"]}}), []),
        ({"channels": {"imessage": {"allowFrom": ["chat_id:5"]}}}, []),
        ({"channels": {"matrix": {"dm": {"allowFrom": ["@a:b.org"]}}}}, ["matrix:@a:b.org"]),
        ({"commands": {"ownerAllowFrom": ["accessGroup:family"]}}, []),
        (telegram(enabled=False), []),
        (telegram() | {"commands": {"ownerAllowFrom": ["signal:7"]}}, ["signal:7"]),
        (telegram() | {"commands": {"ownerAllowFrom": ["*"]}}, ADA),
    ],
)
def test_the_owner_is_declared_or_a_channels_only_sender(configured, document, owners):
    assert configured(document).owners() == owners


def test_an_access_group_that_was_once_written_down_as_the_owner_is_nobody(configured):
    config, told = configured(family(senders(telegram=["1001"]))), ["telegram:accessGroup:family"]

    assert config.owners(told) == []
    assert config.others_can_reach(told) != []


def test_no_owner_is_guessed_once_one_was_named(configured):
    assert configured(telegram()).owners(["signal:7"]) == ["signal:7"]


@pytest.mark.parametrize(
    "document",
    [
        {},
        telegram(),
        telegram(groupPolicy="disabled", groups={"*": {}}),
        telegram(enabled=False, dmPolicy="open"),
        telegram(allowFrom=["1002"], dmPolicy="disabled"),
        telegram(allowFrom=[1001, "tg:1001", "TELEGRAM:1001", "user:1001"]),
        family(senders(telegram=["tg:1001"], discord=["7"])),
        telegram(groups={"-500": {}}, groupPolicy="disabled", direct={"1001": {}}),
    ],
)
def test_a_private_agent_is_reached_by_nobody_else(configured, document):
    assert configured(document).others_can_reach(ADA) == []


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (telegram(dmPolicy="open"), "anyone"),
        (telegram(dm={"policy": "open"}), "anyone"),
        (telegram(allowFrom=["*"]), "anyone"),
        (telegram(allowFrom=["1001", "1002"]), "1 other sender"),
        (telegram(accounts={"second": {"allowFrom": ["1002"]}}), "1 other sender"),
        (telegram(allowFrom=["1002"], accounts={"a": {"dmPolicy": "disabled"}, "b": {}}), "other"),
        (telegram(allowFrom=["tg:*"]), "anyone"),
        (telegram(allowFrom=["1002", "tg:1002"]), "1 other sender"),
        (telegram(allowFrom=["accessGroup:family"]), "everyone in accessgroup:family"),
        (family(senders(telegram=["1001", "1002"], **{"*": ["1003"]})), "2 other sender"),
        (family(senders(telegram=["*"])), "anyone"),
        (family({"type": "discord.channelAudience"}), "everyone in"),
        (telegram(direct={"*": {"dmPolicy": "open"}}), "anyone"),
        (telegram(direct={"7": {"topics": {"1": {"allowFrom": [7]}}}}), "1 other sender"),
        ({"channels": {"tlon": {"dmAllowlist": ["~zod"]}}}, "1 other sender"),
        ({"channels": {"twitch": {}}}, "nothing shows who"),
        ({"gateway": {"auth": {"mode": "trusted-proxy"}}}, "web chat"),
        ({"gateway": {"roles": {"default": "guest"}}}, "web chat"),
        (telegram(groupPolicy="disabled", groups={"-500": {"groupPolicy": "open"}}), "groups"),
        (telegram(groupAllowFrom=["accessGroup:family"]), "groups"),
        (telegram(accounts={"second": {"groups": {"-500": {"allowFrom": [7]}}}}), "groups"),
        ({"channels": {"matrix": {"rooms": {"!a:b.org": {}}}}}, "groups"),
        ({"channels": {"msteams": {"teams": {"t": {}}}}}, "groups"),
        ({"channels": {"slack": {"dm": {"groupEnabled": True}}}}, "groups"),
        ({"channels": {"whatsapp": {}}, "session": {"scope": "global"}}, "groups"),
        ({"channels": {"whatsapp": {}}, "session": {"groupScope": "main"}}, "groups"),
        (telegram(groupPolicy="open"), "groups"),
        (telegram(groups={"-500": {}}), "groups"),
        ({"channels": {"defaults": {"groupPolicy": "open"}, "irc": {}}}, "groups"),
        (telegram(allowFrom=["1001", "${UNSET_FRIEND}"]), "1 other sender"),
    ],
)
def test_each_way_in_for_others_is_named(configured, document, reason):
    assert reason in " ".join(configured(document).others_can_reach(ADA))


@pytest.mark.parametrize(
    ("document", "settings"),
    [
        ({}, []),
        ({"session": {"groupScope": "main"}}, ["session.groupScope"]),
        ({"session": {"scope": "global"}}, ["session.scope"]),
        (
            {
                "bindings": [
                    {"agentId": a, "session": {"groupScope": "main"}} for a in ("b", "Main")
                ]
            },
            ["bindings.1.session.groupScope"],
        ),
    ],
)
def test_each_setting_that_merges_groups_is_named(configured, document, settings):
    assert list(scopes.merging_groups(configured(document))) == settings


def test_a_sender_paired_on_2026_2_counts(configured, tmp_path):
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/telegram-allowFrom.json").write_text('{"allowFrom": ["1002"]}')

    assert configured(telegram()).others_can_reach(ADA) != []


def test_a_sender_paired_on_2026_9_counts(configured, tmp_path):
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(tmp_path / "state/openclaw.sqlite")) as database:
        database.executescript(
            "create table channel_pairing_allow_entries (channel_key, entry);"
            "insert into channel_pairing_allow_entries values ('telegram', '1002');"
        )

    assert configured(telegram()).others_can_reach(ADA) != []
