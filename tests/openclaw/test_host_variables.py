"""We find the state, the workspace and the owner where the host does."""

import json
import os
from unittest.mock import patch

import pytest

from hippocampus.openclaw import config_file, store_owner
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.variables import REMEMBERED, Variables, state_dir
from hippocampus.records.errors import BadInputError
from tests.support.fake_openclaw import FakeHost


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def home(tmp_path):
    """A home folder, in an environment that says nothing else."""
    with patch.dict(os.environ, {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}, clear=True):
        yield tmp_path


@pytest.fixture
def state(home):
    return home / ".openclaw"


def test_a_profile_has_its_own_state_and_workspace(home, state):
    write(home / ".openclaw-work/openclaw.json", {})
    (state / "workspace/memory/hippocampus").mkdir(parents=True)

    os.environ["OPENCLAW_PROFILE"] = "work"
    assert state_dir() == home / ".openclaw-work"
    assert store_owner.agent_workspace() == home / ".openclaw-work/workspace"

    os.environ["OPENCLAW_PROFILE"] = "Default"
    assert store_owner.agent_workspace() == state / "workspace"

    os.environ["OPENCLAW_PROFILE"] = "../other"
    with pytest.raises(BadInputError, match="OPENCLAW_PROFILE"):
        state_dir()


def test_the_profile_variable_without_the_flag_moves_only_the_workspace(home, state):
    os.environ["OPENCLAW_PROFILE"] = "work"
    workspace = home / ".openclaw-work/workspace"

    assert (state_dir(), store_owner.agent_workspace()) == (state, workspace)
    assert Variables(state).for_the_host()["OPENCLAW_WORKSPACE_DIR"] == str(workspace)


def test_the_workspace_variable_yields_to_the_config_and_serves_only_the_default_agent(home, state):
    write(state / ".env", f"export OPENCLAW_WORKSPACE_DIR='{home}/my files' # moved\n")
    assert store_owner.workspace_for("main") == home / "my files"
    assert store_owner.workspace_for("work") == state / "workspace-work"

    write(state / "openclaw.json", {"agents": {"defaults": {"workspace": "~/named"}}})
    assert store_owner.workspace_for("main") == home / "named"


def test_variables_come_from_the_process_then_the_env_files_then_the_config(home, state):
    os.environ["A"] = "process"
    write(state / ".env", "A=file\nB=file\nRAW=${A}\n")
    write(home / ".config/openclaw/gateway.env", "B=service\nC=service\n")
    write(state / REMEMBERED, {"D": "remembered", "E": "remembered"})
    names = ["${A}", "${B}", "${C}", "${D}", "${E}/${F}", "${RAW}", "$${A}", "${UNSET}", "${a}"]
    env = {"vars": {"C": "config", "D": "config"}, "F": "flat"}
    write(state / "openclaw.json", {"env": env, "names": names})

    assert HostConfig(state, "main").get("names") == [
        *("process", "file", "service", "config", "remembered/flat"),
        *("${A}", "${A}", "${UNSET}", "${a}"),
    ]


def test_included_files_are_merged_and_say_who_else_gets_in(state):
    os.environ["FRIEND"] = "1002"
    listed = {
        "$include": ["parts/one.json5", "parts/two.json5"],
        "telegram": {"dmPolicy": "pairing"},
    }
    write(state / "openclaw.json", {"channels": listed})
    write(state / "parts/one.json5", "{telegram: {dmPolicy: 'open', allowFrom: ['1001']}}")
    write(state / "parts/two.json5", "{telegram: {allowFrom: {$include: 'friends.json'}}}")
    write(state / "parts/friends.json", ["${FRIEND}"])

    config = HostConfig(state, "main")

    assert config.get("channels.telegram") == {"dmPolicy": "pairing", "allowFrom": ["1001", "1002"]}
    assert config.others_can_reach(["telegram:1001"]) == [
        "1 other sender(s) may message it on telegram"
    ]


@pytest.mark.parametrize(
    ("included", "cause"),
    [
        ({"$include": "absent.json"}, "absent.json, which is not a file"),
        ({"$include": "openclaw.json"}, "makes a circle"),
        ({"$include": 7}, "takes a file's name"),
        ({"$include": "list.json", "key": 1}, "must hold an object"),
        ({"$include": ["list.json"] * config_file.MAX_INCLUDES}, "over 1000 files"),
        ("{broken", r"part\.json is not a valid config \(line 1"),
    ],
)
def test_a_bad_include_is_named(state, included, cause):
    write(state / "openclaw.json", {"agents": {"$include": "part.json"}})
    write(state / "part.json", included)
    write(state / "list.json", [])

    with pytest.raises(BadInputError, match=cause):
        HostConfig(state, "main").workspace()


@pytest.fixture
def host(bare, monkeypatch):
    """A host, and a shell that does not say where the store is."""
    fake = FakeHost(bare.host, bare.root, monkeypatch)
    monkeypatch.delenv("WORKSPACE")
    return fake


def in_a_new_shell(bare, *args, **options):
    with patch.dict(os.environ):
        return bare.run(*args, **options)


def workspace_in_use(bare):
    return json.loads(in_a_new_shell(bare, "status", "--json").out)["workspace"]


def test_install_asks_the_gateway_for_what_only_it_knows_and_keeps_no_secret(bare, host):
    def config(data, owner, token):
        return {
            "agents": {"defaults": {"workspace": f"{data}/agent"}},
            "commands": {"ownerAllowFrom": [f"telegram:{owner}"]},
            "channels": {"telegram": {"botToken": token, "allowFrom": [owner]}},
        }

    host.configure(**config("${DATA}", "${OWNER}", "${TOKEN}"))
    host.behave(answers={"config.get": {"config": config(bare.folder, "1001", "999:secret")}})

    assert str(bare.folder / "agent") in in_a_new_shell(bare, "install", "--dry-run").out
    assert not (host.state / REMEMBERED).exists()
    assert "Owner: telegram:1001" in in_a_new_shell(bare, "install", "--yes").err

    remembered = json.loads((host.state / REMEMBERED).read_text())
    assert remembered == {"DATA": str(bare.folder), "OWNER": "1001"}
    host.behave(failing="gateway")
    assert workspace_in_use(bare) == str(bare.folder / "agent")
    assert "Already installed" in in_a_new_shell(bare, "install", "--yes").out


def test_install_asks_the_gateway_where_a_workspace_is_that_the_config_does_not_name(bare, host):
    host.configure(agents={})
    listed = [{"id": "main", "workspace": str(bare.folder / "data")}]
    host.behave(answers={"agents.list": {"agents": listed}})

    in_a_new_shell(bare, "install", "--yes")

    assert workspace_in_use(bare) == str(bare.folder / "data")


def test_a_workspace_that_nobody_can_work_out_is_refused(bare, host):
    host.configure(agents={"defaults": {"workspace": "${DATA}/agent"}})
    host.behave(failing="gateway")

    assert "DATA has no value here" in in_a_new_shell(bare, "install", "--yes", code=2).err


def test_a_store_made_before_variables_were_read_is_not_lost(bare, host, monkeypatch):
    host.configure(agents={})
    in_a_new_shell(bare, "install", "--yes")
    in_a_new_shell(bare, "remember", "I keep bees")
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(bare.folder / "data"))

    ran = in_a_new_shell(bare, "install", "--yes")

    assert f"the agent works in {bare.folder / 'data'}" in ran.err
    assert "bees" in in_a_new_shell(bare, "list").out
