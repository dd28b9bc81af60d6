"""Turns off the model libraries' telemetry and downloads, which only variables can do."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SWITCHES = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "false",
    # Otherwise litellm fetches prices, headers, exchange rates and tokenizers.
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    # Otherwise it loads a `.env` file.
    "LITELLM_MODE": "PRODUCTION",
    # Its native client would pass by the check on where a request goes.
    "LITELLM_RUST": "false",
}
# litellm points this at its own tokenizers, once. Without it they would be downloaded.
_SET_BY_LITELLM = "TIKTOKEN_CACHE_DIR"


class _Switches:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks = 0
        self._values = dict(SWITCHES)
        self._before: dict[str, str | None] = {}

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Set the switches for a block that loads or calls one of the libraries.

        The variables are put back when the last such block ends, in whichever thread.
        """
        with self._lock:
            if not self._blocks:
                self._before = {n: os.environ.get(n) for n in (*SWITCHES, _SET_BY_LITELLM)}
                os.environ.update(self._values)
            self._blocks += 1
        try:
            yield
        finally:
            with self._lock:
                self._blocks -= 1
                if not self._blocks:
                    self._restore()

    def _restore(self) -> None:
        if (folder := os.environ.get(_SET_BY_LITELLM)) and folder != self._before[_SET_BY_LITELLM]:
            self._values[_SET_BY_LITELLM] = folder
        for name, value in self._before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


applied = _Switches().applied
