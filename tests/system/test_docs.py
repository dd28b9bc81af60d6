"""The docs are true of the code."""

import os
import re
import shlex

import typer.main

from hippocampus.cli import recall
from hippocampus.cli.app import build
from hippocampus.records.settings import Settings
from tests.support.workspace import ROOT


def commands(group, prefix=""):
    for name, command in sorted(group.commands.items()):
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def parameters(name, command):
    if name == "recall":
        for action in recall.parser()._actions[1:]:
            yield ", ".join(action.option_strings) or action.dest.upper(), action.help
    for parameter in command.params:
        names = [*parameter.opts, *parameter.secondary_opts]
        spelled = ", ".join(names) if names[0].startswith("-") else parameter.name.upper()
        if not parameter.hidden:
            yield spelled, parameter.help


def reference():
    lines = ["# Commands", "", "Generated from the code. `--workspace DIR` may come before any."]
    for name, command in commands(typer.main.get_command(build())):
        rows = [f"| `{spelled}` | {meaning} |" for spelled, meaning in parameters(name, command)]
        lines += ["", f"## {name}", "", command.help.strip()]
        lines += ["", "| Argument | Meaning |", "| --- | --- |", *rows] if rows else []
    return "\n".join(lines) + "\n"


def typed_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hippoc")]


def test_the_command_reference_is_current():
    page = ROOT / "docs" / "commands.md"
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(reference(), "utf-8")
    assert page.read_text("utf-8") == reference(), (
        "run UPDATE_DOCS=1 pytest tests/system/test_docs.py"
    )


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text("utf-8")
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in page] == []


def test_every_link_leads_to_a_file():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(
            r"\]\((?!https?:)([\w./-]+)", re.sub("`.*?`", "", page.read_text("utf-8"))
        )
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_readmes_commands_work_as_written(ws, monkeypatch):
    monkeypatch.chdir(ROOT)
    printed = {args[0]: ws.run(*args).out for args in typed_in("README.md")}
    assert "Groningen" in printed["recall"].splitlines()[1]
    assert ws.holding("Okafor") == []


def test_the_worked_examples_give_one_lesson_of_each_kind(ws):
    for args in typed_in("docs/tending.md"):
        ws.run(*args)
    kinds = [memory["lesson"]["kind"] for memory in ws.json("list")]
    assert kinds == ["invariant", "pattern", "exception", "move"]
