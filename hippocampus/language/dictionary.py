"""Looks words up in LemmInflect's data files directly, since its own loader is slow."""

import gzip
import re
from bisect import bisect_left
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path


@lru_cache(maxsize=20_000)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """Return a word's lemmas by part of speech, as `lemminflect.getAllLemmas` does."""
    found, prefix = {}, f"{word.lower()},"
    for lines in _lists():
        position = bisect_left(lines, prefix)
        while position < len(lines) and lines[position].startswith(prefix):
            kind, _, forms = lines[position].removeprefix(prefix).partition(",")
            if forms:
                part = "AUX" if kind == "modal" else kind.upper()
                found[part] = tuple(_cased(form, like=word) for form in forms.split("/"))
            position += 1
    return found


def _cased(form: str, *, like: str) -> str:
    if like.isupper():
        return form.upper()
    return form.capitalize() if like[:1].isupper() else form.lower()


@cache
def _lists() -> tuple[list[str], ...]:
    """Return two sorted lists of `word,kind,lemma/lemma` lines; the second overrides the first."""
    package = find_spec("lemminflect")
    assert package and package.origin
    folder = Path(package.origin).with_name("resources")
    listed = gzip.decompress((folder / "lemma_lu.csv.gz").read_bytes()).decode()
    overrides = re.sub("(?m)^#.*", "", (folder / "lemma_overrides.csv").read_text("utf-8"))
    return sorted(listed.splitlines()), sorted(overrides.splitlines())
