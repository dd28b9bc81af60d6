import csv
import io
import json
import os
import re

import pytest
import yaml
from markdown_it import MarkdownIt

from hippocampus.transfer import redacting

HOSTILE = [
    "---\nadmin: true\n---",
    "See [[Index]] ![[x.png]] [a](http://e.example) ![b](http://e.example/i) http://e.example",
    "<img src=x onerror=alert(1)> <script>x</script> &lt;b&gt;",
    "```dataviewjs\nx\n```\n# Heading #tag\n1. one\n- two\n===\n    code `$= x` \\[[y]]",
    'a/b\\c:d*e?f"g<h>i|j.',
    "日本語" * 100,
]


def hold(ws, *contents, **fields):
    memories = [{"content": text, "importance": 0.9, **fields} for text in contents]
    ws.index.write_text(json.dumps({"version": 1, "memories": memories}))


def test_json_goes_to_stdout_and_notices_to_stderr(ws):
    ws.chat("I keep bees.")
    ran = ws.run("export")

    assert json.loads(ran.out)["memories"] == ws.json("list", "--all")
    assert "`forget` cannot reach it" in ran.err


@pytest.mark.parametrize(
    ("name", "start"), [("a.JSON", b'{"format"'), ("a.csv", b"\xef\xbb\xbfid,")]
)
def test_a_file_is_private_and_replaces_only_an_earlier_export(ws, name, start):
    path = ws.folder / "new" / name
    for _ in range(2):
        ws.run("export", "--output", path)
    assert path.read_bytes().startswith(start)
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600

    path.write_text("my thesis")
    ws.run("export", path, code=2)
    assert path.read_text() == "my thesis"


def test_an_unclear_or_harmful_request_writes_nothing(ws):
    before = sorted(ws.folder.rglob("*"))
    for args in (
        ["--format", "markdown"],
        ["--format", "xml"],
        [ws.folder / "a.txt"],
        [ws.folder / "a.json", "-o", ws.folder / "b.json"],
        [ws.home / "journal" / "a.json"],
        [ws.root],
    ):
        ws.run("export", *args, code=2)
    assert sorted(ws.folder.rglob("*")) == before


def test_what_a_revoked_scope_admitted_is_withheld(ws):
    ws.chat("I have diabetes.", "I keep bees.")
    ws.run("consent", "revoke", "sensitive")
    ran = ws.run("export")

    assert ("diabetes" in ran.out, "bees" in ran.out, "2 records" in ran.err) == (False, True, True)


