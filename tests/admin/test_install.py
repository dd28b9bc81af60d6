import json
import os
import pty
import shlex
import stat
import subprocess
from unittest.mock import patch

import pytest

from hippocampus.cli.running import run
from tests.support.fake_openclaw import FakeHost

ONLY_ADA = {"telegram": {"dmPolicy": "allowlist", "allowFrom": ["1001"]}}
ADA_AND_BOB = {"telegram": {"dmPolicy": "allowlist", "allowFrom": ["1001", "1002"]}}
LOAD_CORE = "2. Run `~/.openclaw/workspace/skills/hippocampus/scripts/load-core.sh`\r\n"


@pytest.fixture
def host(bare, monkeypatch):
    return FakeHost(bare.host, bare.root, monkeypatch)


def install_at_terminal(*answers):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        # An unexpected question meets the end of input rather than waiting for ever.
        keys.write("".join(f"{answer}\n" for answer in answers).encode() + b"\x04" * 3)
        with patch("sys.stdin", stdin), pytest.raises(SystemExit) as stop:
            run(["install"])
    assert stop.value.code == 0


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plugin_agents(host):
    return json.loads((host.state / "hippocampus-plugin/agents.json").read_text())["agents"]


def searched(host):
    return host.config.get("memory", {}).get("search", {}).get("extraPaths", [])


def test_without_a_terminal_or_yes_nothing_is_captured(bare, host):
    ran = bare.run("install")

    assert "captures nothing" in ran.out
    assert all(term in ran.err for term in ("Read:", "Sent:", "Kept:", "--yes"))
    assert host.jobs == []
    assert "plugins" not in host.config
    bare.run("import", bare.write_chat("I keep bees."), code=3)
    assert bare.holding("bees") == []


def test_declining_captures_nothing_and_the_owner_may_agree_later(bare, host):
    chat = bare.write_chat("I keep bees.")

    install_at_terminal("n")
    bare.run("import", chat, code=3)
    assert host.jobs == []

    install_at_terminal("y")
    assert bare.json("import", chat)["added"] == 1
    assert len(host.jobs) == 2


def test_without_openclaw_the_store_is_standalone_and_the_sample_hint_works(bare):
    ran = bare.run("install", "--yes")

    assert "No OpenClaw was found" in ran.err
    hints = ran.out.split("Try it on the sample chat:\n")[1].splitlines()
    outputs = [bare.run(*shlex.split(hint)[1:]).out for hint in hints]
    assert outputs[-1].startswith(("found", "uncertain"))
    assert any("hazelnuts" in content for content in bare.contents())


@pytest.mark.parametrize("flag", ["--standalone", "--dry-run"])
def test_the_host_is_left_alone_when_asked(bare, host, flag):
    before = snapshot(host.state)

    bare.run("install", "--yes", flag)

    assert snapshot(host.state) == before
    assert bare.root.exists() == (flag == "--standalone")


@pytest.mark.parametrize("version", ["2026.9.6", "2026.2.12"])
def test_a_second_install_changes_nothing(bare, host, version):
    host.behave(version=version)
    bare.run("install", "--yes")
    before = snapshot(bare.folder)

    assert "nothing changed" in bare.run("install", "--yes").out
    assert snapshot(bare.folder) == before


def test_a_change_of_owner_needs_no_reload_but_new_code_does(bare, host):
    bare.run("install", "--yes")

    again = bare.json("install", "--yes", "--owner", "telegram:7")

    assert "reload the plugin" not in again["steps"]["done"]
    (host.state / "hippocampus-plugin" / "index.js").write_text("// An earlier release")
    assert bare.json("install", "--yes")["steps"]["done"][-1] == "reload the plugin"


def test_a_plugin_that_an_earlier_uninstall_disabled_is_enabled_again(bare, host):
    host.configure(plugins={"entries": {"hippocampus": {"enabled": False}}})

    bare.run("install", "--yes")

    assert host.config["plugins"]["entries"]["hippocampus"]["enabled"]


def test_no_cron_schedules_nothing_but_sets_up_the_plugin(bare, host):
    bare.run("install", "--yes", "--no-cron")

    assert host.jobs == []
    assert host.config["plugins"]["entries"]["hippocampus"]["enabled"]


@pytest.mark.parametrize("version", ["2026.9.6", "2026.2.12"])
def test_jobs_keep_the_owners_schedule_when_the_program_moves(bare, host, version):
    host.behave(version=version)
    bare.run("install", "--yes")
    host.behave(jobs=[job | {"schedule": "hourly"} for job in host.jobs])

    with patch("sys.executable", "/moved/python"):
        bare.run("install", "--yes")

    assert [job["schedule"] for job in host.jobs] == ["hourly"] * 2
    assert all("/moved/python" in str(job["payload"]) for job in host.jobs)


def test_only_this_agents_jobs_of_our_names_are_replaced(bare, host):
    old = {"id": "old", "name": "hippocampus-decay", "payload": {"message": "Edit the index"}}
    kept = [old | {"id": "a", "agentId": "work"}, old | {"id": "b", "name": "backup"}]
    host.behave(jobs=[old, old | {"id": "twice"}, *kept])

    bare.run("install", "--yes", "--with-cron")

    assert host.jobs[:2] == kept
    assert [job["payload"]["argv"][-1] for job in host.jobs[2:]] == ["encode", "decay"]


