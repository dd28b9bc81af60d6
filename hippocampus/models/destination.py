"""Finds the server that litellm would send text to, which is what the owner consents to."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

import msgspec

from hippocampus.models.rehearsal import Rehearsed
from hippocampus.models.transport import Address
from hippocampus.records import shell
from hippocampus.records.errors import HippocampusError
from hippocampus.records.settings import Settings

_REHEARSAL_SECONDS = 120
_OPENAI = Address("api.openai.com", 443)


@dataclass(frozen=True)
class Destination:
    # As the consent record names it.
    provider: str
    # None if it is known only once litellm has signed in to the provider.
    address: Address | None
    # The variables that send the text elsewhere than to the provider's own server.
    redirected_by: tuple[str, ...] = ()


def find(settings: Settings) -> Destination:
    """Work out the destination without contacting anything."""
    name = settings.model.partition("/")[0]
    if settings.api_base:
        base = urlsplit(
            settings.api_base if "//" in settings.api_base else f"//{settings.api_base}"
        )
        # On one machine, one port may be a local model and the next a proxy to anywhere.
        port = re.search(r":\d+$", base.netloc)
        provider = f"{name} at {base.hostname or settings.api_base}{port[0] if port else ''}"
        return Destination(provider, Address.of(settings.api_base))
    found = _rehearsed(settings.model, frozenset(os.environ.items()))
    address = found.actual.address or found.usual.address
    if _is_redirected(found):
        return Destination(f"{name} at {address}", address, tuple(found.causes))
    # Given no server, `lm_studio`, `hosted_vllm` and some others fall back on OpenAI's.
    asked_for = name if "/" in settings.model else found.usual.provider
    if address == _OPENAI and "openai" not in asked_for:
        return Destination(f"{name} at {address}", address)
    return Destination(name, address)


def variables_naming(address: Address) -> list[str]:
    """Return the environment variables whose value is an address on that server."""
    named = {name: Address.of(value) for name, value in os.environ.items()}
    return sorted(name for name, other in named.items() if other and other.host == address.host)


def _is_redirected(found: Rehearsed) -> bool:
    """Say whether variables send the text to another party, not just to another region."""
    usual, actual = found.usual.address, found.actual.address
    if not actual or actual == usual:
        return False
    if found.actual.provider != found.usual.provider:
        return True
    if set(found.causes) & set(variables_naming(actual)):
        return True
    return usual is not None and _domain_and_port(usual) != _domain_and_port(actual)


def _domain_and_port(address: Address) -> tuple[list[str], int]:
    return address.host.split(".")[-2:], address.port


@lru_cache(maxsize=8)
def _rehearsed(model: str, variables: frozenset[tuple[str, str]]) -> Rehearsed:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "hippocampus.models.rehearsal", model],
            env=dict(variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_REHEARSAL_SECONDS,
            check=True,
            creationflags=shell.NO_WINDOW,
        )
        return msgspec.json.decode(done.stdout, type=Rehearsed)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise HippocampusError(
            f"Could not find out where litellm would send text for {model} "
            f"({type(error).__name__}), so nothing was sent. Name the server with "
            "`hippocampus config api_base URL`, or run `hippocampus encode --no-llm`."
        ) from error
