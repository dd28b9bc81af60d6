"""Patterns that are compiled late still compile, and the ASCII short cuts change nothing."""

import gc
import pkgutil
from importlib import import_module

from hypothesis import given
from hypothesis import strategies as st

from hippocampus.language import entities, text
from hippocampus.language.patterns import Lazy


def test_every_lazy_pattern_compiles():
    for package in map(
        import_module, ("hippocampus.language", "hippocampus.capture.rules", "hippocampus.privacy")
    ):
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")

    gc.unfreeze()  # conftest.py hides from the collector what was imported before the tests.
    sources = [found.pattern for found in gc.get_objects() if type(found) is Lazy]
    gc.freeze()

    assert len(sources) > 50 and all(sources)


@given(st.text("abSs09_'-+# ,;(.\n", max_size=30))
def test_ascii_is_split_as_any_other_text_is(said):
    assert text.words(f"{said} 蜂") == [*text.words(said), "蜂"]
    assert entities.tokens(f"{said} 蜂")[:-1] == entities.tokens(said)