@pytest.mark.parametrize("commands", [{}, {"ownerAllowFrom": ["*"]}])
def test_a_channels_only_sender_is_the_owner_and_stays_so_when_others_join(bare, host, commands):
    host.configure(channels=ONLY_ADA, commands=commands)
    assert "Owner: telegram:1001" in bare.run("install", "--yes").err

    host.configure(channels=ADA_AND_BOB)
    bare.run("install", "--yes")

    assert plugin_agents(host)["main"]["owners"] == ["telegram:1001"]


def test_an_unknown_owner_is_asked_for(bare, host):
    host.configure(channels=ADA_AND_BOB)

    install_at_terminal("telegram:1002", "y")

    assert plugin_agents(host)["main"]["owners"] == ["telegram:1002"]


def test_an_unknown_owner_is_never_passed_over_in_silence(bare, host):
    host.configure(channels=ADA_AND_BOB)

    assert "install --owner CHANNEL:ID" in bare.run("install", "--yes").err
    assert plugin_agents(host)["main"]["owners"] == []


@pytest.mark.parametrize("owner", ["1001", "telegram:*", "telegram:", "telegram:a b"])
def test_a_malformed_owner_is_refused_before_anything_is_written(bare, host, owner):
    assert "CHANNEL:ID" in bare.run("install", "--yes", "--owner", owner, code=2).err
    assert not bare.root.exists()


@pytest.mark.parametrize("failing", ["cron list", "cron add", "plugins install"])
def test_a_failed_step_names_the_commands_that_finish_it(bare, host, failing):
    host.behave(failing=failing)

    said = bare.run("install", "--yes", code=1).err

    assert "the gateway is closed" in said
    host.behave(failing=None)
    for line in said.splitlines():
        command = line.strip().removeprefix("To finish it: ")
        if command.startswith("openclaw "):
            subprocess.run(command, shell=True, check=True)
    assert bare.json("install", "--dry-run")["steps"] == {"done": [], "failed": []}


def test_the_load_core_line_leaves_agents_md_only_with_the_owners_leave(bare, host):
    bare.root.mkdir()
    agents = bare.root / "AGENTS.md"
    agents.write_bytes(f"1. Be kind\r\n{LOAD_CORE}3. Be brief".encode())

    install_at_terminal("y", "n")
    assert LOAD_CORE.encode() in agents.read_bytes()

    install_at_terminal("y")
    assert agents.read_bytes() == b"1. Be kind\r\n3. Be brief"


def test_everything_written_is_private_whatever_the_umask(bare, host):
    umask = os.umask(0)
    try:
        bare.run("install", "--yes")
    finally:
        os.umask(umask)

    written = [*bare.root.rglob("*"), *(host.state / "hippocampus-plugin").rglob("*")]
    assert bare.index in written
    assert [path for path in written if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize(
    ("channels", "flags", "shared"),
    [
        ({}, [], True),
        (ONLY_ADA, [], True),
        (ADA_AND_BOB, [], False),
        (ADA_AND_BOB, ["--share-core"], True),
        ({"telegram": {"allowFrom": ["1001"], "groupPolicy": "open"}}, [], False),
        (ONLY_ADA | {"signal": {"allowFrom": ["+4712"]}}, [], False),
    ],
)
def test_the_core_file_is_searchable_only_if_nobody_else_can_reach_the_agent(
    bare, host, channels, flags, shared
):
    host.configure(channels=channels, memory={"search": {"extraPaths": ["recipes"]}})

    ran = bare.run("install", "--yes", "--owner", "telegram:1001", *flags)

    assert searched(host) == ["recipes", *["HIPPOCAMPUS_CORE.md"] * shared]
    assert ("--share-core overrides" in ran.err) != shared


def test_the_core_file_is_withdrawn_once_others_can_reach_the_agent(bare, host):
    host.configure(channels=ONLY_ADA)
    bare.run("install", "--yes")
    assert searched(host)

    host.configure(**host.config | {"channels": ADA_AND_BOB})
    bare.run("install", "--yes")

    assert searched(host) == []


@pytest.mark.parametrize("version", ["2026.9.6", "2026.2.12"])
def test_uninstall_removes_ours_and_keeps_the_memories(bare, host, version):
    host.behave(version=version)
    bare.run("install", "--yes")
    bare.run("remember", "I keep bees")

    bare.run("uninstall")

    assert host.jobs == []
    assert "hippocampus" not in json.dumps(host.config).lower().replace(str(bare.root).lower(), "")
    assert list(host.state.rglob("hippocampus*")) == []
    assert list((bare.root / "skills").iterdir()) == []
    assert len(bare.contents()) == 1
    assert bare.json("uninstall") == {"done": [], "failed": []}


def test_uninstalling_for_one_agent_leaves_the_plugin_to_the_other(bare, host, monkeypatch):
    bare.run("install", "--yes")
    monkeypatch.setenv("AGENT_ID", "work")
    monkeypatch.setenv("WORKSPACE", str(bare.folder / "work"))
    bare.run("install", "--yes")
    assert list(plugin_agents(host)) == ["main", "work"]

    bare.run("uninstall")

    assert list(plugin_agents(host)) == ["main"]
    assert [job["agentId"] for job in host.jobs] == ["main", "main"]


def test_a_3_9_0_folder_is_upgraded_where_its_crons_expect_it(bare, host):
    script = bare.root / "skills/hippocampus-memory/scripts/load-core.sh"
    script.parent.mkdir(parents=True)
    script.write_text("exit 1\n")

    bare.run("install", "--yes")
    bare.run("remember", "I keep bees")

    assert b"bees" in subprocess.check_output([script])
    assert not (bare.root / "skills/hippocampus").exists()
