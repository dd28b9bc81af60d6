"""Text in private tags reaches no file and no model, by any way in."""

import pytest

from hippocampus import Hippocampus
from hippocampus.language import private_tags
from hippocampus.sharing.clients.client import Client
from hippocampus.wiring import open_workspace
from tests.support import stored
from tests.support.stub_model import StubModel
from tests.support.transcripts import JsonlHost, SqliteHost, reply


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("One. <private>Two.</private> Three.", "One. Three."),
        ("One. <PRIVATE>two</Private>", "One."),
        ("<private>One.</private> Two. <private>Three.</private> Four.", "Two. Four."),
        ("One. <private>a <private>b</private> c.</private> Two.", "One. Two."),
        ("One\n<private>\na\n\nb\n</private>\nTwo", "One\n\nTwo"),
        ("One. <private>never closed.\n\nStill so.", "One."),
        ("One. <private>a <private>b</private> c", "One."),
        ("began in the last message.</private> One.", "One."),
        ("One. &lt;private&gt;Two.&lt;/private&gt; Three.", "One. Three."),
        ("One. &amp;lt;private&amp;gt;Two.&amp;lt;/private&amp;gt; Three.", "One. Three."),
        ("One. &#60;private&#62;Two.&#x3C;&#x2F;private&#x3E; Three.", "One. Three."),
        (r"One. \<private\>Two.\</private\> Three.", "One. Three."),
        ('One. < private why="money" >Two.</ private > Three.', "One. Three."),
        ("一。＜private＞二。＜/private＞三。", "一。三。"),
        ("I live in <private>Bergen</private> with Jo.", "I live in [redacted] with Jo."),
        ("<private>Jo</private> is my sister.", "[redacted] is my sister."),
        ("<private>All of it</private>", ""),
    ],
)
def test_private_passages_are_cut_and_the_rest_is_kept(said, kept):
    assert private_tags.cut(said) == kept


@pytest.mark.parametrize(
    "said",
    [
        "Keep my private life private.",
        "Write to Jo <private@example.com>.",
        "Run ssh -i <private-key> or <private key file>, as in <privateKey>.",
    ],
)
def test_what_only_looks_like_a_tag_stays(said):
    assert private_tags.cut(said) == said


def test_a_chat_keeps_the_rest_of_the_message_and_loses_the_reply(ws):
    chat = ws.chat(
        "I keep bees. <private>I owe Torvald money.</private> I live in Porto.",
        "> I will not mention Torvald.",
        "<private>Torvald again</private>",
        "> Torvald, yes.",
        "Suggest a walk.",
        "> Try the river path.",
    )
    ws.run("import", chat)

    assert ws.holding("Torvald") == []
    assert ws.holding("river path")
    assert ws.contents() == ["User keeps bees", "User lives in Porto"]


def test_a_secret_in_private_tags_is_redacted_where_it_is_repeated(ws):
    ws.chat("<private>My password is xk4-Tr0ut9</private>", "> Fine.", "Try xk4-Tr0ut9 again.")

    assert ws.holding("again")
    assert ws.holding("xk4-Tr0ut9") == []


SAID = "I keep bees. <private>I owe Torvald money.</private>"
PAGE = "- I keep bees.\n<private>\n\n# Torvald\n- User owes Torvald money.\n</private>\n- I row.\n"


@pytest.mark.parametrize("generation", [SqliteHost, JsonlHost])
def test_a_reply_that_a_later_run_reads_is_left_out_for_good(ws, generation):
    host = generation(ws.host)
    host.append(host.message(SAID))
    ws.run("encode")
    host.append(reply("Torvald will wait."))
    ws.run("encode")
    ws.run("encode", "--whole")

    assert ws.contents() == ["User keeps bees"]
    assert ws.holding("Torvald") == []


