"""An event's signature: the hex HMAC-SHA256 of its canonical JSON, under the sender's key."""

import hmac
import json
from collections.abc import Iterator, Mapping
from typing import Any

FIELDS = ("signature", "hermes_signature")


class Spelled(float):
    """A number that remembers how the file wrote it."""

    spelling: str

    def __new__(cls, spelling: str) -> "Spelled":
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


def sign(event: Mapping[str, Any], key: str) -> str:
    return _mac(key, _canonical(_without(event, FIELDS)))


def verified(event: Mapping[str, Any], key: str) -> str:
    """Return the event's valid signature, normalised; empty if there is none."""
    for field in FIELDS:
        if isinstance(claimed := event.get(field), str) and claimed.isascii():
            claimed = claimed.strip().lower().removeprefix("sha256=")
            if any(hmac.compare_digest(claimed, _mac(key, text)) for text in _signed(event, field)):
                return claimed
    return ""


def _signed(event: Mapping[str, Any], field: str) -> Iterator[str]:
    """Yield the texts that a sender may have signed. Each spells the same values."""
    for left_out in (FIELDS, (field,)):
        body = _without(event, left_out)
        yield _canonical(body)
        # Other languages write 1e-7 where Python writes 1e-07.
        yield _as_spelled(body)


def _without(event: Mapping[str, Any], fields: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in event.items() if name not in fields}


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _as_spelled(value: object) -> str:
    if isinstance(value, dict):
        members = (f"{_canonical(name)}: {_as_spelled(value[name])}" for name in sorted(value))
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_spelled, value)) + "]"
    return value.spelling if isinstance(value, Spelled) else _canonical(value)


def _mac(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode("utf-8", "surrogatepass"), "sha256").hexdigest()
