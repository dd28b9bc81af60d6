"""Each file that people save or type gives what the clean one gives, or names line and cause."""

import json
import re
import textwrap
import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone

import msgspec
import pytest

from hippocampus.capture import daily_notes, legacy_pending
from hippocampus.capture.extractors import reply
from hippocampus.openclaw.config import HostConfig
from hippocampus.privacy import consent, signatures, signed_events
from hippocampus.records.errors import BadInputError
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import Turn
from hippocampus.storage import config, export_file, index_file, notes, own_notes, senders
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely, dump_json
from hippocampus.transfer.formats import chat_file, documents, markdown
from hippocampus.transfer.formats.background import Background
from hippocampus.views.dashboard import identity
from hippocampus.wiring import open_workspace
from tests.support.workspace import FIXTURES

NOW = datetime(2026, 3, 19, 14, 30, tzinfo=UTC)
AT, TODAY = "2026-03-19T14:30:00Z", NOW.date()
TIME = re.compile(r'"(\d{4}-\d\d-\d\dT[\d:.]+Z)"')


def times(spell):
    return lambda text: TIME.sub(lambda m: json.dumps(spell(datetime.fromisoformat(m[1]))), text)


def at_offset(hours):
    return times(lambda moment: moment.astimezone(timezone(timedelta(hours=hours))).isoformat())


SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines around": lambda text: f"\n \n{text}\n\t\n",
    "no last line end": str.rstrip,
}
COPIED = {
    "blank lines within": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "code fence": lambda text: f"```json\n{text}\n```\n",
    "no-break indent": lambda text: re.sub("(?m)^ ", "\u00a0", text),
}
EDITED = {
    "comments": lambda text: f"// mine\n{text}\n// the end\n",
    "trailing commas": lambda text: re.sub(r'(?<=["\de\]])(\s*[\]}])', r",\1", text),
}
TYPED = {
    "capital names": lambda text: re.sub(
        r'"(?!memories|version|decayLastRun|nextId|hippocampus)\w+":', lambda m: m[0].upper(), text
    ),
    "capital keywords": lambda text: re.sub(
        r'"(user|active|writing)"', lambda m: m[0].upper(), text
    ),
    "other offset": at_offset(5.5),
    "no zone": times(lambda moment: f"{moment:%Y-%m-%d %H:%M:%S}"),
    "epoch": times(datetime.timestamp),
    "epoch in ms": times(lambda moment: str(int(moment.timestamp() * 1000))),
    ".NET date": times(lambda moment: f"/Date({int(moment.timestamp() * 1000)})/"),
    "mail date": times(lambda moment: f"{moment:%a, %d %b %Y %H:%M:%S} GMT"),
    "day first": times(lambda moment: f"{moment:%d.%m.%Y %H:%M:%S}"),
}
NUMBERS = {
    "numbers as text": lambda text: re.sub(r"(?m)(?<=: )[\d.]+(?=,?$)", r'"\g<0>"', text),
    "whole numbers with a point": lambda text: re.sub(r"(?m)(?<=: )\d+(?=,?$)", r"\g<0>.0", text),
}
DECOMPOSED = {"NFD": lambda text: unicodedata.normalize("NFD", text)}
JSON = SAVED | COPIED | EDITED


def pretty(value):
    return dump_json(value).decode()


def a_memory():
    memory = Memory.fresh("mem_001", "User keeps bees in Málaga", 0.8, TODAY)
    memory.sources = [Source("m1", "s1", NOW, "I keep bees, see http://x.example/a,]")]
    return memory


def an_export():
    turn = Turn("k1", "m1", "s1", NOW, "owner", "I keep bees in Málaga")
    contents = export_file.Contents(export_file.Header(exported=NOW), [a_memory()], [turn])
    return b"".join(export_file.dump(contents)).decode()


def in_workspace(path, place):
    layout = Layout(path.parent)
    target = place(layout)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(path.read_bytes())
    return layout


