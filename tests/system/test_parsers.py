"""Every parser that we wrote gives a value or one of our own errors, whatever it is given.

`PARSERS` names them, and the last test fails when a module that parses is missing from it.
"""

import io
import json
import re
import tarfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from hippocampus.capture.extractors import checks, reply
from hippocampus.capture.extractors.meaning import MeaningCheck
from hippocampus.capture.rules import clauses
from hippocampus.language import dates, questions, requests, speech, text, timestamps
from hippocampus.openclaw import agents
from hippocampus.openclaw.transcripts import envelope, events, jsonl
from hippocampus.privacy import client_grants, consent, secrets, signed_events
from hippocampus.records import proposals
from hippocampus.records.errors import HippocampusError
from hippocampus.records.index import Index
from hippocampus.search import query
from hippocampus.storage import (
    audit,
    config,
    day_files,
    index_file,
    lenient_json,
    parsing,
    tombstones,
)
from hippocampus.storage.postgres import address
from hippocampus.storage.state import State
from hippocampus.transfer.formats import documents, formats
from hippocampus.transfer.formats.background import Background
from hippocampus.vault import archive, attesting, key_files, keys, papers, policy_changes
from hippocampus.vault.record import Request
from hippocampus.views.dashboard import siblings
from tests.support import histories, stub_model, transcripts
from tests.support.windows import window_of
from tests.support.workspace import ROOT
from tests.system.test_real_files import AGREED, FILES, NOW, TODAY, a_memory, pretty

few = settings(
    max_examples=15, suppress_health_check=list(HealthCheck), phases=[Phase.generate, Phase.shrink]
)
PIECES = [
    *'"\\/*{}[]<>,:;.-+=#|` \n\r\t\0\ufeffİſ²٣茶🐝',
    *"0 31 1e999 2026-02-30 12:61 +99:99 may last Frİday yesterday ago in week I my not is".split(),
    *(
        "password",
        "forget",
        "remember this",
        "<hippocampus>",
        "```json\n",
        '"decisions":[',
        "\\ud83d",
    ),
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)
# What a field is most likely to be mistaken for.
ODD = [None, True, -1, 1e300, 10**30, "", "x", "\ud83d", "0001-01-01T00:00:00+23:00", [], [[]], {}]
VALUES = st.recursive(
    st.sampled_from(ODD[:4]) | st.integers(-(2**63), 2**63) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


def trails(value, trail=()):
    yield trail
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from trails(value[step], (*trail, step))


def replaced(value, trail, new):
    if not trail:
        return new
    copy = value.copy()
    copy[trail[0]] = replaced(value[trail[0]], trail[1:], new)
    return copy


def of_text(parse):
    return "", lambda path: parse(path.read_bytes().decode(errors="replace"))


def of_bytes(parse, sample):
    return sample, lambda path: parse(path.read_bytes())


def history(sample):
    def parse(path):
        document = documents.of_file(path)
        if name := formats.recognise(document, chosen=True):
            found = formats.read(document, name, Background(NOW))
            return [one if hasattr(one, "text") else list(one) for one in found]
        return None

    return sample if isinstance(sample, str) else json.dumps(sample), parse


def index_rewritten(path):
    index = index_file.parse(path.read_bytes(), path, TODAY)
    return index_file.dump(index, TODAY, NOW)


def consent_applied(path):
    agreed = FILES["consent"][1](path)
    return (
        agreed.policy,
        agreed.allowed_at("capture", NOW),
        agreed.excludes("writing", ["irc"], NOW),
    )


def offer(data):
    event = signed_events.parse(data)
    return signed_events.offer_in(signed_events.Signed(event, "", "", ""), "e1")


def judged(answer):
    window = window_of("I keep bees.", memories=[a_memory()])
    return checks.judge(reply.parse(answer), window, MeaningCheck(None, lambda: None))


def host_transcript(path):
    reading = events.Conversation("s"), None, events.Interpreter([]), print
    return list(jsonl.read(path, *reading))


def a_time(typed):
    with suppress(ValueError):  # Its callers add the file and the line.
        return timestamps.day_of(timestamps.parse_moment(typed))


def a_tar():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("memory/index.json"))
    return packed.getvalue()[:512].decode()


