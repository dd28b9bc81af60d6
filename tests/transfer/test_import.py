import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hippocampus.language.text import clean
from hippocampus.language.timestamps import parse_moment
from hippocampus.openclaw.transcripts.envelope import bare_text
from hippocampus.transfer.formats import chat_file
from tests.support import stored
from tests.support.transcripts import envelope
from tests.support.workspace import ROOT

SAMPLE = ROOT / "examples" / "sample-chat.jsonl"
ROWS = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
PROSE = st.text(st.characters(exclude_characters="<[", exclude_categories=["Cs"]), min_size=1)


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def save(ws, text, encoding="utf-8"):
    path = ws.folder / "chat.json"
    path.write_bytes(text.encode(encoding))
    return path


FORMS = {
    "array": (json.dumps(ROWS), "utf-8"),
    "indented array": (json.dumps(ROWS, indent=2), "utf-8-sig"),
    "indented turns": ("\n\n".join(json.dumps(row, indent=2) for row in ROWS), "utf-8"),
    "windows": (lines(ROWS).replace("\n", "\r\n\r\n"), "utf-16"),
    "other case": (lines({k.title(): v for k, v in row.items()} for row in ROWS), "utf-8"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_chat_gives_the_same_turns(bare, form):
    assert list(chat_file.read(save(bare, *FORMS[form]))) == list(chat_file.read(SAMPLE))


def test_importing_twice_changes_nothing(ws):
    assert ws.json("import", SAMPLE)["added"] == len(ROWS)
    ws.run("encode", "--no-llm")
    before = ws.index.read_bytes(), stored.turns(ws.root)

    again = ws.json("import", save(ws, json.dumps(ROWS)))
    ws.run("encode", "--no-llm")

    assert (again["added"], again["already_known"]) == (0, len(ROWS))
    assert (ws.index.read_bytes(), stored.turns(ws.root)) == before
    assert "hazelnuts" in " ".join(ws.contents())


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "m3", "text": "cut', "not valid JSON"),
        ("42", "not a JSON object"),
        (json.dumps(ROWS[0] | {"text": None}), '"text" is missing'),
        (json.dumps(ROWS[0] | {"text": {"a": 1}}), '"text" is not text'),
        (json.dumps(ROWS[0] | {"text": {}}), '"text" is not text'),
        (json.dumps(ROWS[0] | {"role": "narrator"}), "narrator"),
        (json.dumps(ROWS[0] | {"timestamp": "01/02/2026"}), "day or month first"),
        (json.dumps(ROWS[0] | {"timestamp": "Mon, 01/02/2026 10:00"}), "day or month first"),
        (json.dumps(ROWS[0] | {"timestamp": "March 2026"}), "not a whole date"),
        (json.dumps(ROWS[0] | {"timestamp": "2 March 2026 10:00 CET"}), "not a time"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(ws, bad, cause):
    message = ws.run("import", save(ws, f"{lines(ROWS[:2])}{bad}\n"), code=2).err

    assert "line 3" in message
    assert cause in message
    assert ws.holding("Utrecht") == []


def test_a_bad_entry_of_an_array_is_named(ws):
    assert "entry 2" in ws.run("import", save(ws, json.dumps([ROWS[0], {}])), code=2).err
    assert ws.holding("Utrecht") == []


def test_a_file_in_a_legacy_encoding_is_refused_with_its_line(ws):
    text = lines(ROWS[:1]) + json.dumps(ROWS[2] | {"text": "Café"}, ensure_ascii=False)

    assert "line 2" in ws.run("import", save(ws, text, "cp1252"), code=2).err


@pytest.mark.parametrize("text", ["", "\n\n", "[]"])
def test_a_file_without_turns_is_refused(ws, text):
    assert "no turns" in ws.run("import", save(ws, text), code=2).err


def test_the_same_id_in_two_sessions_is_two_turns(ws):
    rows = [ROWS[0], ROWS[0] | {"session": "other"}]

    assert ws.json("import", save(ws, lines(rows)))["added"] == 2


@given(st.lists(PROSE, min_size=1, max_size=3), st.booleans())
def test_any_text_is_imported_as_it_was_said(tmp_path_factory, texts, escaped):
    path = tmp_path_factory.getbasetemp() / "any-text.jsonl"
    rows = (json.dumps(ROWS[0] | {"text": text}, ensure_ascii=escaped) for text in texts)
    path.write_text("\n".join(rows), "utf-8")

    assert [turn.text for turn in chat_file.read(path)] == [clean(text) for text in texts]


@given(PROSE, st.text(), st.booleans())
def test_the_envelope_comes_off_whatever_the_senders_name(text, name, group):
    assert bare_text(envelope(text, name=name, group=group)) == text.strip()


@given(st.integers(10**9, 4 * 10**9), st.integers(-48, 56))
def test_every_spelling_of_a_time_is_the_same_moment(seconds, quarters):
    moment = datetime.fromtimestamp(seconds, UTC)
    local = moment.astimezone(timezone(timedelta(minutes=15 * quarters)))
    spellings = [
        seconds,
        seconds * 1000,
        local.isoformat(),
        f"{local:%a, %d %b %Y %H:%M:%S %z}",
        f"{local:%a %b %d %Y %H:%M:%S GMT%z}",
        f"{moment:%Y/%m/%d %H:%M:%S}",
        f"{moment:%Y%m%d%H%M%S}",
    ]

    assert [parse_moment(spelling) for spelling in spellings] == [moment] * len(spellings)