def read_index(path):
    return index_file.parse(path.read_bytes(), path, TODAY).memories


def read_consent(path):
    found = consent.read(in_workspace(path, lambda layout: layout.consent))
    if found.unreadable:
        raise BadInputError(found.unreadable.replace("memory/hippocampus/consent.json", path.name))
    return found


def read_export(path):
    contents = export_file.read(path)
    return contents.header, contents.memories, list(contents.journal)


def read_host(path):
    host = HostConfig(path.parent, "main")
    host.path = path
    return host.timezone(), host.owners(), host.others_can_reach(host.owners())


def read_event(path):
    event = signed_events.parse(path.read_bytes())
    assert signatures.verified(event, "the key")
    return signed_events.offer_in(signed_events.Signed(event, "", "", ""), "e1")


def read_own_note(path):
    layout = in_workspace(path, lambda layout: layout.memory / "user" / "Über mich.MD")
    return list(own_notes.all_paragraphs(layout))


def read_pending(path):
    return list(legacy_pending.read(in_workspace(path, lambda layout: layout.pending), NOW))


def read_markdown(path):
    return [(s.topic, s.text) for s in markdown.read(documents.of_file(path), Background(NOW))]


def read_chat(path):
    return list(chat_file.read(path))


TURNS = [
    {"id": "m1", "session": "s", "timestamp": AT, "role": "user", "text": "I live in Málaga."},
    {"id": "m2", "session": "s", "timestamp": AT, "role": "assistant", "text": "Noted."},
]
AGREED = consent.Consent(
    scopes={"capture": consent.Grant(True, NOW, ["ollama"], [consent.Gap(NOW, NOW)])},
    strict=True,
    retention=consent.Retention(30, False),
    exclusions=[consent.Exclusion("irc", "writing", consent.Gap(NOW))],
)
EVENT = {
    "event_id": "e1",
    "type": "observation",
    "content": "Zoë rows",
    "confidence": 1,
    "time": AT,
}
HOST = {
    "agents": {"defaults": {"userTimezone": "Europe/Oslo"}},
    "commands": {"ownerAllowFrom": ["irc:zoë"]},
    "channels": {"irc": {"dmPolicy": "open", "groupPolicy": "open"}},
}
HOSTS_HABITS = {
    "JSON5": lambda text: re.sub(r'"(\w+)":', r"\1:", text).replace('"', "'"),
    "letter case": lambda text: text.replace("Europe/Oslo", "europe/OSLO").replace("open", "Open"),
    "one owner, no list": lambda text: re.sub(r"[\[\]]", "", text),
}
SETTINGS = 'decider = "rules"\nowners = ["irc:zoë"]\ncore_chars = 4000\n share_core = true\n'
SETTINGS_HABITS = {
    "letter case": lambda text: text.replace('decider = "rules', 'Decider = "Rules'),
    "other names": lambda text: text.replace("core_chars", "coreChars").replace("e_c", "e-c"),
    "quoted values": lambda text: text.replace("4000", '"4000"').replace("true", '"Yes"'),
    "curly quotes": lambda text: re.sub('"(.*?)"', r"“\1”", text),
    "comments": lambda text: text.replace("\n", " # mine\n"),
}
PAGE = "# Memory\n\n## Boat\n\n- It is moored in Málaga\n- It is green\n"
ENTRY = notes.Entry("a1", "user", "", NOW, NOW, Source("m1", "s1"))

