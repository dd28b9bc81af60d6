"""`sources`: the encoding job reads what changed in the followed folders."""

import pytest

from hippocampus.transfer.formats import formats
from tests.support.histories import code_line, journal, jsonl, save


@pytest.fixture
def transcript(ws):
    path = save(ws, jsonl([code_line(0, "I live in Utrecht.")]), "projects/one/a.jsonl")
    ws.run("sources", "add", ws.folder / "projects")
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def encode(ws, code=0):
    return ws.json("encode", "--no-llm", code=code)


def test_a_followed_folder_gives_memories_until_it_is_removed(ws, transcript):
    folder = ws.folder / "projects"
    assert encode(ws)["turns_read"] == 1
    assert ws.json("sources", "add", folder / "one" / "..") == [
        {"path": str(folder), "exists": True, "files_read": 1}
    ]

    assert ws.json("sources", "remove", folder) == []
    append(transcript, jsonl([code_line(1, "I keep bees.")]))
    encode(ws)

    assert ws.contents() == ["User lives in Utrecht"]
    assert "unfollow" in (ws.home / "audit.jsonl").read_text()
    ws.run("sources", "remove", folder, code=2)


def test_only_files_that_changed_are_opened(ws, transcript, monkeypatch):
    encode(ws)
    opened, recognise = [], formats.recognise
    monkeypatch.setattr(
        formats, "recognise", lambda one, **how: opened.append(one.name) or recognise(one, **how)
    )
    save(ws, jsonl([code_line(5, "I keep bees.")]), "projects/b.jsonl")

    assert [encode(ws)["turns_read"] for _ in range(2)] == [1, 0]
    assert opened == ["b.jsonl"]


@pytest.mark.parametrize("own", [False, True])
def test_a_line_that_is_being_written_is_read_when_it_is_whole(ws, transcript, own):
    line = jsonl([code_line(1, "I keep bees.")])
    if own:
        first, line = ws.write_chat("I live in Ghent.", "I keep bees.").read_text().splitlines(True)
        transcript.write_text(first)
    append(transcript, line[:-20])
    assert encode(ws)["turns_read"] == 1

    append(transcript, line[-20:])

    assert encode(ws)["turns_read"] == 1
    assert journal(ws)[1:] == ["I keep bees."]


def test_off_the_record_holds_across_runs(ws, transcript):
    for number, text in enumerate(
        ["This is off the record.", "I sold the boat.", "> The boat?"], 1
    ):
        append(transcript, jsonl([code_line(number, text)]))
        encode(ws)

    assert journal(ws) == ["I live in Utrecht."]


def test_a_missing_folder_or_a_bad_file_is_reported_and_the_rest_is_read(ws, transcript):
    (ws.folder / "drive").mkdir()
    ws.run("sources", "add", ws.folder / "drive")
    (ws.folder / "drive").rmdir()
    save(ws, '[{"mapping": {', "projects/cut.json")

    first, second = encode(ws, code=1), encode(ws, code=1)

    assert ws.contents() == ["User lives in Utrecht"]
    assert "cut.json" in first["errors"][0]
    assert ["sources remove" in error for error in second["errors"]] == [True]
    assert [folder["exists"] for folder in ws.json("sources", "list")] == [True, False]
    ws.run("sources", "remove", ws.folder / "drive")
    encode(ws)


def test_forget_reaches_what_has_not_been_read_yet(ws, transcript):
    ws.run("forget", "--match", "Utrecht", "--yes")
    append(transcript, jsonl([code_line(1, "I keep bees.")]))
    encode(ws)

    assert journal(ws) == ["I keep bees."]


def test_nothing_is_read_while_resting(ws, transcript):
    ws.run("rest")
    encode(ws)

    assert journal(ws) == []


def test_a_link_out_of_the_folder_is_not_followed(ws, transcript):
    elsewhere = save(ws, jsonl([code_line(5, "I keep bees.")]), "elsewhere/b.jsonl")
    (transcript.parent / "file.jsonl").symlink_to(elsewhere)
    (transcript.parent / "folder").symlink_to(elsewhere.parent)
    encode(ws)

    assert journal(ws) == ["I live in Utrecht."]


def test_only_a_folder_can_be_followed_and_only_with_consent(ws):
    ws.run("sources", "add", ws.folder / "nowhere", code=2)
    ws.run("consent", "revoke", "capture", "--keep")
    ws.run("sources", "add", ws.folder, code=3)
