"""The package as others get it, in a new environment outside the checkout."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.fake_openclaw import FakeHost
from tests.support.real_host import output_of
from tests.support.workspace import ROOT, absent

pytestmark = pytest.mark.packaging

UV = Path(sys.executable).parent / "uv"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    if not os.environ.get("HIPPOCAMPUS_TEST_PACKAGING"):
        absent("set HIPPOCAMPUS_TEST_PACKAGING=1 to build and install the package")
    copy = tmp_path_factory.mktemp("source")
    listed = output_of(["git", "-C", ROOT, "ls-files", "-z", "-co", "--exclude-standard"])
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        output_of([*git, *command])
    return copy


@pytest.fixture(params=["wheel", "git"])
def command(request, source, tmp_path):
    requirement = f"git+{source.as_uri()}"
    if request.param == "wheel":
        # By way of the sdist, so that a file missing from either is noticed.
        output_of([UV, "build", source, "--out-dir", tmp_path / "dist"])
        [requirement] = (tmp_path / "dist").glob("*.whl")
    environment = tmp_path / "environment"
    output_of([UV, "venv", "--python", sys.executable, environment])
    output_of([UV, "pip", "install", "--python", environment / "bin/python", requirement])
    return environment / "bin/hippocampus"


@pytest.mark.embeddings
def test_the_installed_package_runs_the_main_job(command, bare, monkeypatch):
    monkeypatch.chdir(bare.folder)

    sample = re.search(r" import '?([^'\n]+)", output_of([command, "install", "--yes"]))[1]
    output_of([command, "import", sample])
    output_of([command, "encode"])

    assert Path(sample).is_relative_to(command.parent.parent)
    assert "hazelnuts" in output_of([command, "load-core"])

    host = FakeHost(bare.host, bare.root, monkeypatch)
    output_of([command, "install", "--yes"])

    assert "hazelnuts" in output_of([bare.root / "skills/hippocampus/scripts/load-core.sh"])
    shipped = {path.name for path in (ROOT / "hippocampus/openclaw/plugin").iterdir()}
    assert shipped < {path.name for path in (host.state / "hippocampus-plugin").iterdir()}


@pytest.mark.embeddings
def test_install_sh_makes_its_own_environment_in_a_fresh_clone(source, bare, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(bare.folder / "data"))
    monkeypatch.setenv("XDG_BIN_HOME", str(bare.folder / "bin"))
    clone = bare.folder / "clone"
    output_of(["git", "clone", source, clone])

    printed = output_of([clone / "install.sh", "--yes"])

    assert "data/hippocampus/venv/bin/hippocampus import" in printed
    output_of([clone / "scripts/hippocampus", "remember", "I keep bees"])
    assert "bees" in output_of([clone / "scripts/load-core.sh"])