# Each kind of file: a clean one, its reader, something that the result holds, and its variants.
FILES = {
    "index": (
        pretty(json.loads(index_file.dump(Index([a_memory()], 2), TODAY, NOW))),
        read_index,
        "x.example/a,]",
        JSON | TYPED | NUMBERS,
    ),
    "3.9.0 index": (
        (FIXTURES / "legacy/healthy/index.json").read_text("utf-8"),
        read_index,
        "walnuts",
        JSON
        | NUMBERS
        | {"other dates": lambda text: text.replace('"2026-04-15"', '"15 Apr 2026"')},
    ),
    "3.9.0 pending": (
        pretty({"pending": [{"id": "p1", "raw_text": "I row", "role": "user", "created": AT}]}),
        read_pending,
        "I row",
        JSON | {name: TYPED[name] for name in ("capital keywords", "epoch")},
    ),
    "config": (SETTINGS, config.read, "4000", SAVED | COPIED | SETTINGS_HABITS),
    "consent": (pretty(AGREED), read_consent, "strict=True", JSON | TYPED | NUMBERS),
    "chat lines": (
        "".join(json.dumps(turn, ensure_ascii=False) + "\n" for turn in TURNS),
        read_chat,
        "Málaga",
        {name: JSON[name] for name in JSON if name != "no-break indent"} | TYPED | DECOMPOSED,
    ),
    "chat array": (pretty(TURNS), read_chat, "Málaga", JSON | TYPED | DECOMPOSED),
    "export": (
        pretty(json.loads(an_export())),
        read_export,
        "Málaga",
        JSON | NUMBERS | {"other offset": at_offset(-4)},
    ),
    "host config": (pretty(HOST), read_host, "anyone can message", JSON | HOSTS_HABITS),
    "signed event": (
        pretty(EVENT | {"signature": signatures.sign(EVENT, "the key")}),
        read_event,
        "Zoë rows",
        JSON,
    ),
    "agent's decisions": (
        pretty({"decisions": [{"signal": 1, "action": "skip"}, {"signal": 2, "action": "skip"}]}),
        lambda path: reply.parse(decode_loosely(path.read_bytes())),
        "complete=True",
        JSON,
    ),
    "own note": (PAGE, read_own_note, "Málaga", SAVED | DECOMPOSED),
    "MEMORY.md": (PAGE, read_markdown, "('Boat', 'It is green')", SAVED | DECOMPOSED),
    "sealed note": (
        notes.render("boat", "It is moored in Málaga", ENTRY).decode(),
        lambda path: (notes.digest(path.read_bytes()), notes.body_of(path.read_bytes())),
        "Málaga",
        SAVED | DECOMPOSED,
    ),
    "IDENTITY.md": (
        "# Me\n\n- **Name:** Zoë\n- **Creature:** otter\n",
        lambda path: identity.parse(decode_loosely(path.read_bytes())),
        "Zoë",
        SAVED | DECOMPOSED,
    ),
    "sender's key": ("s3cret\n", lambda path: senders.key_in(path.read_bytes()), "s3cret", SAVED),
}


def saved(folder, content):
    path = folder / "Zoë's file (2)"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def misread(folder, text, read, variants):
    expected = read(saved(folder, text))
    return [name for name, vary in variants.items() if read(saved(folder, vary(text))) != expected]


@pytest.mark.parametrize("kind", FILES)
def test_every_variant_reads_as_the_clean_file(tmp_path, kind):
    text, read, held, variants = FILES[kind]

    assert held in repr(read(saved(tmp_path, text)))
    assert misread(tmp_path, text, read, variants) == []


