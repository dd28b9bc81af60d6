"""The shared cases on forgetting. docs/benchmarks.md says how to run the others on PostgreSQL."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.workspace import ROOT

pytestmark = [pytest.mark.postgres, pytest.mark.slow, pytest.mark.shared, pytest.mark.embeddings]


def test_the_cases_on_forgetting_pass(bare, shared, owner):
    wrapper = [str(ROOT / "tests/support/connected.sh"), owner.url(), sys.executable]
    runner = [sys.executable, shared / "tools/cases.py", shared / "cases/privacy.toml"]
    runner += ["--only", "forgetting"]

    done = subprocess.run(
        runner,
        env=os.environ | {"HIPPOCAMPUS": shlex.join(wrapper)},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    stores = "select count(*) from pg_tables where tablename = 'records' and tableowner = user"
    assert owner.sql(stores) == [(2,)]
