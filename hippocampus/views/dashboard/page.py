"""Fills the template, and inlines the style and script under a policy that allows only them."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property
from importlib import resources

import jinja2
import msgspec
from markupsafe import Markup

from hippocampus.language.text import count
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records import shell
from hippocampus.records.memory import DOMAINS, Memory
from hippocampus.records.scores import DAILY_DECAY
from hippocampus.storage.state import State
from hippocampus.views.dashboard import health, plots, records, siblings, timeline, week
from hippocampus.views.dashboard.identity import Identity

_SCRIPTS = ("shared.js", "detail.js", "list.js", "start.js")
# Stored text is escaped, so it can spell no comment.
_LIVE_PART = re.compile(rb"<!--(\w+)-->.*?<!--/\1-->", re.DOTALL)


@dataclass(frozen=True)
class Material:
    workspace: str
    identity: Identity
    # A data URI, or empty.
    picture: str
    # Changes with the memories, and with the release that draws them.
    stamp: str
    consent: Consent
    # Or why it could not be read.
    state: State | str
    sibling_files: Mapping[siblings.Skill, bytes | None]

    @property
    def program(self) -> str:
        return f"hippocampus --workspace {shell.quote(self.workspace)}"

    @cached_property
    def panels(self) -> list[siblings.Panel]:
        return [siblings.panel(*found, self.consent) for found in self.sibling_files.items()]

    @property
    def panels_hide_words(self) -> bool:
        return any(note.sensitive for panel in self.panels for note in panel.notes)


def refreshed(page: bytes, material: Material, *, now: datetime, today: date) -> bytes | None:
    """An earlier page with its live parts renewed; None if anything else on it is out of date."""
    if not page.endswith(_ending(material, now, today).encode()):
        return None
    live = {name.encode(): part for name, part in _live_parts(material, now).items()}
    renewed, parts = _LIVE_PART.subn(
        lambda old: live.get(old[1], "").encode(errors="replace"), page
    )
    return renewed if parts == len(live) else None


def render(material: Material, memories: Sequence[Memory], *, now: datetime, today: date) -> bytes:
    consent = material.consent
    shown = visibility.shown(consent, memories)
    (rows, events), days = records.listing(memories, consent, today), timeline.span(shown, today)
    bands, growth = timeline.bands(shown, today, days), timeline.growth(shown, today, days)
    program = material.program
    style = _source("page.css")
    script = '"use strict";\n' + "\n".join(map(_source, _SCRIPTS))
    page = _template("page.html").render(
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
        withheld=len(memories) - len(shown),
        unlisted=len(shown) - len(rows),
        has_hidden=material.panels_hide_words
        or any(row.sensitive or any(q.sensitive for q in row.quotes) for row in rows),
        in_band={name: series[-1] for name, series in bands.items()},
        floors=timeline.FLOORS,
        events=events,
        headings=week.HEADINGS,
        domains=DOMAINS,
        threads=plots.threads(rows, today, days),
        today_at=plots.TODAY,
        ticks=plots.ticks(today, days),
        learned=growth,
        growth=plots.stacked([("growth", growth)]),
        bands=plots.stacked(list(bands.items())),
        live=_live_parts(material, now),
        ending=_ending(material, now, today),
    )
    return page.encode(errors="replace")


def _live_parts(material: Material, now: datetime) -> dict[str, Markup]:
    template = _template("live.html")
    lines = health.sections(material.consent, material.state, now)
    values = {"health": lines, "panels": material.panels, "program": material.program, "now": now}
    return {
        name: Markup(f"<!--{name}-->{''.join(block(template.new_context(values)))}<!--/{name}-->")
        for name, block in template.blocks.items()
    }


def _ending(material: Material, now: datetime, today: date) -> Markup:
    """A digest of all that the page is made from, its live parts aside."""
    agent = (material.workspace, material.identity, material.picture, material.panels_hide_words)
    inputs = (now.date(), today, material.stamp, material.consent, agent)
    return Markup(f"<!-- {hashlib.sha256(ascii(inputs).encode()).hexdigest()} -->")


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": count, "day": lambda day: f"{day.day} {day:%b}"}
    return environment.from_string(_source(name))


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