@pytest.mark.parametrize(
    ("kind", "right", "wrong", "cause"),
    [
        ("index", '"domain":', '"domain"', "not valid JSON"),
        ("config", "4000", "40", "`core_chars` has a value that does not fit"),
        ("config", "core_chars", "core_size", "`core_size` is unknown"),
        ("config", '"rules"', '"magic"', "should be one of auto, rules"),
        ("config", '["irc:zoë"]', '["C:\\temp"]', "single quotes"),
        ("config", "true", "True", "not valid TOML"),
        ("consent", '"days": 30', '"days": "a month"', "`days` has a value"),
        ("consent", f'"at": "{AT}"', '"at": "01/02/2026"', "could be more than one"),
        ("consent", '"writing"', '"both"', "one of reading, writing"),
        ("consent", '"strict": true', '"strict": true, "Strict": false', "given twice"),
        ("chat lines", '"assistant"', '"narrator"', "role"),
        ("chat array", '{\n    "id": "m2"', '{"role ": 1}, {\n    "id": "m2"', "is missing"),
        ("export", '{\n      "key"', '{"group": 7,\n      "key"', "turn 1"),
        ("host config", '"commands":', '"commands"', "Unexpected"),
    ],
)
def test_a_mistake_is_named_by_file_line_and_cause(tmp_path, kind, right, wrong, cause):
    text, read, *_ = FILES[kind]
    line = text[: text.index(right)].count("\n") + 1
    path = saved(tmp_path, text.replace(right, wrong, 1))

    with pytest.raises(BadInputError) as refusal:
        read(path)

    assert str(path) in str(refusal.value)
    assert re.search(rf"line {line}\b", str(refusal.value))
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    "kind", ["index", "config", "chat lines", "chat array", "export", "host config", "MEMORY.md"]
)
def test_a_legacy_encoding_is_refused_at_its_first_accent(tmp_path, kind):
    text, read, *_ = FILES[kind]
    line = text[: re.search("[ëá]", text).start()].count("\n") + 1

    with pytest.raises(BadInputError, match=rf"line {line}: this is not UTF-8"):
        read(saved(tmp_path, text.encode("cp1252")))


def test_a_line_break_in_a_text_does_not_make_a_comment_of_what_follows(tmp_path):
    text = FILES["index"][0].replace("bees in Málaga", "bees:\nsee http://x.example/[a, ]")

    assert read_index(saved(tmp_path, text))[0].content.endswith("see http://x.example/[a, ]")


def test_one_source_typed_without_a_session_costs_no_other(tmp_path):
    text = FILES["index"][0].replace('"sources": [', '"sources": [{"Message": 7},')

    assert read_index(saved(tmp_path, text))[0].sources == [Source("7", ""), *a_memory().sources]


def test_a_place_typed_in_capitals_is_still_excluded(tmp_path):
    agreed = read_consent(saved(tmp_path, pretty(AGREED).replace('"irc"', '"IRC"')))

    assert agreed.excludes("writing", ["irc"])


def test_a_setting_is_changed_in_a_copied_config_and_its_comments_stay(tmp_path):
    path = saved(tmp_path, "# mine\r\ncoreChars\u00a0= 900\r\n".encode("utf-16"))

    assert config.updated(path, {"core_chars": "700"}) == b"# mine\r\ncoreChars = 700\r\n"


def test_daily_notes_give_the_same_facts_and_a_garbled_one_is_named(ws, caplog):
    def facts(path):
        (ws.root / "memory" / f"{date(2026, 3, 19)}.MD").write_bytes(path.read_bytes())
        return [fact.content for fact in daily_notes._stated(open_workspace())]

    text = "# Today\n\n- User lives in Málaga.\n"
    bullets = {
        mark: lambda text, mark=mark: text.replace("- ", mark)
        for mark in ("+ ", "- [9:05] ", "*  ")
    }
    assert facts(saved(ws.folder, text)) == ["User lives in Málaga"]
    assert misread(ws.folder, text, facts, SAVED | DECOMPOSED | bullets) == []

    caplog.set_level("INFO")
    assert facts(saved(ws.folder, text.encode("cp1252"))) == []
    assert "2026-03-19.MD, line 3: this is not UTF-8" in caplog.text


def test_a_key_file_is_read_however_it_was_saved(tmp_path):
    from hippocampus.vault.key_files import Key, read_key

    key = Key.generate()
    variants = SAVED | COPIED | {"lower case": str.lower}

    assert read_key(saved(tmp_path, key.as_file())) == key
    assert misread(tmp_path, key.as_file().decode(), read_key, variants) == []


def wrapped(text, *, inside_words):
    options = {"break_long_words": inside_words, "break_on_hyphens": False}
    return "\n".join(textwrap.fill(line, 72, **options) for line in text.splitlines())


