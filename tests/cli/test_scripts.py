"""The scripts of 3.9.0, run from an installed skill as its users' crons run them."""

import json
import os
import shutil
import subprocess

import pytest

from hippocampus.openclaw import skill
from tests.support.workspace import ROOT

pytestmark = pytest.mark.packaging

FACTS = ["I keep bees.", "I love herring.", "My sister is called Ines."]


@pytest.fixture
def script(ws):
    for step in skill.plan(ws.root):
        step.apply()

    def run(name, *args, code=0, **variables):
        env = {key: value for key, value in (os.environ | variables).items() if value is not None}
        argv = [skill.folder(ws.root) / "scripts" / name, *args]
        done = subprocess.run(argv, env=env, cwd="/", capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    return run


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_preprocess_writes_signals_up_to_its_limit(ws, script):
    ws.run("import", ws.write_chat(*FACTS))
    signals = ws.root / "memory/signals.jsonl"

    script("preprocess.sh", "--limit", "1")
    assert [row["text"] for row in rows(signals)] == FACTS[-1:]

    script("preprocess.sh", "--full")
    assert [row["text"] for row in rows(signals)] == FACTS
    assert {"id", "timestamp", "role", "text"} <= rows(signals)[0].keys()


@pytest.mark.shared
def test_preprocess_reads_the_agent_named_by_agent_id(ws, script, shared):
    shutil.copytree(shared / "host/state-2026.2.12/agents/main", ws.host / "agents/work")

    script("preprocess.sh")
    assert ws.holding("coffee") == []

    script("preprocess.sh", AGENT_ID="work")
    assert "signals.jsonl" in ws.holding("coffee")


def test_the_pipeline_stops_before_deciding_only_with_no_spawn(ws, script):
    ws.run("import", ws.write_chat("I love herring."))

    script("encode-pipeline.sh", "--no-spawn")
    assert "pending-memories.json" in ws.holding("herring")
    assert ws.contents() == []

    script("encode-pipeline.sh")
    assert "herring" in ws.contents()[0]


def test_summarize_pending_takes_its_batch_size_from_flag_or_variable(ws, script):
    ws.run("import", ws.write_chat(*FACTS))

    assert "3 of 3 waiting" in script("summarize-pending.sh")
    assert "2 of 3 waiting" in script("summarize-pending.sh", BATCH_SIZE="2")
    assert "1 of 3 waiting" in script("summarize-pending.sh", "--batch-size", "1", BATCH_SIZE="2")


def test_decay_reports_what_has_faded_and_rewrites_the_core_file(ws, script):
    ws.chat("I love herring.", days_ago=170)
    (ws.root / "HIPPOCAMPUS_CORE.md").unlink()

    assert "1 under 0.2: mem_001" in script("decay.sh")
    assert "herring" not in (ws.root / "HIPPOCAMPUS_CORE.md").read_text()


def test_recall_takes_top_and_min_score(ws, script):
    ws.chat("I love pickled herring.", "My brother sells herring in Bergen.")

    assert script("recall.sh", "herring").count("\n- ") >= 2
    assert script("recall.sh", "herring", "--top", "1").count("\n- ") == 1
    assert "herring" not in script("recall.sh", "herring", "--min-score", "1")


def test_threshold_decides_what_the_core_holds(ws, script):
    ws.chat("I love herring.", days_ago=40)

    assert "herring" not in script("load-core.sh")
    assert "herring" in script("load-core.sh", THRESHOLD="0.4")
    script("sync-core.sh", THRESHOLD="0.4")
    assert "HIPPOCAMPUS_CORE.md" in ws.holding("herring")
    script("sync-core.sh")
    assert "HIPPOCAMPUS_CORE.md" not in ws.holding("herring")


def test_log_event_keeps_numbers_as_numbers(ws, script):
    script("log-event.sh", "encoding", "new=3", "note=two words")

    event = rows(ws.root / "memory/brain-events.jsonl")[-1]
    assert event.pop("ts")
    assert event == {"type": "hippocampus", "event": "encoding", "new": 3, "note": "two words"}


def test_a_script_serves_its_own_workspace_unless_given_another(ws, script):
    ws.run("remember", "I keep bees")

    assert "bees" in script("hippocampus", "list", WORKSPACE=None)
    assert script("load-core.sh", WORKSPACE=str(ws.folder / "elsewhere"), code=2) == ""


def test_install_takes_the_flags_of_3_9_0(ws):
    ws.run("import", ws.write_chat(*FACTS))
    flags = ["install", "--yes", "--with-cron", "--no-share-core"]

    assert ws.json(*flags, "--signals", "1", "--decider", "rules")["encoded"]["waiting"] == 2
    assert ws.json(*flags, "--whole")["encoded"]["waiting"] == 0
    assert '"agentDir"' in ws.run(*flags, "--with-agent").out


def test_every_shipped_script_can_be_executed():
    scripts = [ROOT / "install.sh", *ROOT.glob("scripts/[!_]*")]

    assert [path.name for path in scripts if not os.access(path, os.X_OK)] == []