@pytest.mark.server
def test_a_model_is_not_sent_it(bare):
    with StubModel() as stub:
        stub.install(bare)
        bare.run("import", bare.write_chat(SAID, "> Will you pay Torvald?", "Yes, in May."))
        bare.run("encode")

    assert "bees" in stub.received
    assert "Torvald" not in stub.received


@pytest.mark.server
def test_what_an_earlier_release_journalled_is_named_and_not_sent(bare):
    with StubModel() as stub:
        stub.install(bare)
        bare.run("import", bare.write_chat("I keep bees."))
        stored.as_format_1(bare)
        (day,) = (bare.home / "journal").iterdir()
        day.write_text(day.read_text().replace("I keep bees.", SAID))
        bare.run("encode")

    assert "bees" in stub.received
    assert "Torvald" not in stub.received
    assert "private-text-stored" in bare.run("doctor", "--json", code=None).out


@pytest.mark.parametrize(
    "command",
    [
        ["remember", SAID],
        ["remember", "I keep bees <private>for Torvald</private>"],
        ["seal", SAID],
        ["edit", "mem_001", SAID],
        ["learn", "Check the bees before a storm", "--why", SAID, "--when", SAID],
        ["log-event", "note", f"text={SAID}"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_keeps_only_the_rest(ws, command):
    ws.run("remember", "I row")

    ws.run(*command)

    assert ws.holding("keep bees")
    assert ws.holding("Torvald") == []


def test_an_amendment_keeps_only_the_rest(ws):
    ws.run("seal", "I row on Sundays")

    ws.run("amend", "row-sundays", SAID, "--why", "I stopped. <private>Torvald left</private>")

    assert ws.holding("keep bees")
    assert ws.holding("Torvald") == []


@pytest.mark.parametrize("command", ["remember", "seal"])
def test_a_command_with_nothing_else_is_refused(ws, command):
    assert "private" in ws.run(command, "<private>Torvald</private>", code=3).err
    assert ws.holding("Torvald") == []


def test_another_agents_words_keep_only_the_rest(ws):
    ws.run("consent", "grant", "share", "--client", "desk", "--trusted")

    Client(open_workspace(), "desk").remember(
        "User keeps bees. <private>Torvald is owed money.</private>"
    )

    assert ws.holding("keeps bees")
    assert ws.holding("Torvald") == []


def test_a_proposal_does_not_carry_it_into_the_inbox(ws):
    with Hippocampus(ws.root) as store:
        key = store.add_sender("hermes")
        store.propose("User keeps bees. <private>Torvald</private>", sender="hermes", key=key)

    assert ws.holding("keeps bees")
    assert ws.holding("Torvald") == []


def test_a_passage_over_several_entries_of_an_imported_file_is_cut(ws):
    (ws.folder / "MEMORY.md").write_text(PAGE)

    assert ws.json("import", ws.folder / "MEMORY.md")["added"] == 2
    assert ws.holding("Torvald") == []


@pytest.mark.parametrize("name", ["user/mine.md", "2026-01-05.md"])
def test_the_owners_notes_keep_it_to_themselves(ws, name):
    note = ws.root / "memory" / name
    note.write_text(f"{PAGE}\n- User owns a kayak.\n")

    ws.run("encode")
    ws.run("consolidate", "--yes")
    ws.run("export", ws.root / "copy.json")

    assert "copy.json" in ws.holding("kayak")
    assert ws.holding("Torvald") == [note.name]


def test_an_export_that_holds_it_does_not_bring_it_in(ws, monkeypatch):
    ws.chat("I keep bees.", "I own a kayak.")
    ws.run("export", copy := ws.folder / "copy.json")
    copy.write_text(copy.read_text().replace("bees", "bees <private>for Torvald</private>"))
    ws.root = ws.folder / "second"
    monkeypatch.setenv("WORKSPACE", str(ws.root))
    ws.run("install", "--yes", "--standalone")

    ws.run("import", copy)

    assert "User owns a kayak" in ws.contents()
    assert ws.holding("Torvald") == []
