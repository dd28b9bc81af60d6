"""The peer benchmark's own scoring and checks. No peer is installed: a toy stands in for one."""

import sys
from pathlib import Path

import pytest

from benchmarks.peers import __main__ as command
from benchmarks.peers import deletion, enlarging, report
from benchmarks.peers.adapters.protocol import spoken
from benchmarks.peers.sandbox import Sandbox, TrialError, Usage
from benchmarks.peers.scoring import Record, percentile, recall
from benchmarks.peers.systems import ENVIRONMENTS, OURS, System

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs os.wait4")

TOY = """
import json, os, sys
from pathlib import Path
from benchmarks.peers.adapters.protocol import Adapter, main

FLAW, STORE = os.environ["FLAW"], Path("store.json")
CODE = "utf-32" if FLAW == "unreadable" else "utf-8"

class Toy(Adapter):
    def create(self):
        Path("environment.json").write_text(json.dumps(dict(os.environ)))
    def ingest(self, messages):
        STORE.write_text(json.dumps({m["id"]: m["text"] for m in messages}), CODE)
    def search(self, question):
        print("a library's chatter")
        if FLAW == "crashes":
            sys.exit("out of order")
        texts, words = json.loads(STORE.read_bytes()), set(question.split())
        ranked = sorted(texts, key=lambda id: -len(words & set(texts[id].split())))
        return [] if FLAW == "blind" else ranked[:10]
    def delete(self, ids):
        texts = json.loads(STORE.read_bytes())
        if FLAW == "history":
            (Path.home() / "history.log").write_text(texts[ids[0]] + texts[ids[1]])
        gone = {"idle": [], "wipes": texts}.get(FLAW, ids)
        STORE.write_text(json.dumps({id: texts[id] for id in texts if id not in gone}))

main(Toy)
"""
MESSAGES = [{"id": f"m{n}", "role": "user", "text": f"word{n} filler"} for n in range(50)]


class Toy(System):
    def program(self, cache):
        return [sys.executable, "-c", TOY]


def toy(flaw=""):
    return Toy(f"toy{flaw}", "Toy", "peer", settings={"FLAW": flaw})


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def record(name, role, *, cold, warm, ingest, score):
    return Record(
        System(name, name, role),
        turns=100,
        ingests=[Usage(ingest, ingest * 2, 90)],
        colds=[Usage(cold, cold, 50)],
        warm_seconds=[warm],
        warm_cpu_seconds=warm,
        warm_megabytes=70,
        recalls=[score],
    )


def test_recall_counts_the_first_ten_distinct_messages():
    cited = ["a"] * 5 + list("bcdefghijk")
    assert recall(cited, ["j", "k"]) == 0.5
    assert recall([], ["a"]) == 0


def test_a_percentile_is_a_value_that_was_seen():
    assert percentile(range(100, 0, -1), 95) == 95
    assert percentile([1, 2, 30], 95) == 30


def test_each_aim_is_set_against_the_peer_that_is_best_at_it_and_never_a_reference():
    table = report.aims(
        [
            record("us", "ours", cold=0.5, warm=0.01, ingest=1, score=0.7),
            record("A", "peer", cold=3, warm=0.09, ingest=3.99, score=0.5),
            record("B", "peer", cold=9, warm=0.02, ingest=8, score=0.7),
            record("BM25", "reference", cold=0.1, warm=0.001, ingest=0.1, score=0.9),
            record("model", "limit", cold=0.25, warm=0.004, ingest=0.5, score=0),
        ]
    )
    assert table.splitlines()[2:] == [
        "| Cold recall 6× as fast | A | 6.0× (6.0×) | 12.0× (12.0×) | met |",
        "| Warm recall 3× as fast | B | 2.0× (2.0×) | 5.0× (5.0×) | missed |",
        "| Ingest 4× as fast | A | 3.9× (3.9×) | 7.9× (7.9×) | missed |",
        "| Higher recall@10 | B | 0.700 against 0.700 | | missed |",
    ]


def test_the_tables_give_rates_and_name_the_files_with_traces():
    one = record("A", "peer", cold=1.5, warm=0.02, ingest=4, score=0.5)
    one.warm_cpu_seconds, one.traces = None, [["x/a.db", "b.log"], [], ["x/a.db"]]
    assert report.speed([one]).endswith(
        "| A | 1,500 (1,500) | 20.0 (n/a) | 20.0 | 25 (12) | 70 | 90 |"
    )
    assert report.quality([one]).endswith("| A | 0.500 | 2 of 3 | `a.db`, `b.log` |")
    assert report.aims([one]) == ""


