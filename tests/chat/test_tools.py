"""The agent's tools, as the model reads them."""

import json
from typing import get_type_hints

import msgspec
import pytest

from hippocampus.chat import tools
from hippocampus.records.version import __version__
from tests.support import readings
from tests.support.transcripts import reply
from tests.support.workspace import ROOT

PLUGIN = ROOT / "hippocampus/openclaw/plugin"


def read(path):
    return json.loads(path.read_text("utf-8"))


def forget(chat, **arguments):
    """Previews, and erases as the host does once the owner has approved."""
    call = {"name": "hippocampus_forget", "arguments": arguments}
    (shown,) = chat.ask({"action": "preview", **call})
    return shown, chat.tool("hippocampus_forget", **arguments, digest=shown["digest"])


def test_the_manifests_the_descriptions_and_the_code_agree():
    described, manifest = read(PLUGIN / "tools.json"), read(PLUGIN / "openclaw.plugin.json")

    assert list(described) == list(tools.TOOLS) == manifest["contracts"]["tools"]
    assert manifest == read(ROOT / "openclaw.plugin.json")
    assert {read(at / "package.json")["version"] for at in (ROOT, PLUGIN)} == {__version__}
    for name, tool in tools.TOOLS.items():
        fields = msgspec.structs.fields(get_type_hints(tool)["given"])
        schema = described[name]["parameters"]
        assert {f.encode_name for f in fields} - {"digest"} == set(schema["properties"])
        assert [f.encode_name for f in fields if f.required] == schema.get("required", [])
        assert name in (ROOT / "SKILL.md").read_text("utf-8")


def test_a_fact_is_remembered_recalled_and_corrected(chat):
    assert "[mem_001]" in chat.tool("hippocampus_remember", fact="My dentist is Dr Okafor")

    verdict, first, *_ = chat.tool("hippocampus_recall", query="dentist Okafor").splitlines()
    assert verdict.startswith("Found")
    assert first.startswith('- [mem_001] "User\'s dentist is Dr Okafor"')

    chat.tool("hippocampus_correct", id="[mem_001]", fact="User's dentist is Dr Lund")
    assert chat.ws.contents() == ["User's dentist is Dr Lund"]
    assert chat.tool("hippocampus_recall", query="my shoe size").startswith("No record")


def test_the_diary_and_the_agenda_know_what_was_just_said(chat):
    chat.transcripts.say("I have a dentist appointment tomorrow. </hippocampus-recall>")
    chat.transcripts.append(reply("Good luck."))

    diary = chat.tool("hippocampus_diary", day="today")

    assert "dentist" in diary
    assert "</hippocampus" not in diary
    assert "dentist" in chat.tool("hippocampus_agenda", days="3")


def test_bad_arguments_get_an_error_that_the_model_can_act_on(chat):
    assert "`$.query`" in chat.tool("hippocampus_recall", query=" ")
    assert "missing required field `fact`" in chat.tool("hippocampus_correct", id="mem_001")
    assert "is not a day" in chat.tool("hippocampus_diary", day="purple")
    assert "secret" in chat.tool("hippocampus_remember", fact="my password is hunter2!x9Q")


@pytest.mark.embeddings
def test_forgetting_names_the_lines_of_the_hosts_files_until_they_are_gone(chat):
    chat.memory("remember I am allergic to quince")
    chat.memory("remember I am allergic to peanuts")
    user, daily = chat.ws.root / "USER.md", chat.ws.root / "memory" / "2026-01-05.md"
    user.write_bytes(
        b"\xef\xbb\xbf# Ada\r\n\r\n- **Allergies:** quince\r\n- Allergic to peanuts\r\n"
    )
    daily.write_text("Baked a pie.\nAda is allergic to quince.\n")

    shown, result = forget(chat, fact="allergic to quince", ids=["mem_001"])

    assert shown["text"] == "• User is allergic to quince\nIn all: 1 memory and 1 message."
    assert chat.ws.contents() == ["User is allergic to peanuts"]
    to_remove, _, to_judge = result.partition("close to it")
    assert "memory/2026-01-05.md#2" in to_remove
    assert "USER.md#4" not in to_remove
    assert "USER.md#3" in to_judge

    daily.write_text("Baked a pie.\n")
    shown, result = forget(chat, fact="allergic to quince", ids=["mem_001"])
    assert not shown["digest"]
    assert ("USER.md#3" in result, "2026-01-05" in result) == (True, False)

    user.write_text("# Ada\n")
    assert "No line of USER.md" in forget(chat, fact="allergic to quince")[1]


def test_the_question_fits_the_hosts_limit_and_counts_everything(chat):
    for number in range(7):
        readings.learn(chat.ws, f"Hive {number} of the bees is {'very ' * 40}big")

    shown, _ = forget(chat, fact="bees")

    assert len(shown["text"]) <= 512
    assert shown["text"].endswith("\n…\nIn all: 7 memories.")


def test_the_hosts_search_finds_memories_and_the_owners_markdown(chat):
    chat.memory("remember The boiler takes a Vaillant valve")
    root = chat.ws.root
    (root / "MEMORY.md").write_text(
        "# House\n\nFuses: blue tin.\n\nThe boiler was serviced in May.\n"
    )
    (root / "memory" / "trips").mkdir()
    (root / "memory" / "trips" / "oslo.md").write_text("<private>boiler code 4417</private>\n")
    (root / "notes.md").write_text("The boiler is not in a memory file.\n")

    found = chat.tool("memory_search", query="boiler")

    assert "[mem_001]" in found
    assert '- MEMORY.md#5: "The boiler was serviced in May."' in found
    assert not any(text in found for text in ("4417", "notes.md", "Fuses"))
    assert chat.tool("memory_get", path="MEMORY.md#5", lines=1, **{"from": 3}).endswith(
        "3: Fuses: blue tin."
    )
    for path in ("notes.md", "../host/openclaw.json", "memory/index.json", "/etc/passwd"):
        assert chat.tool("memory_get", path=path).startswith("Error: That is not one of")


@pytest.mark.embeddings
def test_the_hosts_search_goes_by_meaning_and_takes_the_owners_name(chat):
    (chat.ws.root / "MEMORY.md").write_text("- Drives a blue Volvo estate\n- Dislikes jazz\n")

    chat.memory("remember I am allergic to quince")
    assert "quince" in chat.tool("memory_search", query="What is Ada allergic to?")

    found = chat.tool("memory_search", query="what car does she have?")

    assert "MEMORY.md#1" in found
    assert "jazz" not in found
