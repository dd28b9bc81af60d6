"""Reads hand-edited JSON: names in any case, numbers as text, times in any spelling."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec.structs import FieldInfo

from hippocampus.language.text import keyword
from hippocampus.language.timestamps import day_of, parse_moment
from hippocampus.records.errors import BadInputError
from hippocampus.storage.parsing import Trail, line_at, parse_json

T = TypeVar("T")
_SWITCHES = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


class MisfitError(ValueError):
    """A value does not fit its field. The message quotes nothing from the record."""

    def __init__(self, reason: str, trail: Trail) -> None:
        super().__init__(reason)
        self.trail = trail


def parse(text: str, name: object, shape: type[T]) -> T:
    """Parse a record with its times in UTC. An error names the line of the bad value."""
    try:
        record: T = fitted(parse_json(text, name), shape, _in_utc)
    except MisfitError as error:
        field = next((f"`{s[:40]}`" for s in reversed(error.trail) if isinstance(s, str)), "it")
        raise BadInputError(
            f"{name}, line {line_at(text, error.trail)}: {field} {error}."
        ) from error
    return record


def fitted(
    value: Any, shape: Any, moment: Callable[[object], datetime] = parse_moment, trail: Trail = ()
) -> Any:
    """Convert a value to `shape`, ignoring fields that the shape does not have."""
    origin, inner = get_origin(shape), get_args(shape)

    def part(step: str | int, item: Any, of_shape: Any) -> Any:
        return fitted(item, of_shape, moment, (*trail, step))

    if origin in (Union, UnionType) and inner[1:] == (NoneType,):
        return None if value in (None, "") else fitted(value, inner[0], moment, trail)
    if origin in (list, tuple):
        items = value if isinstance(value, list) else [] if value is None else [value]
        return origin(part(number, item, inner[0]) for number, item in enumerate(items))
    is_record = isinstance(shape, type) and issubclass(shape, msgspec.Struct)
    if not is_record and origin is not dict:
        return _plain(value, shape, moment, trail)
    if not isinstance(value, dict):
        raise MisfitError("should be an object, in { }", trail)
    if origin is dict:
        return {part(key, key, inner[0]): part(key, item, inner[1]) for key, item in value.items()}
    given = {}
    for key, item in value.items():
        if field := fields_of(shape).get(spelling(key)):
            if field.name in given:
                raise MisfitError("is given twice", (*trail, key))
            given[field.name] = part(key, item, field.type)
    for field in fields_of(shape).values():
        if field.required and field.name not in given:
            raise MisfitError(f"has no `{field.encode_name}`", trail)
    return shape(**given)


def spelling(name: str) -> str:
    """Normalise a field's name.

    >>> {spelling(name) for name in ("keep_standing", "keepStanding", "Keep-Standing ")}
    {'keepstanding'}
    """
    return re.sub(r"[\s_-]", "", name.lower())


@cache
def fields_of(shape: type[msgspec.Struct]) -> dict[str, FieldInfo]:
    return {spelling(field.encode_name): field for field in msgspec.structs.fields(shape)}


def _plain(value: Any, shape: Any, moment: Callable[[object], datetime], trail: Trail) -> Any:
    if shape in (datetime, date):
        try:
            return moment(value) if shape is datetime else day_of(moment(value))
        except ValueError as error:
            reason = "is no time, or could be more than one: write it like 2026-03-09T14:30:00Z"
            raise MisfitError(reason, trail) from error
    if get_origin(shape) is Literal:
        if not isinstance(value, str) or keyword(value) not in get_args(shape):
            raise MisfitError(f"should be one of {', '.join(get_args(shape))}", trail)
        return keyword(value)
    if shape is bool and isinstance(value, str):
        value = _SWITCHES.get(keyword(value), value)
    elif shape is str and type(value) is int:
        value = str(value)
    elif shape is not str and isinstance(value, str):
        value = value.strip()
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise MisfitError(f"has a value that does not fit ({error})", trail) from error


def _in_utc(value: object) -> datetime:
    return parse_moment(value).astimezone(UTC)
