"""The one place that loads onnxruntime."""

from functools import cache
from importlib.util import find_spec
from typing import Any

from hippocampus.models import telemetry

MISSING = (
    "onnxruntime is not installed (some machines have no build), so search matches words only."
)


def is_installed() -> bool:
    return find_spec("onnxruntime") is not None


@cache
def load() -> Any:
    """Import onnxruntime with its telemetry off.

    It reads the variable as it is imported. The call is for builds that do not read it, and for
    a program that imported it before us.
    """
    with telemetry.applied():
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    return onnxruntime
