import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import settings

from hippocampus.models import model_files
from hippocampus.records.settings import Settings
from tests.support.clock import stopped_at
from tests.support.guarded import Guarded
from tests.support.workspace import MODELS, ROOT, Workspace, absent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def within_one_day():
    """Ages count in UTC days, so a test that ran across midnight would see everything age."""
    if (left := -time.time() % 86_400) < 60:
        time.sleep(left)


@pytest.fixture(scope="session")
def models():
    try:
        settings = Settings()
        for name in (
            settings.embedding_model,
            settings.rerank_model,
            settings.entailment_model,
            settings.multilingual_model,
        ):
            model_files.fetch(name, MODELS)
    except model_files.FetchError as error:
        absent(str(error))
    return MODELS


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("HIPPOCAMPUS_SHARED", ROOT.parent / "shared"))
    if not (folder / "tools").is_dir():
        absent(f"the shared material is not at {folder}")
    return folder


@pytest.fixture
def bare(request, tmp_path, monkeypatch):
    """A workspace with nothing installed. Only tests marked `embeddings` get the models."""
    space = Workspace(tmp_path)
    if request.node.get_closest_marker("embeddings"):
        monkeypatch.setenv("HIPPOCAMPUS_MODELS", str(request.getfixturevalue("models")))
    else:
        monkeypatch.setenv("HIPPOCAMPUS_MODELS", str(tmp_path / "no-models"))
        monkeypatch.setattr(model_files, "fetch", lambda name, root: None)
    # No test cuts the power, so a sync would only wait.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setenv("HIPPOCAMPUS_KEYS", str(tmp_path / "keys"))
    monkeypatch.setenv("WORKSPACE", str(space.root))
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(space.host))
    for name in ("AGENT_ID", "OPENCLAW_CONFIG_PATH", "THRESHOLD", "BATCH_SIZE"):
        monkeypatch.delenv(name, raising=False)
    # A developer's own OpenClaw must never be found.
    folders = os.environ["PATH"].split(os.pathsep)
    kept = [folder for folder in folders if not Path(folder, "openclaw").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    return space


@pytest.fixture
def ws(bare):
    bare.run("install", "--yes", "--standalone")
    return bare


@pytest.fixture
def vault(ws):
    with stopped_at(datetime.now(UTC) + timedelta(seconds=5)) as clock:
        ws.chat("I am allergic to quince.", "> Noted.", speaker="Marit")
        guarded = Guarded(ws, clock)
        guarded.as_owner("vault", "setup")
        yield guarded


@pytest.fixture
def council(vault):
    vault.convene()
    return vault
