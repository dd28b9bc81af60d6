"""The shared behaviour cases and labelled conversations, through the installed command."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support.workspace import COMMAND

pytestmark = [pytest.mark.slow, pytest.mark.shared, pytest.mark.embeddings]


def tool(*args):
    env = os.environ | {"HIPPOCAMPUS": shlex.join(COMMAND)}
    done = subprocess.run([sys.executable, *args], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()[-1]


def test_the_cases_on_privacy_and_erasure_pass(bare, shared):
    """`benchmarks/quality.sh` runs the others too, which takes minutes."""
    cases = [shared / "cases/privacy.toml", shared / "reports/erasure.toml"]
    passed, _, total, *_ = tool(shared / "tools/cases.py", *cases).split()
    assert passed == total


def test_recall_keeps_its_standard(bare, shared):
    scores = json.loads(tool(shared / "tools/judge.py", "recall", shared / "data/locomo"))
    assert scores["locomo"] >= 0.82
