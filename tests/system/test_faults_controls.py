import pytest

from tests.support.fault_cases import CONTROLS, empty, store, survives  # noqa: F401


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTROLS)
def test_a_crash_or_a_full_disk_at_any_step_leaves_a_whole_store(store, name):  # noqa: F811
    survives(store, CONTROLS[name](store))
