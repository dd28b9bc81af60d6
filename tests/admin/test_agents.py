"""Several agents on one host: each has its own store, and nothing crosses."""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.fake_openclaw import FakeHost
from tests.support.transcripts import SqliteHost
from tests.support.workspace import COMMAND

CORE = "HIPPOCAMPUS_CORE.md"
ADA_AND_BOB = {"telegram": {"dmPolicy": "allowlist", "allowFrom": ["1001", "1002"]}}
SAID = {"main": "I am allergic to quince.", "work": "My manager is called Okafor."}


@pytest.fixture
def site(bare, monkeypatch):
    """Each agent has heard one thing. Nothing is installed, and WORKSPACE is not set."""
    host = FakeHost(bare.host, bare.root, monkeypatch)
    monkeypatch.delenv("WORKSPACE")
    (bare.host / "agents").mkdir()
    for agent, text in SAID.items():
        SqliteHost(bare.folder / agent).say(text)
        (bare.folder / agent / "agents/main").rename(bare.host / "agents" / agent)
    site = SimpleNamespace(ws=bare, host=host, main=bare.root, work=bare.folder / "office")
    configure(site, main=site.main, work=site.work)
    return site


def configure(site, *, legacy=False, **workspaces):
    entries = {name: {"workspace": str(folder)} for name, folder in workspaces.items()}
    listed = [{"id": name, **entry} for name, entry in entries.items()]
    agents = {"list": listed} if legacy else {"entries": entries}
    site.host.behave(version="2026.2.12" if legacy else "2026.9.6")
    change(site, agents=agents, commands={"ownerAllowFrom": ["telegram:1001"]})


def change(site, **sections):
    site.host.configure(**site.host.config | sections)


def install(site, agent, *flags, code=0):
    return site.ws.run("install", "--yes", "--decider=rules", "--agent", agent, *flags, code=code)


def known(workspace):
    held = b"".join(p.read_bytes() for p in (workspace / "memory").rglob("*") if p.is_file())
    return [word for word in ("quince", "Okafor") if word.encode() in held]


def served(site):
    [settings] = site.host.state.rglob("agents.json")
    return list(json.loads(settings.read_text())["agents"])


def searching(site):
    """The agents for which the host would index the core file."""
    config = site.host.config
    agents = config["agents"]
    entries = agents.get("entries") or {entry["id"]: entry for entry in agents["list"]}
    host_wide = json.dumps([config.get("memory"), agents.get("defaults")])
    return [name for name, entry in entries.items() if CORE in host_wide + json.dumps(entry)]


def findings(site, code=None):
    return [finding["code"] for finding in site.ws.json("doctor", code=code)["findings"]]


@pytest.mark.parametrize("legacy", [False, True])
def test_each_agent_has_its_own_store_and_outlives_the_others_uninstall(site, legacy):
    configure(site, legacy=legacy, main=site.main, work=site.work)
    install(site, "main")
    install(site, "work")

    assert (known(site.main), known(site.work)) == (["quince"], ["Okafor"])
    assert served(site) == searching(site) == ["main", "work"]

    site.ws.run("uninstall", "--agent", "main")

    assert served(site) == searching(site) == ["work"]
    assert [job["agentId"] for job in site.host.jobs] == ["work", "work"]
    assert install(site, "work", "--dry-run").out == "Nothing would change.\n"


def test_one_agents_id_never_opens_anothers_store(site, monkeypatch):
    install(site, "main", "--no-cron")
    monkeypatch.setenv("WORKSPACE", str(site.main))
    monkeypatch.setenv("AGENT_ID", "work")

    for command in ("encode", "list", "recall quince", "load-core", "install --yes", "uninstall"):
        refused = site.ws.run(*command.split(), code=3)
        assert refused.out == ""
        assert "consent grant share --agent work" in refused.err

    assert known(site.main) == ["quince"]
    assert served(site) == ["main"]


@pytest.mark.parametrize("flags", [[], ["--standalone"]])
def test_a_workspace_says_whose_transcripts_are_read(site, monkeypatch, flags):
    monkeypatch.setenv("WORKSPACE", str(site.work))
    install(site, "main", *flags, code=3)
    assert not site.work.exists()

    site.ws.run("install", "--yes", "--no-cron", "--decider=rules", *flags)
    site.ws.run("encode")

    assert known(site.work) == ["Okafor"]


def test_two_agents_with_one_workspace_do_not_get_one_store(site):
    configure(site, main=site.main, work=site.main)

    assert "workspace of 'work'" in install(site, "main").err
    assert "a workspace of its own" in install(site, "work", code=3).err

    assert known(site.main) == ["quince"]
    assert searching(site) == []
    assert "workspace-shared" in findings(site, code=1)


def test_the_background_agent_may_have_the_same_workspace(site):
    configure(site, main=site.main, hippocampus=site.main)
    install(site, "main", "--no-cron")

    assert "workspace-shared" not in findings(site, code=0)
    assert CORE in site.host.config["memory"]["search"]["extraPaths"]


def test_a_workspace_inside_anothers_stays_apart(site, monkeypatch):
    inner = site.main / "work"
    change(
        site,
        agents={"entries": {"main": {"default": True}, "work": {}}}
        | {"defaults": {"workspace": str(site.main)}},
    )
    install(site, "work", "--no-cron")
    install(site, "main", "--no-cron")

    assert (known(site.main), known(inner)) == (["quince"], ["Okafor"])
    site.ws.run("forget", "--match", "Okafor", "--yes")
    monkeypatch.chdir(inner / "skills")
    assert ["Okafor" in content for content in site.ws.contents()] == [True]


