"""What is installed, and what happens when a part is not."""

import ast
import re
import sys
import tomllib

import pytest

import install as installer
from hippocampus import environment
from hippocampus.models import model_files, runtime
from hippocampus.records.settings import Settings
from tests.support.workspace import ROOT

LOCAL_MODEL = ("--model", "openai/local", "--api-base", "http://127.0.0.1:9/v1")


@pytest.fixture
def no_litellm(monkeypatch):
    monkeypatch.setattr(environment, "has_litellm", lambda: False)


def test_help_builds_nothing_and_names_real_options(bare, monkeypatch, capsys):
    monkeypatch.setattr(installer, "run", None)

    assert installer.main(["--yes", "--help"]) == 0

    named = set(re.findall(r"^    (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert {"--yes"} < named <= set(re.findall(r"--[\w-]+", bare.run("install", "--help").out))


def test_the_installer_is_written_for_python_3_8():
    ast.parse((ROOT / "install.py").read_text("utf-8"), feature_version=(3, 8))


def test_another_program_of_our_name_is_left_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_BIN_HOME", str(tmp_path / "bin"))
    ours, theirs = tmp_path / "hippocampus", tmp_path / "bin/hippocampus"
    theirs.parent.mkdir()
    ours.write_text("ours")
    theirs.write_text("theirs")

    installer.put_on_path(ours)

    assert theirs.read_text() == "theirs"
    assert f"Ours is {ours}" in capsys.readouterr().err


def test_install_counts_the_memories_that_were_already_there(ws):
    ws.chat("I live in Utrecht.", days_ago=9)
    ws.chat("I moved to Groningen.", "I keep bees.")
    assert len(ws.contents("superseded")) == 1

    assert "It holds 2 memories" in ws.run("install", "--yes", "--standalone", "--whole").out
    assert ws.json("install", "--yes", "--standalone")["memories"] == 2


def test_the_command_that_adds_litellm_names_the_versions_of_our_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]

    assert project["optional-dependencies"]["litellm"] == [environment.LITELLM]


def test_without_litellm_a_chosen_model_names_the_remedy_and_loses_nothing(ws, no_litellm):
    remedy = re.compile(rf"pip install .*'{environment.LITELLM}'")
    assert "needs litellm" in ws.run("install", "--standalone", "--dry-run", *LOCAL_MODEL).err
    assert remedy.search(ws.run("config", "model", "openai/local").err)
    ws.run("import", ws.write_chat("I keep bees."))

    assert remedy.search(ws.run("encode", code=2).err)
    assert remedy.search(ws.run("doctor", code=1).out)

    ws.run("encode", "--no-llm")
    assert ws.contents() == ["User keeps bees"]


def test_update_refuses_an_environment_that_is_not_ours(ws, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert "the way that you installed it" in ws.run("update", code=2).err

    (tmp_path / installer.RECEIPT).write_text('{"sync": [], "folder": "/unpacked"}')
    assert "openclaw plugins update hippocampus" in ws.run("update", code=2).err


def test_without_onnxruntime_a_fetched_model_is_passed_over(ws, tmp_path, monkeypatch):
    for name in (model_files.WEIGHTS, model_files.TOKENIZER):
        (tmp_path / name).write_text("It would fail to load.")
    ws.run("config", "embedding_model", tmp_path)
    monkeypatch.setattr(runtime, "is_installed", lambda: False)

    assert "search matches words only" in ws.run("install", "--yes", "--standalone").err
    ws.run("remember", "I keep bees")
    assert "keeps bees" in ws.run("recall", "bees").out
    assert "embedding-missing" not in ws.run("doctor", "--json", code=None).out


@pytest.mark.parametrize("role", ["embedding", "multilingual", "rerank", "entailment"])
def test_each_default_model_is_fetched_at_a_commit(role, tmp_path, monkeypatch):
    asked = []

    def download(name, filename, revision):
        asked.append(revision)
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)

    with pytest.raises(model_files.FetchError):
        model_files.fetch(getattr(Settings(), f"{role}_model"), tmp_path)

    assert re.fullmatch("[0-9a-f]{40}", asked[0])


def test_no_program_whose_output_we_take_opens_a_window():
    """`subprocess.call` is for the owner's terminal, whose window is already open."""
    starts = [
        (path.name, [keyword.arg for keyword in node.keywords])
        for path in [ROOT / "install.py", *(ROOT / "hippocampus").rglob("*.py")]
        if "subprocess" in (text := path.read_text("utf-8"))
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call)
        and re.fullmatch(r"subprocess\.(run|Popen|check_output)", ast.unparse(node.func))
    ]

    assert starts
    assert [name for name, keywords in starts if "creationflags" not in keywords] == []
