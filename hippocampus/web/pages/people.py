"""People and things: everyone that the memories name, a page for each, and maps of their links."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from math import sqrt

from starlette.responses import Response

from hippocampus.language.entities import key_of, may_be_same
from hippocampus.memories import browsing, entities, people
from hippocampus.memories.people import Named
from hippocampus.records.errors import BadInputError
from hippocampus.web.pages.memories import PAGE_SIZE, known_names
from hippocampus.web.visit import Visit

_LISTED, _ON_THE_MAP = 120, 14


@dataclass(frozen=True)
class Node:
    named: Named
    # In hundredths of the map's width and height. Its middle is 50, 50.
    x: float
    y: float


@dataclass(frozen=True)
class Map:
    nodes: list[Node]
    links: list[tuple[Node, Node]]


def directory(visit: Visit) -> Response:
    names = known_names(visit)
    known = sorted(names, key=lambda named: not named.role)
    return visit.page(
        "people.html",
        people=[named for named in names if named.role][:_LISTED],
        others=[named for named in names if not named.role][:_LISTED],
        is_partial=len(names) > _LISTED,
        map=_map([*known[: _ON_THE_MAP // 2], *names]),
    )


def person(visit: Visit) -> Response:
    if not key_of(name := visit.text("name", limit=entities.MAX_NAME_CHARS)):
        raise BadInputError("Give the name of a person, place or project.")
    context, names = visit.context, known_names(visit)
    found = people.about(visit.worker.recaller, name)

    def look_up(wanted: str) -> Named:
        alike = (named for named in names if may_be_same(key_of(named.name), key_of(wanted)))
        exact = (named for named in names if named.name == wanted)
        return next(exact, None) or next(alike, Named(wanted))

    return visit.page(
        "person.html",
        status=200 if found.known else 404,
        found=found,
        role=look_up(found.name).role,
        facts=browsing.by_ids(context, (one.id for one in found.facts[:PAGE_SIZE])),
        history=browsing.by_ids(context, (one.id for one in found.history[:10])),
        map=_map(look_up(other.name) for other in found.linked),
    )


def _map(names: Iterable[Named]) -> Map:
    """Place names around an ellipse, each on a row of its own side, so that no two overlap."""
    ordered = _linked_together(list({named.name: named for named in names}.values())[:_ON_THE_MAP])
    half = (len(ordered) + 1) // 2
    nodes = []
    for side, members in ((1, ordered[:half]), (-1, ordered[half:][::-1])):
        for row, named in enumerate(members):
            height = (2 * row + 1) / len(members) - 1
            nodes.append(Node(named, 50 + side * 36 * sqrt(1 - height**2), 48 + 46 * height))
    links = [(a, b) for a, b in combinations(nodes, 2) if b.named.name in a.named.linked]
    return Map(nodes, links)


def _linked_together(names: list[Named]) -> list[Named]:
    """Order names so that each follows the one with which it shares the most memories."""
    ordered, rest = names[:1], names[1:]
    while rest:
        ordered.append(max(rest, key=lambda named: ordered[-1].linked[named.name]))
        rest.remove(ordered[-1])
    return ordered
