"""The docs are true of the code."""

import json
import os
import re
import shlex
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import typer.main
from markdown_it import MarkdownIt

from hippocampus.cli import recall
from hippocampus.cli.app import build
from hippocampus.records.settings import Settings
from tests.support.workspace import ROOT

README = ROOT / "README.md"
ARCHITECTURE = ROOT / "docs" / "internals" / "architecture.md"
FORMATS = ROOT / "docs" / "formats.md"
# Objects whose keys are data (names, ids, days), not fields.
KEYED_BY_DATA = {
    *("scopes", "clients", "thresholds", "jobs", "waiting", "senders", "seen", "spent"),
    *("carried", "guardians", "sealed", "cases", "answers", "counts", "followed"),
}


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


def typed_in(text):
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hippoc")]


def anchor(heading):
    """Return the anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def sections(page):
    """Return the text under each heading, by anchor, down to the next of its level or above."""
    text = page.read_text("utf-8")
    tokens = MarkdownIt().parse(text)
    headings = [
        (token.tag, token.map[0], tokens[n + 1].content)
        for n, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    found = {}
    for level, start, title in headings:
        end = next((line for tag, line, _ in headings if line > start and tag <= level), None)
        found[anchor(title)] = "\n".join(text.splitlines()[start:end])
    return found


def relative_links(page):
    for token in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and not re.match(r"[a-z]+:", target):
                yield target


def leads_somewhere(page, target):
    path, _, fragment = target.partition("#")
    file = page.parent / path if path else page
    return file.exists() and (not fragment or fragment in sections(file))


def documented_files():
    """Return each path pattern in the tables of files, with the section that its row links to."""
    page = sections(FORMATS)
    top, home = page["the-workspace"].split("`memory/hippocampus/`:")
    found = {}
    for folder, table in (("", top), ("memory/hippocampus/", home)):
        for paths, rest in re.findall(r"^\| (`.*?) \|(.*)", table, re.MULTILINE):
            link = re.search(r"\]\(#(.*?)\)", rest)
            for path in re.findall("`(.*?)`", paths):
                pattern = re.sub(r"\b(?:DATE|NAME|ID)\b|(?<=/)$", "*", path)
                found[folder + pattern] = page[link[1]] if link else ""
    return found


def field_names(value, keyed_by_data=False):
    if isinstance(value, list):
        for item in value:
            yield from field_names(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if not keyed_by_data:
                yield name
            yield from field_names(item, not keyed_by_data and name in KEYED_BY_DATA)


def fields_in(file):
    text = file.read_text("utf-8")
    records = text.splitlines() if file.suffix == ".jsonl" else [text]
    by_name = file.name in ("client-usage.json", "ledger.json")
    return {name for record in records for name in field_names(json.loads(record), by_name)}


def undocumented(root):
    """Return the files under `root`, and the fields in them, that the formats page omits."""
    documented = documented_files()
    missing = set()
    for file in filter(Path.is_file, root.rglob("*")):
        path = file.relative_to(root).as_posix()
        section = next((text for name, text in documented.items() if fnmatch(path, name)), None)
        if section is None:
            missing.add(path)
        elif file.suffix in (".json", ".jsonl") and file.parent.name != "cache":
            named = re.findall(r"\w+", " ".join(re.findall("`(.*?)`", section)))
            missing |= {f"{path}: {name}" for name in fields_in(file).difference(named)}
    return sorted(missing)


def test_the_command_reference_is_current():
    page = ROOT / "docs" / "commands.md"
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(reference(), "utf-8")
    assert page.read_text("utf-8") == reference(), (
        "run UPDATE_DOCS=1 pytest tests/system/test_docs.py"
    )


def test_every_setting_is_documented():
    page = (ROOT / "docs/reference/configuration.md").read_text("utf-8")
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in page] == []


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    links = [(page, target) for page in pages for target in relative_links(page)]
    assert any("#" in target for _, target in links)
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / target.partition("#")[0] for target in relative_links(README)}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()


def test_the_architecture_lists_the_layers_in_order():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    rows = re.findall(r"^\| (`.*?) \|", sections(ARCHITECTURE)["packages"], re.MULTILINE)
    listed = [set(re.findall(r"\w+", row)) for row in rows]
    assert listed == [set(re.findall(r"\w+", layer)) for layer in reversed(layers)]


def test_the_source_paths_that_guide_a_contributor_exist():
    text = ARCHITECTURE.read_text("utf-8").partition("## Sources of the import formats")[0]
    text += sections(ROOT / "CONTRIBUTING.md")["where-a-change-goes"]
    paths = re.findall(r"`([\w/]+\.py)`", text)
    assert paths
    folders = [ROOT / name for name in ("hippocampus", "tests")]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    assert [path for path in paths if not any(file.match(path) for file in files)] == []


def test_the_formats_page_has_every_file_and_field_that_is_written(council):
    ws = council.ws
    ws.chat("I live in Utrecht.", "I have a dentist appointment next Friday.", days_ago=2)
    ws.chat("I moved to Groningen yesterday.", "I keep bees.", "Off the record: I snore.")
    ws.run("pin", "mem_001")
    ws.run("learn", "Never deploy unreviewed code", "--why", "It broke.", "--when", "a deploy")
    ws.run("seal", "I was born in Tromsø", "--now")
    ws.run("amend", "born-tromso", "I was born in Bodø", "--why", "misremembered")
    ws.run("senders", "add", "hermes")
    ws.run("propose", "--sender", "hermes", "The user prefers window seats")
    ws.run("inbox")
    ws.run("propose", "--sender", "hermes", "The user owns a kayak")
    ws.run("consent", "grant", "share", "--client", "cursor", "--domain", "world")
    ws.run("consent", "revoke", "share", "--client", "cursor")
    ws.run("consent", "exclude", "discord")
    ws.run("policy", "set", "client_calls_per_minute", "20")
    ws.run("stats", "--public")
    ws.run("forget", "--match", "bees", "--yes")
    ws.run("decay")
    ws.run("recall", "where do I live?")
    council.agree(council.ask("pause"), "sol")
    council.submit(council.answer(council.ask("freeze"), "sol"))
    ws.run("import", ws.write_chat("I play the oboe."))
    ws.run("encode", "--no-spawn")
    assert undocumented(ws.root) == []

    ws.run("vault", "lock")
    assert undocumented(ws.root) == []


def test_a_file_or_field_that_the_formats_page_omits_is_noticed(ws):
    (ws.home / "stray.json").write_text("{}")
    (ws.home / "senders.json").write_text('{"senders": {}, "mood": 1, "content": 1}')
    assert undocumented(ws.root) == [
        "memory/hippocampus/senders.json: content",
        "memory/hippocampus/senders.json: mood",
        "memory/hippocampus/stray.json",
    ]


def test_the_readmes_commands_work_as_written(ws, monkeypatch):
    monkeypatch.chdir(ROOT)
    # test_packaging.py runs `update`, which needs an environment that install.py made.
    typed = [args for args in typed_in(README.read_text("utf-8")) if args != ["update"]]
    printed = {args[0]: ws.run(*args).out for args in typed}
    assert "Groningen" in printed["recall"].splitlines()[1]
    assert ws.holding("Okafor") == []


def test_the_worked_examples_give_one_lesson_of_each_kind(ws):
    for args in typed_in(sections(ROOT / "docs/guides/everyday.md")["lessons"]):
        ws.run(*args)
    kinds = [memory["lesson"]["kind"] for memory in ws.json("list")]
    assert kinds == ["invariant", "pattern", "exception", "move"]