def test_doctor_notices_a_workspace_in_the_memory_folder_and_a_search_that_crosses(site):
    install(site, "main", "--no-cron")
    assert not {"workspace-inside", "search-shared"} & set(findings(site, code=0))

    configure(site, main=site.main, work=site.main / "memory/world/work")
    assert "workspace-inside" in findings(site, code=1)

    configure(site, main=site.main, work=site.work)
    change(site, memory={"search": {"extraPaths": [{"path": "..", "pattern": "**/*.md"}]}})
    assert "search-shared" in findings(site, code=1)


def test_doctor_notices_a_host_wide_server_that_the_plugin_no_longer_guards(site):
    install(site, "main", "--no-cron")
    change(site, mcp={"servers": {"mem": {"command": "hippocampus", "args": ["mcp"]}}})
    assert "mcp-shared" not in findings(site)

    change(site, plugins={"enabled": False})

    assert "mcp-shared" in findings(site)


def test_a_script_run_with_no_variables_never_falls_back_to_mains_store(site):
    install(site, "main", "--no-cron")
    (site.work / "skills").mkdir(parents=True)
    subprocess.run(["cp", "-r", site.main / "skills/hippocampus", site.work / "skills"], check=True)

    def listed(workspace, cwd, **variables):
        script = workspace / "skills/hippocampus/scripts/hippocampus"
        done = subprocess.run(
            [script, "list"], cwd=cwd, env=os.environ | variables, capture_output=True, check=False
        )
        return done.returncode, b"quince" in done.stdout

    assert listed(site.main, site.main) == (0, True)
    assert listed(site.work, site.work) == (2, False)
    assert listed(site.main, "/", HIPPOCAMPUS_CALLER="work") == (3, False)


def test_the_calling_agent_cannot_pass_for_another(site, monkeypatch):
    install(site, "main", "--no-cron")
    install(site, "work", "--no-cron")
    monkeypatch.setenv("HIPPOCAMPUS_CALLER", "work")
    assert "Okafor" in site.ws.run("list").out

    monkeypatch.setenv("AGENT_ID", "main")

    assert site.ws.run("list", code=3).out == ""


@pytest.mark.parametrize("legacy", [False, True])
def test_sharing_one_agents_core_does_not_share_the_next_ones(site, legacy):
    configure(site, legacy=legacy, main=site.main)
    change(site, channels=ADA_AND_BOB)
    install(site, "main", "--no-cron", "--share-core")
    alone = site.host.config["agents"]
    configure(site, legacy=legacy, main=site.main, work=site.work)
    change(site, agents=alone | site.host.config["agents"])
    assert searching(site) == ["main", "work"]

    install(site, "work", "--no-cron")

    assert searching(site) == ["main"]


def test_an_id_in_another_case_is_the_same_agent(site, monkeypatch):
    install(site, " Work")
    monkeypatch.setenv("AGENT_ID", "WORK")

    assert "nothing changed" in site.ws.run("install", "--yes").out
    assert served(site) == ["work"]
    assert known(site.work) == ["Okafor"]


@pytest.mark.parametrize(
    ("typed", "remedy"), [("wrok", "main, work"), ("..", "agents list"), ("", "agents list")]
)
def test_a_mistyped_id_installs_nothing(site, typed, remedy):
    before = set(site.ws.folder.rglob("*"))

    assert remedy in install(site, typed, code=2).err
    assert remedy in site.ws.run("uninstall", "--agent", typed, code=2).err
    assert set(site.ws.folder.rglob("*")) == before


def test_a_store_is_still_found_after_a_second_agent_moves_the_default_workspace(site):
    defaults = {"defaults": {"workspace": str(site.main)}}
    change(site, agents=defaults)
    install(site, "main", "--no-cron")

    change(site, agents=defaults | {"entries": {"main": {}, "work": {}}})

    assert "quince" in site.ws.run("list").out


def test_doctor_notices_a_standalone_store_that_follows_a_host_with_no_owner(ws):
    def codes():
        return [finding["code"] for finding in ws.json("doctor")["findings"]]

    assert "no-owner" not in codes()
    ws.host.mkdir()
    (ws.host / "openclaw.json").write_text(json.dumps({"channels": ADA_AND_BOB}))
    assert "no-owner" in codes()

    ws.run("install", "--standalone", "--owner", "telegram:1001")

    assert "no-owner" not in codes()


@pytest.mark.parametrize("variable", ["AGENT_ID", "HIPPOCAMPUS_CALLER"])
def test_the_cached_core_is_not_printed_for_another_agent(site, variable):
    install(site, "main", "--no-cron")
    assert "quince" in site.ws.run("load-core").out
    env = os.environ | {"WORKSPACE": str(site.main), variable: "work"}

    done = subprocess.run([*COMMAND, "load-core"], env=env, capture_output=True, check=False)

    assert (done.returncode, done.stdout) == (3, b"")


def test_another_agent_may_propose_only_with_a_key_of_its_own(site, monkeypatch):
    install(site, "main", "--no-cron")
    key = site.ws.json("senders", "add", "work", "--no-cron")["key"]
    monkeypatch.setenv("WORKSPACE", str(site.main))
    monkeypatch.setenv("HIPPOCAMPUS_CALLER", "work")
    proposal = ["propose", "User plays the oboe", "--sender", "work"]

    site.ws.run(*proposal, code=3)
    site.ws.run(*proposal, "--key-file", "-", stdin=key)

    assert len(list((site.ws.home / "inbox").iterdir())) == 1