UNSEALED = SimpleNamespace(decrypt=lambda data, name: data)
TODAYS_REPLY = stub_model.answer(
    stub_model.fact("User keeps bees", "I keep bees", id="f1", date="2025-03-10", cues=["honey"]),
    diary=[stub_model.line("done", "Talked of bees", 1)],
    labels=[{"memory": "m1", "topic": "bees", "cues": ["honey"]}],
)
DECISION = {"signal": 1, "action": "create", "quote": "I keep bees", "fact": "User keeps bees"}
SIBLING = {"dimensions": {"valence": 0.5}, "recentEmotions": [{"label": "joy", "trigger": "tea"}]}

# Each module that parses: a good input to damage, and a call that reads a file with it.
PARSERS = {
    "vault.policy_changes": of_text(lambda typed: policy_changes.parse("retention_days", typed)),
    "vault.key_files": (
        pretty(papers.Paper(Request("recovery", "why", NOW, "card", "00"))),
        lambda path: papers.describe(key_files.read_paper(path, papers.Paper)),
    ),
    "language.dates": of_text(
        lambda typed: (dates.resolve(typed, TODAY, "future"), dates.next_due(typed, TODAY))
    ),
    "language.questions": of_text(lambda typed: questions.parse(f"what {typed}")),
    "language.timestamps": of_text(a_time),
    "storage.postgres.address": of_text(
        lambda typed: address.parse(f"postgresql://ann@localhost/{typed}", typed[:9])
    ),
    "records.proposals": of_text(proposals.confidence_of),
    "language.requests": of_text(
        lambda typed: (requests.to_forget(typed), requests.to_seal(typed))
    ),
    "language.speech": of_text(speech.own_sentences),
    "language.text": of_text(lambda typed: (text.sentences(typed), text.words(typed))),
    "capture.extractors.reply": (TODAYS_REPLY, of_text(judged)[1]),
    "capture.extractors.released_reply": (
        json.dumps({"decisions": [DECISION]}),
        of_text(judged)[1],
    ),
    "capture.rules.clauses": of_text(clauses.parse),
    "privacy.client_grants": of_text(client_grants.client_name),
    "privacy.consent": (pretty(AGREED), consent_applied),
    "privacy.secrets": of_text(secrets.redact),
    "privacy.signed_events": of_bytes(offer, FILES["signed event"][0]),
    "openclaw.config": FILES["host config"][:2],
    "openclaw.agents": of_text(agents.agent_id),
    "search.query": of_text(lambda typed: query.parse(typed, TODAY, ["Zoë"])),
    "transfer.formats.chat_file": FILES["chat array"][:2],
    "openclaw.transcripts.envelope": (transcripts.envelope("I row"), of_text(envelope.unwrap)[1]),
    "transfer.formats.chatgpt": history([histories.chatgpt("talk", "I row")]),
    "transfer.formats.claude": history([histories.claude(histories.claude_message(0, "I row"))]),
    "transfer.formats.claude_code": history(histories.code_line(0, "I row")),
    "transfer.formats.codex": history(histories.codex(histories.codex_item("I row"))),
    "transfer.formats.formats": history(FILES["chat lines"][0]),
    "transfer.formats.markdown": FILES["MEMORY.md"][:2],
    "sources.history.mem0": history([histories.mem0("Rows")]),
    "openclaw.transcripts.jsonl": (
        json.dumps(transcripts.event("user", "I row", at=NOW)),
        host_transcript,
    ),
    "capture.legacy_pending": FILES["3.9.0 pending"][:2],
    "storage.audit": of_bytes(lambda data: list(audit.entries(data)), '{"n": 1, "hash": "0"}'),
    "storage.config": FILES["config"][:2],
    "storage.export_file": FILES["export"][:2],
    "storage.index_file": (FILES["index"][0], index_rewritten),
    "storage.day_files": of_bytes(
        day_files.read_turns, json.dumps(json.loads(FILES["export"][0])["journal"][0])
    ),
    "storage.notes": FILES["sealed note"][:2],
    "storage.own_notes": FILES["own note"][:2],
    "storage.parsing": of_bytes(
        lambda data: parsing.parse_record(data, "", State), '{"withdrawals": 1}'
    ),
    "storage.tombstones": of_bytes(lambda data: list(tombstones.parse(data)), '{"key": "a1"}'),
    "vault.archive": of_bytes(lambda data: list(archive.unpack(data, UNSEALED, "")), a_tar()),
    "vault.attesting": of_bytes(
        lambda data: attesting.parse(data, "").statement.summary(),
        pretty(attesting.Attestation(attesting.Digest(NOW, 1, "0", False, "0"), "c", "s")),
    ),
    "vault.keys": of_bytes(lambda data: keys.Key.parse(data, ""), "AGE-SECRET-KEY-1" + "Q" * 58),
    "views.dashboard.identity": FILES["IDENTITY.md"][:2],
    "views.dashboard.siblings": of_bytes(
        lambda data: siblings.panel(None, data, AGREED), json.dumps(SIBLING)
    ),
}
# These are only ever reached through one of the above.
WITHIN = {
    "capture.extractors.checks": "capture.extractors.reply",
    "openclaw.sender_ids": "openclaw.config",
    "openclaw.transcripts.events": "openclaw.transcripts.jsonl",
    "transfer.formats.streaming": "transfer.formats.formats",
    "storage.lenient_json": "privacy.consent",
    "storage.index_repair": "storage.index_file",
}


