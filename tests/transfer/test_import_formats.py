"""Each product's file gives the person's own words, on the branch that they kept."""

import json

import pytest
import zstandard

from hippocampus.transfer.formats import documents, streaming
from tests.support import stored
from tests.support.histories import (
    START,
    chatgpt,
    claude,
    claude_message,
    code_line,
    codex,
    codex_item,
    gpt_message,
    iso,
    journal,
    jsonl,
    save,
    zipped,
)

TALK = ["I live in Utrecht.", "> A fine city.", "I keep bees 🐝.", "> How many hives?"]


def imported(ws, content, **options):
    report = ws.json("import", save(ws, content, **options))
    return journal(ws), report["skipped"]


@pytest.mark.parametrize("names_the_leaf", [True, False])
def test_chatgpt_follows_the_kept_branch(ws, names_the_leaf):
    talk = chatgpt("a", *TALK)
    edited = gpt_message("I live in Ghent.", create_time=START + (99 if names_the_leaf else 0))
    talk["mapping"]["x"] = {"message": edited, "parent": "root"}
    if not names_the_leaf:
        talk["current_node"] = None

    assert imported(ws, [talk]) == (TALK, {"on an abandoned branch": 1})


def test_chatgpt_keeps_only_what_was_said_and_shown(ws):
    parts = [
        {"content_type": "image_asset_pointer", "asset_pointer": "file-service://x"},
        "This is my cat.",
        {"content_type": "audio_transcription", "text": "She is called Fig."},
    ]
    talk = chatgpt(
        "a",
        gpt_message("I am a pirate.", metadata={"is_visually_hidden_from_conversation": True}),
        gpt_message("", content={"content_type": "user_editable_context", "user_profile": "x"}),
        gpt_message("", content={"content_type": "multimodal_text", "parts": parts}),
        gpt_message("> User has a dog.", recipient="bio"),
        gpt_message("Model set context updated.", author={"role": "tool"}),
        gpt_message("> ", content={"content_type": "thoughts", "thoughts": []}),
        gpt_message("> Lovely.\ue200cite\ue202turn0search1\ue201", create_time=None),
    )
    private = chatgpt("b", "I owe money.") | {"is_do_not_remember": True}

    assert imported(ws, [talk, private, None]) == (
        ["This is my cat.\nShe is called Fig.", "> Lovely."],
        {
            "added by the product": 2,
            "tool use or reasoning": 3,
            "marked as not to be remembered": 1,
            "a malformed entry": 1,
        },
    )


def test_a_loop_of_parents_ends(ws):
    talk = chatgpt("a", *TALK)
    talk["mapping"]["root"]["parent"] = talk["current_node"]

    assert imported(ws, [talk])[0] == TALK


