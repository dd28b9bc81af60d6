"""The package as others get it, in a new environment outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from tests.support.browser import served
from tests.support.fake_openclaw import FakeHost
from tests.support.real_host import output_of
from tests.support.workspace import RELEASE, ROOT, absent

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
    monkeypatch.delenv("PYTHONPATH", raising=False)

    sample = re.search(r" import '?([^'\n]+)", output_of([command, "install", "--yes"]))[1]
    output_of([command, "import", sample])
    output_of([command, "encode"])

    assert Path(sample).is_relative_to(command.parent.parent)
    assert "hazelnuts" in output_of([command, "load-core"])
    assert "hazelnuts" in output_of([command, "recall", "my allergy", "--deep"])
    assert "pip install" in ran(command, "install", "--yes", "--model", "openai/gpt").stderr

    with served([command]) as link, httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert "hazelnuts" in browser.get(link, timeout=60).text

    host = FakeHost(bare.host, bare.root, monkeypatch)
    output_of([command, "install", "--yes"])

    assert "hazelnuts" in output_of([bare.root / "skills/hippocampus/scripts/load-core.sh"])
    shipped = {path.name for path in (ROOT / "hippocampus/openclaw/plugin").glob("*.js*")}
    assert shipped < {path.name for path in (host.state / "hippocampus-plugin").iterdir()}


@pytest.fixture
def user(bare, monkeypatch):
    """A user with nothing installed but uv."""
    tools = bare.folder / "tools"
    tools.mkdir()
    (tools / "uv").symlink_to(UV)
    others = [folder for folder in os.get_exec_path() if Path(folder) != UV.parent]
    monkeypatch.setenv("PATH", os.pathsep.join([str(tools), *others]))
    monkeypatch.setenv("XDG_DATA_HOME", str(bare.folder / "data"))
    monkeypatch.setenv("XDG_BIN_HOME", str(bare.folder / "bin"))
    for name in ("PYTHONPATH", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(bare.folder)
    return SimpleNamespace(
        uv=tools / "uv",
        clone=bare.folder / "clone",
        command=bare.folder / "bin/hippocampus",
        environment=bare.folder / "data/hippocampus/venv",
    )


def skip_compiling(uv, *, platform=None):
    """Save most of an install's time. With a `platform`, wheels are judged as for that machine."""
    judged = f'[[ " $* " = *" --dry-run "* ]] && kept+=(--python-platform {platform})'
    uv.unlink()
    uv.write_text(
        "#!/usr/bin/env bash\n"
        'for word; do [ "$word" = --compile-bytecode ] || kept+=("$word"); done\n'
        f'{judged if platform else ""}\nexec {shlex.quote(str(UV))} "${{kept[@]}}"\n'
    )
    uv.chmod(0o755)


def ran(*argv):
    words = [str(word) for word in argv]
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.embeddings
def test_install_sh_makes_a_small_environment_that_outlives_the_clone(source, user):
    output_of(["git", "clone", source, user.clone])

    done = ran(user.clone / "install.sh", "--yes")

    assert done.returncode == 0, done.stderr
    assert f"export PATH={user.command.parent}:" in done.stderr
    assert f"{user.environment}/bin/hippocampus import" in done.stdout
    output_of([user.clone / "scripts/hippocampus", "remember", "I keep bees"])
    again = ran(sys.executable, user.clone / "install.py", "--env-only")
    assert again.stdout == f"{user.environment}/bin/hippocampus\n"
    assert "Installing" not in again.stderr

    shutil.rmtree(user.clone)

    assert "bees" in output_of([user.command, "recall", "my insects", "--deep"])
    files = [UV, *(path for path in user.environment.rglob("*") if path.is_file())]
    assert sum(path.lstat().st_blocks * 512 for path in files) < 400 * 10**6


@pytest.mark.parametrize("platform", ["x86_64-unknown-linux-musl", "x86_64-apple-darwin"])
def test_a_machine_with_no_onnxruntime_searches_by_words_and_is_told_so(source, user, platform):
    skip_compiling(user.uv, platform=platform)

    done = ran(sys.executable, source / "install.py", "--yes", "--standalone")

    assert done.returncode == 0, done.stderr
    assert "search matches words only" in done.stderr
    assert "no build for this machine: the vault" in done.stderr
    assert "network" not in done.stderr
    assert not list(user.environment.glob("lib/*/site-packages/onnx*"))
    output_of([user.command, "remember", "I keep bees"])
    assert "keeps bees" in output_of([user.command, "recall", "bees", "--deep"])


@pytest.mark.embeddings
def test_an_install_of_4_1_0_upgrades_in_place_and_then_updates_without_its_clone(
    source, user, bare, monkeypatch
):
    skip_compiling(user.uv)
    host = FakeHost(bare.host, bare.root, monkeypatch)
    origin, earlier = bare.folder / "origin", user.clone / ".venv/bin/hippocampus"
    output_of(["git", "init", "--bare", "--initial-branch=main", origin])
    output_of(["git", "-C", ROOT, "push", origin, f"{RELEASE}:refs/heads/main"])
    output_of(["git", "clone", origin, user.clone])
    model = ["--model", "openai/local", "--api-base", "http://127.0.0.1:9/v1"]
    output_of([sys.executable, user.clone / "install.py", "--yes", *model])
    output_of([earlier, "remember", "I keep bees"])
    assert output_of([earlier, "--version"]) == "4.1.0\n"

    def release(change):
        git = [
            "git",
            "-C",
            user.clone,
            "-c",
            "user.name=Test",
            "-c",
            "user.email=t@example.invalid",
        ]
        change(git)
        output_of([*git, "commit", "--no-gpg-sign", "--all", "-m", "Release"])
        output_of([*git, "push"])

    def todays_files(git):
        output_of([*git, "fetch", source])
        output_of([*git, "restore", "--source=FETCH_HEAD", "--staged", "--worktree", "."])

    release(todays_files)
    printed = output_of([sys.executable, user.clone / "install.py", "--yes"])

    assert "1 memory" in printed
    assert "bees" in output_of([earlier, "list"])  # MCP clients may name it.

    version = user.clone / "hippocampus/records/version.py"
    release(lambda git: version.write_text('__version__ = "99.0.0"\n'))
    shutil.rmtree(user.clone)

    assert len(host.jobs) == 2
    for job in host.jobs:
        output_of(job["payload"]["argv"])
    assert "bees" in output_of([bare.root / "skills/hippocampus/scripts/load-core.sh"])
    plugin = json.loads((host.state / "hippocampus-plugin/agents.json").read_text())
    assert "bees" in output_of([*plugin["agents"]["main"]["command"], "load-core"])

    output_of([user.command, "update"])

    assert output_of([user.command, "--version"]) == "99.0.0\n"
    assert "bees" in output_of([user.command, "list"])
    assert len(host.jobs) == 2
    assert (user.environment / "bin/litellm").exists()