@cache
def scratch():
    return TemporaryDirectory()


def survives(name, data):
    path = Path(scratch().name, "input")
    path.write_bytes(data)
    with suppress(HippocampusError):
        PARSERS[name][1](path)


@pytest.mark.parametrize("name", PARSERS)
@few
@given(start=st.floats(0, 1), length=st.integers(0, 9), put=TEXT.map(str.encode) | st.binary())
def test_damaged_input_gives_a_value_or_our_own_error(name, start, length, put):
    sample = PARSERS[name][0].encode()
    at = int(start * len(sample))
    survives(name, sample[:at] + put + sample[at + length :])


def json_samples():
    for name, (sample, _) in PARSERS.items():
        with suppress(ValueError):
            yield pytest.param(name, json.loads(sample), id=name)


@pytest.mark.parametrize(("name", "sample"), list(json_samples()))
def test_so_does_any_field_of_the_wrong_kind(tmp_path, name, sample):
    (tmp_path / "good").write_text(json.dumps(sample) + "\n", "utf-8")
    assert PARSERS[name][1](tmp_path / "good")  # Or the damage would never be reached.

    for trail in trails(sample):
        for odd in ODD:
            survives(name, json.dumps(replaced(sample, trail, odd)).encode() + b"\n")


@few
@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]), st.data())
def test_json_comes_back_and_each_value_is_found_on_its_line(value, encoding, data):
    trail = data.draw(st.sampled_from(list(trails([value]))))
    written = "/* mine */" + json.dumps(replaced([value], trail, 12345), indent=1)

    assert parsing.parse_json(f"//\n{json.dumps([value])},".encode(encoding), "") == [value]
    assert written.split("\n")[parsing.line_at(written, trail) - 1].rstrip(",").endswith("12345")


@few
@given(st.builds(consent.Gap, st.datetimes(timezones=st.just(UTC))), TEXT, st.integers(1, 36_500))
def test_consent_comes_back_as_it_was_written(gap, place, days):
    gap.start = max(min(gap.start, NOW), datetime(1970, 1, 1, tzinfo=UTC))
    exclusions = [consent.Exclusion(place, "reading", gap)]
    agreed = consent.Consent(retention=consent.Retention(days), exclusions=exclusions)

    assert lenient_json.parse(pretty(agreed), "", consent.Consent) == agreed


@few
@given(TEXT.map(text.clean).filter(bool), st.dictionaries(st.sampled_from(["x", "y"]), VALUES))
def test_a_memory_comes_back_from_the_index(content, unknown):
    memory = a_memory()
    memory.content, memory.unknown = content, unknown
    written = index_file.dump(Index([memory]), TODAY, NOW)

    assert index_file.parse(written, Path(), TODAY).memories == [memory]


@few
@given(TEXT.map(text.clean).map(text.one_line))
def test_a_setting_comes_back_from_the_config(model):
    path = Path(scratch().name, "config.toml")
    path.write_bytes(b"# mine\n")
    path.write_bytes(config.updated(path, {"model": model}))

    assert config.read(path).model == model


@few
@given(TEXT)
def test_cleaning_twice_changes_nothing_more(typed):
    assert text.clean(text.clean(typed)) == text.clean(typed)


def test_every_module_that_parses_is_listed():
    package, parsing_modules = ROOT / "hippocampus", set()
    for path in package.rglob("*.py"):
        if re.search(r"def parse(?:_\w+)?\(", path.read_text("utf-8")):
            parsing_modules.add(".".join(path.relative_to(package).with_suffix("").parts))

    assert "storage.parsing" in parsing_modules
    assert parsing_modules - {*PARSERS, *WITHIN} == set()