def test_the_docs_hold_the_tables_that_the_command_prints():
    docs = Path(__file__).parents[2] / "docs"
    page = "".join(
        (docs / name).read_text("utf-8") for name in ("benchmarks.md", "internals/architecture.md")
    )
    both = [record("x", role, cold=1, warm=1, ingest=1, score=1) for role in ("ours", "peer")]
    for table in (report.quality, report.speed, report.aims):
        assert table(both).splitlines()[0].split("|", 2)[2] in page
    for package in {package for packages in ENVIRONMENTS.values() for package in packages}:
        assert package.split("==")[1] in page, package


def test_the_scan_sees_other_cases_utf16_word_indexes_and_file_names(tmp_path):
    (tmp_path / ".hidden").mkdir()
    (tmp_path / ".hidden/a").write_bytes(b"\0\xffBROVNAXQUILK\0")
    (tmp_path / "b").write_bytes("Drimzulfvoth".encode("utf-16"))
    (tmp_path / "c").write_bytes(b"festival\x03\x09quorblimp")
    (tmp_path / "glunthrazvik.md").touch()
    (tmp_path / "dangling").symlink_to("nowhere")
    found = deletion.holders(tmp_path, list(deletion.PLANTED)[:5])
    assert found == [[".hidden/a"], ["b"], ["c"], ["glunthrazvik.md"], []]


@pytest.mark.parametrize(("flaw", "left"), [("", 0), ("history", 2)])
def test_the_deletion_trial_counts_what_is_left(tmp_path, cache, flaw, left):
    traces = deletion.run(Sandbox(toy(flaw), cache, tmp_path), MESSAGES)
    assert traces == [["history.log"]] * left + [[]] * (10 - left)


@pytest.mark.parametrize(
    ("flaw", "complaint"),
    [
        ("blind", "did not find every planted"),
        ("unreadable", "would prove nothing"),
        ("idle", "still finds a deleted"),
        ("wipes", "lost a message"),
        ("crashes", "(?s)gave no answer.*out of order"),
    ],
)
def test_a_deletion_trial_that_proves_nothing_fails(tmp_path, cache, flaw, complaint):
    with pytest.raises(TrialError, match=complaint):
        deletion.run(Sandbox(toy(flaw), cache, tmp_path), MESSAGES)


def test_a_system_gets_neither_the_users_keys_nor_their_home(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    sandbox = Sandbox(toy(), cache, tmp_path)
    sandbox.create()
    seen = (sandbox.home / "environment.json").read_text()
    assert "made-up" not in seen
    assert f'"HOME": "{sandbox.home}"' in seen
    assert '"MEM0_TELEMETRY": "False"' in seen


def test_every_system_is_scored_on_every_question(cache):
    hit, miss = {"text": "word40\n?", "evidence": ["m40"]}, {"text": "word1", "evidence": ["m49"]}
    chat = {"messages": MESSAGES, "questions": [hit] * 27 + [miss] * 3}
    seeing, blind = command.measure([toy(), toy("blind")], [chat], cache, with_deletion=False)
    assert (seeing.recall, blind.recall) == (0.9, 0)
    assert (seeing.turns, len(seeing.warm_seconds), len(seeing.colds)) == (50, 30, 5)


def test_a_larger_store_keeps_the_evidence_and_repeats_no_id_and_no_turn():
    chat = {"messages": [m | {"session": "1", "speaker": "Ann"} for m in MESSAGES], "questions": []}

    messages = enlarging.enlarged(chat, [chat], 10)["messages"]

    assert messages[:50] == chat["messages"]
    assert len({m["id"] for m in messages}) == len(set(map(spoken, messages))) == 500


def test_our_answers_cite_their_sources_in_order():
    results = [{"sources": [{"message": "b"}, {"message": "a"}]}, {"sources": [{"message": "c"}]}]
    assert OURS.cited({"results": results}) == ["b", "a", "c"]


def test_a_folder_without_conversations_is_refused_before_anything_is_installed(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main([str(tmp_path), "--cache", str(tmp_path / "cache")])
    assert "has no *.json.gz" in capsys.readouterr().err
    assert not (tmp_path / "cache").exists()
