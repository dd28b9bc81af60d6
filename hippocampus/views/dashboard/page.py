"""Fills the template, and inlines the style and script under a policy that allows only them."""

import base64
import hashlib
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from importlib import resources

import jinja2
import msgspec
from markupsafe import Markup

from hippocampus.core.memory import DOMAINS, Memory
from hippocampus.core.scores import DAILY_DECAY
from hippocampus.core.text import count
from hippocampus.guards import visibility
from hippocampus.guards.consent import Consent
from hippocampus.store.state import State
from hippocampus.views.dashboard import health, plots, records, siblings, timeline, week
from hippocampus.views.dashboard.identity import Identity

_SCRIPTS = ("shared.js", "detail.js", "list.js", "start.js")


@dataclass(frozen=True)
class Material:
    workspace: str
    identity: Identity
    # A data URI, or empty.
    picture: str
    memories: Sequence[Memory]
    consent: Consent
    # Or why it could not be read.
    state: State | str
    sibling_files: Mapping[siblings.Skill, bytes | None]


def render(material: Material, *, now: datetime, today: date) -> bytes:
    consent = material.consent
    shown = visibility.shown(consent, material.memories)
    rows, days = records.prepare(material.memories, consent, today), timeline.span(shown, today)
    bands, growth = timeline.bands(shown, today, days), timeline.growth(shown, today, days)
    program = f"hippocampus --workspace {shlex.quote(material.workspace)}"
    style = _source("page.css")
    script = '"use strict";\n' + "\n".join(map(_source, _SCRIPTS))
    page = _template().render(
        policy=_policy(style, script),
        style=Markup(style),
        script=Markup(script),
        data=_inert(
            {
                "memories": rows,
                "today": today,
                "written": now,
                "program": program,
                "decay": DAILY_DECAY,
                "floors": timeline.FLOORS,
            }
        ),
        identity=material.identity,
        picture=material.picture,
        now=now,
        program=program,
        total=len(rows),
        withheld=len(material.memories) - len(shown),
        has_hidden=any(row.sensitive or any(q.sensitive for q in row.quotes) for row in rows),
        in_band={name: series[-1] for name, series in bands.items()},
        floors=timeline.FLOORS,
        events=Counter(event for row in rows for event in row.week),
        headings=week.HEADINGS,
        domains=DOMAINS,
        threads=plots.threads(rows, today, days),
        today_at=plots.TODAY,
        ticks=plots.ticks(today, days),
        learned=growth,
        growth=plots.stacked([("growth", growth)]),
        bands=plots.stacked(list(bands.items())),
        health=health.sections(consent, material.state, now),
        panels=[siblings.panel(*found, consent) for found in material.sibling_files.items()],
    )
    return page.encode(errors="replace")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": count, "day": lambda day: f"{day.day} {day:%b}"}
    return environment.from_string(_source("page.html"))


def _source(name: str) -> str:
    return resources.files("hippocampus.views.dashboard").joinpath(name).read_text("utf-8")


def _inert(data: object) -> Markup:
    """JSON that cannot end its script element, or open a comment in it."""
    return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def _policy(style: str, script: str) -> str:
    def only(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; img-src data:; style-src {only(style)}; script-src {only(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
