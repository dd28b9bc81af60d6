import gc
import os
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
import typer.main
from hypothesis import settings

from hippocampus.cli import app
from hippocampus.models import destination, model_files
from hippocampus.records.settings import Settings
from hippocampus.storage.local import database
from tests.support import browser, rehearsals
from tests.support.clock import is_stopped, stopped_at
from tests.support.guarded import Guarded
from tests.support.template import Template
from tests.support.workspace import MODELS, ROOT, Workspace, absent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # As in the command's own entry point, which `Workspace.run` goes round.
    gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def parsers_built_once():
    """Building a command's parser costs as much as a small command's work."""
    build = cache(app.build)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app, "build", lambda names=app.COMMANDS: build(tuple(names)))
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        yield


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
    with pytest.MonkeyPatch.context() as patch:
        _load_models_once(patch)
        yield MODELS


def _load_models_once(patch):
    """Share the loaded models between commands. A test's own copy of a model is loaded afresh."""
    from hippocampus.models import runtime, tokenizing

    for module, name in ((runtime.load(), "InferenceSession"), (tokenizing, "Tokens")):
        patch.setattr(module, name, _once_for_each_model(getattr(module, name)))


def _once_for_each_model(load):
    loaded = {}

    def shared_load(path, *args, **options):
        if not Path(path).is_relative_to(MODELS):
            return load(path, *args, **options)
        if path not in loaded:
            loaded[path] = load(path, *args, **options)
        return loaded[path]

    return shared_load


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
    monkeypatch.setattr(database, "SYNCHRONOUS", "off")
    space.select(monkeypatch)
    for name in ("AGENT_ID", "OPENCLAW_CONFIG_PATH", "THRESHOLD", "BATCH_SIZE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("OPENCLAW_PROFILE", "OPENCLAW_WORKSPACE_DIR"):
        monkeypatch.delenv(name, raising=False)
    # A developer's own OpenClaw must never be found.
    folders = os.environ["PATH"].split(os.pathsep)
    kept = [folder for folder in folders if not Path(folder, "openclaw").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    return space


@pytest.fixture(scope="module")
def templates():
    return {}


@pytest.fixture
def ws(bare, request, templates, tmp_path_factory):
    """A workspace with a new standalone store."""
    if is_stopped() or any(bare.folder.iterdir()):  # Either changes what `install` writes.
        bare.install()
        return bare
    has_models = bool(request.node.get_closest_marker("embeddings"))
    if has_models not in templates or not templates[has_models].is_fresh():
        templates[has_models] = Template(tmp_path_factory.mktemp("template"))
    templates[has_models].copy_to(bare.root)
    return bare


@pytest.fixture(scope="session")
def rehearser():
    with rehearsals.rehearser() as rehearsed:
        yield rehearsed


@pytest.fixture
def forked_rehearsals(rehearser, monkeypatch):
    """Find where litellm would send text without waiting for it to be imported each time."""
    monkeypatch.setattr(destination, "_rehearsed", rehearser)


@pytest.fixture(scope="module")
def chromium():
    with browser.launched() as launched:
        yield launched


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


@pytest.fixture(scope="session")
def cluster():
    programs = os.environ.get("HIPPOCAMPUS_TEST_POSTGRES", "")
    if not programs or not Path(programs, "bin", "postgres").exists():
        absent("HIPPOCAMPUS_TEST_POSTGRES names no folder with PostgreSQL and pgvector")
    from tests.support.postgres import Cluster

    # No test cuts the power.
    started = Cluster(programs, fsync="off")
    yield started
    started.remove()


@pytest.fixture
def owner(cluster):
    """An ordinary role on the server, with no store yet."""
    made = cluster.new_owner()
    yield made
    made.hang_up()