MAILED = {
    "with a greeting": lambda text: f'Hi "Cai" {{:\n\n{text}\n-- \nMarit :}}\n',
    "quoted": lambda text: "Marit wrote:\n" + textwrap.indent(text, "> > "),
    "wrapped": lambda text: wrapped(text, inside_words=False),
    "wrapped inside words": lambda text: wrapped(text, inside_words=True),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "curly quotes": lambda text: re.sub('"(.*?)"', r"“\1”", text),
    "other offset": at_offset(9),
}


def test_what_guardians_sign_survives_mail_and_powershell(tmp_path):
    from hippocampus.vault import keys, papers
    from hippocampus.vault.key_files import Key, read_paper
    from hippocampus.vault.record import Answer, Request

    key = Key.generate()
    reason = "Zoë lost her key on the ferry to Tromsø, and the spare was in the same bag as that"
    share = keys.encrypt(b"a share" * 9, key.card, armored=True).decode()
    request = Request("recovery", reason, NOW, key.card, "00ff")
    paper = papers.Paper(request, sealed={key.card: [share]})

    for sent, shape in (paper, papers.Paper), (papers.answer(paper, key, NOW, agrees=True), Answer):

        def signed_bytes(path, shape=shape):
            return msgspec.json.encode(read_paper(path, shape))

        assert signed_bytes(saved(tmp_path, pretty(sent))) == msgspec.json.encode(sent)
        assert misread(tmp_path, pretty(sent), signed_bytes, JSON | MAILED | DECOMPOSED) == []


def test_a_field_typed_in_another_case_is_still_ours(tmp_path):
    text = FILES["index"][0].replace('"status":', '"Pinned": true, "status":')

    [memory] = read_index(saved(tmp_path, text))

    assert (memory.pinned, memory.unknown) == (True, {})


def test_unknown_fields_of_a_source_survive_and_travel_but_are_not_shown_or_left_behind(ws):
    def source_in(path):
        return json.loads(path.read_bytes())["memories"][0]["sources"][0]

    ws.run("remember", "I keep bees")
    index = json.loads(ws.index.read_bytes())
    index["memories"][0]["sources"][0] |= {"checked": True, "remark": "ask Okafor"}
    ws.index.write_text(json.dumps(index))

    ws.run("remember", "I play the oboe")
    ws.run("export", exported := ws.folder / "all.json")

    assert source_in(ws.index) == source_in(exported) == index["memories"][0]["sources"][0]
    assert export_file.read(exported).memories[0].as_json()["sources"][0]["checked"]
    assert "Okafor" not in ws.run("recall", "bees", "--json").out
    ws.run("forget", "--match", "Okafor", "--yes")
    assert (ws.holding("Okafor"), source_in(ws.index)["checked"]) == ([], True)


def test_unknown_fields_of_a_lesson_survive(tmp_path):
    lesson = {"kind": "move", "why": "w", "when": "w", "intents": [], "reviewed": AT, "mine": 1}
    text = FILES["index"][0].replace('"status":', f'"lesson": {json.dumps(lesson)}, "status":')

    assert read_index(saved(tmp_path, text))[0].as_json()["lesson"] == lesson


def test_an_accent_or_a_space_typed_another_way_is_still_found_and_forgotten(ws):
    ws.run("remember", "I keep bees")
    typed = unicodedata.normalize("NFD", "keeps\u00a0goats in Málaga")
    ws.index.write_bytes(ws.index.read_bytes().replace(b"keeps bees", typed.encode()))

    assert "goats" in ws.json("recall", "Málaga")["results"][0]["content"]
    ws.run("forget", "--match", "keeps goats in Málaga", "--yes")
    assert ws.holding("goats") == []


def test_a_request_is_printed_in_ascii_and_an_answer_is_taken_from_a_mail(council):
    asked = council.ws.run("guardians", "request", "pause", "--reason", "Zoë is away")
    answer = council.answer(council.saved(asked), "sol")
    answer.write_bytes(SAVED["PowerShell"](MAILED["quoted"](answer.read_text())))

    assert asked.out.isascii()
    assert council.ws.json("guardians", "submit", answer)
