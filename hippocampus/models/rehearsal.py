"""A program that finds out where litellm would send a prompt, and sends nothing.

No list of variables could be complete, so litellm is asked for a completion and stopped at the
request: once with no variables, and once with the owner's. That takes a process of its own.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass

import msgspec

from hippocampus.models import transport
from hippocampus.models.telemetry import SWITCHES
from hippocampus.models.transport import Address, Stopped

# Python itself needs these.
_BASICS = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "TMPDIR", "TEMP")
_NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")


@dataclass(frozen=True)
class Route:
    provider: str = ""
    # None if litellm does not get that far, as when it must sign in first.
    address: Address | None = None


@dataclass(frozen=True)
class Rehearsed:
    usual: Route
    actual: Route
    # The variables that make the difference.
    causes: list[str]


class _Offline(BaseException):
    """litellm wanted the network before it had a request to send."""


def rehearse(model: str) -> Rehearsed:
    """Find a call's route. This replaces the process's environment and blocks its network."""
    sys.addaudithook(_stay_offline)
    owners = dict(os.environ)
    basics = {name: owners[name] for name in _BASICS if name in owners}
    usual, actual = _route(model, basics), _route(model, owners)
    causes = sorted(owners.keys() - basics.keys()) if actual != usual else []
    for name in causes.copy():
        others = {other: owners[other] for other in causes if other != name}
        if _route(model, basics | others) == actual:
            causes.remove(name)
    return Rehearsed(usual, actual, causes)


def _route(model: str, variables: Mapping[str, str]) -> Route:
    os.environ.clear()
    os.environ.update({**variables, **SWITCHES})
    import litellm

    litellm.suppress_debug_info = True
    provider = ""
    try:
        with transport.checked(_stop):
            provider = litellm.get_llm_provider(model)[1]
            messages = [{"role": "user", "content": transport.PROMPT_MARK}]
            litellm.completion(model, messages, api_key="none", num_retries=0, max_retries=0)
    except Stopped as stopped:
        return Route(provider, stopped.address)
    except (_Offline, Exception):  # noqa: BLE001 - the real call reports it, and is checked too.
        return Route(provider)
    return Route(provider)


def _stop(address: Address) -> None:
    raise Stopped(address)


def _stay_offline(event: str, _: object) -> None:
    if event in _NETWORK_EVENTS:
        raise _Offline


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        found = rehearse(sys.argv[1])
    print(msgspec.json.encode(found).decode())