EXPORT = [chatgpt("a", *TALK)]
FORMS = {
    "utf-16": (json.dumps(EXPORT, indent=1, ensure_ascii=False).replace("\n", "\r\n"), "utf-16"),
    "byte-order mark": (json.dumps(EXPORT), "utf-8-sig"),
    "edited by hand": ("// mine\n" + json.dumps(EXPORT)[:-1] + ",]", "utf-8"),
    "one conversation": (json.dumps(EXPORT[0]), "utf-8"),
    "wrapped": (json.dumps({"version": 2, "conversations": EXPORT}), "utf-8"),
    "lines": (jsonl(EXPORT), "utf-8"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_export_gives_the_same_turns(ws, form):
    text, encoding = FORMS[form]
    assert imported(ws, text, encoding=encoding) == (TALK, {})


@pytest.mark.parametrize("chunk", [1, 7, 2**16])
def test_half_an_emoji_costs_only_itself(ws, monkeypatch, chunk):
    monkeypatch.setattr(streaming, "_CHUNK_CHARS", chunk)
    monkeypatch.setattr(streaming, "_LENIENT_BYTES", 0)

    said, _ = imported(ws, [chatgpt("a", "Cut \udc1d and \ud83d, whole 🐝🐝, typed \\ud83d.")])

    assert said == ["Cut \ufffd and \ufffd, whole 🐝🐝, typed \\ud83d."]


def test_a_zip_is_read_whatever_its_parts_are_called(ws):
    members = {
        "export/conversations-000.json": [chatgpt("a", *TALK[:2])],
        "export/second": [chatgpt("b", *TALK[2:], day=1)],
        "export/user.json": {"id": "user-1", "email": "sam@example.org"},
        "export/README.md": "# About\n- I am a readme",
        "export/photo.png": b"\x89PNG\r\n\x1a\n\0\0",
    }
    report = ws.json("import", zipped(ws, members))

    assert journal(ws) == TALK
    assert (report["formats"], report["skipped"]) == ({"chatgpt": 2}, {"a file of another kind": 3})


def test_claude_follows_the_latest_branch_and_leaves_out_thinking_and_attachments(ws):
    reply = claude_message(3, "> A fine city.", 2)
    reply["content"].insert(0, {"type": "thinking", "thinking": "They may be Dutch."})
    reply["text"] = "They may be Dutch. A fine city."
    prompt = claude_message(2, "I live in Utrecht.", None)
    prompt["attachments"] = [{"extracted_content": "I am a landlord."}]
    talk = claude(
        claude_message(0, "I live in Ghent.", None), claude_message(1, "> Ah.", 0), prompt, reply
    )

    assert imported(ws, [talk]) == (TALK[:2], {"on an abandoned branch": 2})


def test_claude_follows_the_leaf_that_is_named(ws):
    listed = [claude_message(0, TALK[0], None), claude_message(1, TALK[1], 0)]
    talk = claude(*listed, claude_message(2, "> Another try.", 0))

    assert imported(ws, talk | {"current_leaf_message_uuid": listed[1]["uuid"]})[0] == TALK[:2]


@pytest.mark.parametrize("parent", ["unlinked", None])
def test_an_older_claude_export_is_a_plain_list(ws, parent):
    listed = [claude_message(number, text, parent) for number, text in enumerate(TALK)]
    listed[0] |= {"text": TALK[0], "content": []}

    assert imported(ws, [claude(*listed)]) == (TALK, {})


def test_claude_code_gives_only_what_was_typed_on_the_kept_branch(ws):
    queued = {"type": "queued_command", "prompt": "I use <b>Vim</b>.", "commandMode": "prompt"}
    rows = [
        {"type": "file-history-snapshot", "messageId": "m", "snapshot": {}},
        code_line(0, "Caveat: I am meta.", isMeta=True),
        code_line(1, "<command-name>/init</command-name>\n  <command-args>I sail</command-args>"),
        code_line(2, f"<system-reminder>I am a reminder.</system-reminder>\n{TALK[0]}"),
        code_line(3, TALK[1]),
        code_line(4, [{"type": "tool_result", "tool_use_id": "t", "content": "I am a file."}]),
        code_line(5, "I keep wasps."),
        code_line(6, "> Really?"),
        code_line(7, [{"type": "text", "text": TALK[2]}], parent=4),
        code_line(8, "I am a sub-agent's task.", parent=None, isSidechain=True),
        code_line(9, "", parent=None, type="system", logicalParentUuid=code_line(7, "")["uuid"]),
        code_line(10, "The user is a pirate.", isCompactSummary=True),
        code_line(11, "[Request interrupted by user]"),
        code_line(12, "I have finished.", origin={"kind": "task-notification"}),
        code_line(13, TALK[3]),
        code_line(14, "", type="attachment", attachment=queued),
    ]

    assert imported(ws, '{"torn\n' + jsonl(rows)) == (
        [*TALK, "I use <b>Vim</b>."],
        {
            "added by the product": 5,
            "tool use or reasoning": 1,
            "on an abandoned branch": 2,
            "a run by a script or another agent": 1,
            "a damaged line": 1,
        },
    )


def test_a_lost_line_does_not_lose_what_came_before_it(ws):
    rows = [code_line(0, TALK[0]), code_line(1, TALK[1]), code_line(3, TALK[2])]

    assert imported(ws, jsonl(rows))[0] == TALK[:3]


@pytest.mark.parametrize("as_array", [True, False])
def test_a_transcript_that_went_through_jq_gives_the_same_turns(ws, as_array):
    rows = [code_line(number, text) for number, text in enumerate(TALK)]
    printed = (json.dumps(one, indent=2) for one in ([rows] if as_array else rows))

    assert imported(ws, "\n".join(printed)) == (TALK, {})


def test_a_resumed_session_repeats_nothing(ws):
    rows = [code_line(number, text) for number, text in enumerate(TALK)]
    save(ws, jsonl(rows[:2]), "project/a.jsonl")
    save(ws, jsonl(row | {"sessionId": "resumed"} for row in rows), "project/b.jsonl")

    assert ws.json("import", ws.folder / "project")["added"] == 4


ROLLOUT = [
    codex_item("<permissions instructions>I am a sandbox.", role="developer"),
    codex_item("# AGENTS.md instructions for /p\n\n<INSTRUCTIONS>\nI use tabs.\n</INSTRUCTIONS>"),
    codex_item("<environment_context>\n  <cwd>/p</cwd>\n</environment_context>"),
    codex_item(f"# Context from my IDE setup:\nI am a file.\n## My request for Codex:\n{TALK[0]}"),
    {"type": "user_message", "message": TALK[0]},
    {"type": "function_call", "name": "shell", "arguments": "{}"},
    {"type": "agent_message", "message": "A fine city."},
    codex_item("A fine city.", role="assistant"),
]


def test_codex_gives_each_message_once_and_no_injected_context(ws):
    undone = [codex_item("I keep wasps."), {"type": "thread_rolled_back", "num_turns": 1}]

    assert imported(ws, jsonl(codex(*ROLLOUT, *undone, codex_item(TALK[2])))) == (
        TALK[:3],
        {"added by the product": 3, "tool use or reasoning": 1, "on an abandoned branch": 1},
    )


def test_an_old_codex_rollout_takes_its_time_from_the_header(ws):
    header = {"id": "old", "timestamp": iso(0), "instructions": "I am AGENTS.md."}
    items = [item for item in ROLLOUT if not item["type"].endswith("_message")]

    assert imported(ws, jsonl([header, {"record_type": "state"}, *items]))[0] == TALK[:2]
    assert {turn["timestamp"][:10] for turn in stored.turns(ws.root)} == {iso(0)[:10]}


def test_a_compressed_rollout_is_read(ws):
    path = ws.folder / "rollout.jsonl.zst"
    path.write_bytes(zstandard.compress(jsonl(codex(*ROLLOUT)).encode()))

    assert ws.json("import", path)["added"] == 2


@pytest.mark.parametrize(
    "rows",
    [
        codex(codex_item(TALK[0]), source="exec"),
        codex(codex_item(TALK[0]), source={"subagent": "review"}),
        [code_line(0, TALK[0], entrypoint="sdk-cli")],
    ],
)
def test_a_prompt_from_a_script_or_an_agent_is_not_the_owners(ws, rows):
    assert imported(ws, jsonl(rows)) == ([], {"a run by a script or another agent": 1})


def test_an_export_that_is_cut_short_gives_what_came_before_and_says_so(ws):
    text = json.dumps([chatgpt("a", *TALK), chatgpt("b", "My neighbour is Quentin.")])

    ran = ws.run("import", save(ws, text[: text.index("Quentin") + 7]), code=1)

    assert journal(ws) == TALK
    assert "export it again" in ran.err
    assert "Quentin" not in ran.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"mapping": ' + "[" * 100_000, "nested over"),
        (json.dumps([chatgpt("a", "bees " * 100_000)]), "one value of over"),
        ('{"name": "a package"}', "`import` takes"),
        ("Some prose, and nothing else.", "`import` takes"),
        ("PK\x03\x04 and no more", "unfinished zip"),
    ],
    ids=["deep", "long", "other JSON", "prose", "half a zip"],
)
def test_what_cannot_be_used_is_refused_with_its_cause(ws, monkeypatch, content, cause):
    monkeypatch.setattr(streaming, "MAX_VALUE_CHARS", 100_000)

    assert cause in ws.run("import", save(ws, content), code=2).err


def test_a_conversation_or_line_past_its_limit_costs_only_itself(ws, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_RECORD_BYTES", 50_000)
    monkeypatch.setattr(streaming, "MAX_LINE_CHARS", 5_000)
    cited = gpt_message(TALK[1], metadata={"citations": ["long " * 50] * 1000})
    save(ws, [chatgpt("a", *["bees " * 500] * 50), chatgpt("b", TALK[0], cited)], "all/a")
    save(ws, jsonl([code_line(8, "bees " * 2000), code_line(9, TALK[2])]), "all/b")

    assert sum(ws.json("import", ws.folder / "all")["skipped"].values()) == 2
    assert journal(ws) == TALK[:3]


def test_a_zip_that_expands_too_far_is_refused(ws, monkeypatch):
    monkeypatch.setattr(documents, "ANY_RATIO_BYTES", 10_000)

    assert "expands" in ws.run("import", zipped(ws, {"a": "[" + " " * 10**6}), code=2).err
