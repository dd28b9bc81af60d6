"""Installs each system and the model under a cache folder. Nothing else here uses the network."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peers.systems import ENVIRONMENTS, interpreter

# spaCy's models are not on PyPI.
_SPACY_MODEL = "spacy-model-en_core_web_sm=3.8.0"


def missing_tool(name: str, cache: Path) -> str | None:
    needed = name == "mem0-spacy" and not _is_current(name, cache)
    return "micromamba" if needed and not shutil.which("micromamba") else None


def install(name: str, cache: Path) -> None:
    if _is_current(name, cache):
        return
    print(f"Installing {name} in {cache}", file=sys.stderr)
    folder, uv = cache / name, [sys.executable, "-m", "uv", "--quiet", "--no-config"]
    subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
    packages = ENVIRONMENTS[name]
    subprocess.run([*uv, "pip", "install", "--python", interpreter(folder), *packages], check=True)
    if name == "mem0-spacy":
        _add_spacy_model(next(folder.glob("lib/python*/site-packages")))
    (folder / "installed.txt").write_text(_recipe(name))


def fetch_model(cache: Path) -> None:
    """In a child, to keep this process small: see sandbox.Usage."""
    subprocess.run([sys.executable, "-m", "benchmarks.peers.model", cache / "model"], check=True)


def _add_spacy_model(site_packages: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "model")
        create = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "-c", "conda-forge"]
        subprocess.run([*create, "--prefix", prefix, _SPACY_MODEL], stdout=sys.stderr, check=True)
        for part in prefix.glob("en_core_web_sm*"):
            shutil.copytree(part, site_packages / part.name)


def _recipe(name: str) -> str:
    return "\n".join([sys.version, *ENVIRONMENTS[name]])


def _is_current(name: str, cache: Path) -> bool:
    stamp = cache / name / "installed.txt"
    return (
        interpreter(cache / name).exists() and stamp.exists() and stamp.read_text() == _recipe(name)
    )