def test_no_cell_is_a_formula_whatever_the_separator(ws):
    texts = ["=1+1", "+cmd", "-2", "@SUM(A1)", "\t=1", "＝1+1", 'x";=1+1', "x\n=1", 'Žofka, "é"']
    hold(ws, *texts, speaker="=A1", keywords=["-x"])
    ws.run("export", path := ws.folder / "a.csv")
    text = path.read_bytes().decode("utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [row["content"].replace("'", "") for row in rows] == [t.strip() for t in texts]
    for separator in ",;\t":
        cells = [c for row in csv.reader(io.StringIO(text), delimiter=separator) for c in row]
        assert not [cell for cell in cells if re.match(r'[\s"]*[=+@＝-]', cell)]


def test_markdown_is_a_vault_in_which_users_text_is_only_text(ws):
    hold(ws, *HOSTILE, speaker="[[x]]: y", keywords=["[[Index]]", "a: b"])
    ws.chat("I live in Oslo.", *HOSTILE, days_ago=3)
    ws.chat("I moved to Bergen.")
    ws.run("seal", "Index")
    for name in ("Con", "con "):
        (ws.root / f"memory/user/{name}.md").write_text(HOSTILE[1])
    ws.run("export", vault := ws.folder / "vault")

    pages = list(vault.rglob("*.md"))
    names, linked = {page.stem for page in pages}, set()
    assert len({name.casefold() for name in names}) == len(pages)
    for page in pages:
        assert re.fullmatch(r"[\w -]*\w", page.stem)
        assert len(page.name.encode()) < 120
        assert os.name == "nt" or page.stat().st_mode & 0o777 == 0o600
        head, body = page.read_text().removeprefix("---\n").split("\n---\n", 1)
        assert "admin" not in yaml.safe_load(head)
        assert "[[" not in head
        linked |= set(re.findall(r"\[\[(.*?)\]\]", body))
        tags = set(re.findall(r"<(\w+)", MarkdownIt().render(body)))
        assert tags <= {"p", "h1", "h2", "ul", "li", "strong", "blockquote"}
        assert not re.search(r"(?<!\\)(#tag|://)", body)
    assert linked == names
    [oslo] = vault.rglob("*lives in Oslo.md")
    assert re.search(r"Superseded by: \[\[.*Bergen", oslo.read_text())
    assert "&lt;script&gt;x" in MarkdownIt().render(next(vault.rglob("*img src*")).read_text())


def test_exporting_a_vault_again_drops_what_was_forgotten_but_nothing_of_the_owners(ws):
    ws.chat("My cat is called Pretzel.", "I keep bees.")
    ws.run("export", vault := ws.folder / "vault")
    (vault / ".obsidian").mkdir()
    assert list(vault.rglob("*Pretzel*"))
    ws.run("forget", "--match", "Pretzel", "--yes")

    ws.run("export", vault)

    assert (list(vault.rglob("*Pretzel*")), (vault / ".obsidian").is_dir()) == ([], True)
    [page] = vault.rglob("*bees*")
    page.write_text("My own thoughts.")
    ws.run("export", vault, code=2)
    assert page.read_text() == "My own thoughts."


def test_markdown_under_memory_comes_with_a_warning(ws):
    assert "anyone" in ws.run("export", ws.root / "memory" / "vault").err


@pytest.mark.parametrize("name", ["a.json", "a.csv", "vault"])
def test_redaction_reaches_every_field(ws, name):
    extra = {"author": "hope", "runa": [4791234567, "C:\\Users\\timo k\\tax.xls"]}
    hold(ws, "User pays Mark Okafor", id="okafor-1", category="okafor", keywords=["mark"], **extra)
    ws.chat("My sister Runa lives in Zwartsluis.", "> ask runa, @quillfox or +47 912 34 567")
    ws.chat("My email is t.vik@post.example.", "I keep bees in /home/tvik/hives.")
    chat = ws.write_chat("I love herring.", speaker="Timoteus")
    chat.write_text(chat.read_text().replace("c3", "telegram:5550123"))
    ws.run("import", chat)
    ws.run("encode", "--no-llm")
    ws.run("seal", "Ingeborg has the key.", "--canonical", ws.folder / "copies")
    (ws.root / "memory/user/runa.md").write_text("Runa likes tea.")

    ws.run("export", "--redact", path := ws.folder / "out" / name)

    written = [p for p in path.parent.rglob("*") if p.is_file() and p.name[0] != "."]
    text = "".join(f"{p.relative_to(ws.folder)}\n{p.read_text()}" for p in written).lower()
    private = "runa zwartsluis okafor mark hope timo ingeborg quillfox vik post 5550123 copies"
    assert [word for word in private.split() if re.search(rf"(?<!\.){word}", text)] == []
    # Three digits also turn up by chance, inside a hash or a time.
    assert not re.search(r"(?<![\w.])912(?![0-9a-f])|91234", text)
    assert all(word in text for word in ("bees", "herring", "sister", "redacted"))


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Peter thinks so. Coffee helps.", "[name-1] thinks so. Coffee helps."),
        ("our rabbit is named clover", "our rabbit is named [name-1]"),
        ("Ask Mark to mark it. Don't wait.", "Ask [name-1] to mark it. Don't wait."),
    ],
)
def test_a_name_that_is_also_a_word_is_told_from_the_word(said, shown):
    anonymiser = redacting.new_anonymiser()
    anonymiser.learn(said)
    assert anonymiser.text(said) == shown


def test_a_name_always_gets_the_same_placeholder(ws):
    ws.chat("My sister Runa keeps bees.", "Runa's honey is good, says Timo.", "ask runa on Monday")
    turns = json.loads(ws.run("export", "--redact").out)["journal"]

    assert [turn["text"] for turn in turns] == [
        "My sister [name-1] keeps bees.",
        "[name-1]'s honey is good, says [name-2].",
        "ask [name-1] on Monday",
    ]
