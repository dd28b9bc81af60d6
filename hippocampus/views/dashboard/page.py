"""Fills the template, and inlines the style and script under a policy that allows only them."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property
from importlib import resources
from typing import Any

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


@dataclass(frozen=True)
class Material:
    workspace: str
    identity: Identity
    # A data URI, or empty.
    picture: str
    # Changes with the memories, and with the release that draws them.
    stamp: str
    consent: Consent
    # The state, or why it could not be read.
    state: State | str
    sibling_files: Mapping[siblings.Skill, bytes | None]

    @property
    def program(self) -> str:
        return f"hippocampus --workspace {shell.quote(self.workspace)}"

    @cached_property
    def panels(self) -> list[siblings.Panel]:
        return [siblings.panel(*found, self.consent) for found in self.sibling_files.items()]

    @property
    def hides_words(self) -> bool:
        return any(note.sensitive for panel in self.panels for note in panel.notes)


def render(
    material: Material,
    read_memories: Callable[[], Sequence[Memory]],
    *,
    now: datetime,
    today: date,
    earlier: bytes = b"",
) -> bytes:
    """Return the page: a top half about the memories, then a bottom half about health.

    The top half ends with a digest of its inputs. If the `earlier` page has the same digest, its
    top half is reused, so that a job with nothing new need not read the memories.
    """
    sections = health.sections(material.consent, material.state, now)
    script = '"use strict";\n' + "\n".join(map(_source, _SCRIPTS))
    shared = {
        "identity": material.identity,
        "picture": material.picture,
        "program": material.program,
        "problems": sum(line.tone == "bad" for lines in sections.values() for line in lines),
        "script": Markup(script),
    }
    inputs = (shared, now.date(), today, material.stamp, material.consent, material.hides_words)
    digest = f"<!-- {hashlib.sha256(ascii(inputs).encode()).hexdigest()} -->".encode()
    top, is_current, _ = earlier.partition(digest)
    if not is_current:
        top = _top_half(material, read_memories(), shared, now, today)
    bottom = _fill("bottom.html", **shared, health=sections, panels=material.panels, now=now)
    return top + digest + bottom


def _top_half(
    material: Material,
    memories: Sequence[Memory],
    shared: dict[str, Any],
    now: datetime,
    today: date,
) -> bytes:
    consent = material.consent
    shown = visibility.shown(consent, memories)
    (rows, events), days = records.listing(memories, consent, today), timeline.span(shown, today)
    bands, growth = timeline.bands(shown, today, days), timeline.growth(shown, today, days)
    style = _source("page.css")
    return _fill(
        "top.html",
        **shared,
        policy=_content_security_policy(style, shared["script"]),
        style=Markup(style),
        data=_embedded_json(
            {
                "memories": rows,
                "today": today,
                "written": now,
                "program": material.program,
                "decay": DAILY_DECAY,
                "floors": timeline.FLOORS,
            }
        ),
        now=now,
        total=len(rows),
        withheld=len(memories) - len(shown),
        unlisted=len(shown) - len(rows),
        has_hidden=material.hides_words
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
    )


def _fill(template: str, **values: Any) -> bytes:
    return _template(template).render(values).encode(errors="replace")


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": count, "day": lambda day: f"{day.day} {day:%b}"}
    return environment.from_string(_source(name))


def _source(name: str) -> str:
    return resources.files("hippocampus.views.dashboard").joinpath(name).read_text("utf-8")


def _embedded_json(data: object) -> Markup:
    """Encode JSON so that it cannot end its script element or open a comment in it."""
    return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def _content_security_policy(style: str, script: str) -> str:
    def only(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; img-src data:; style-src {only(style)}; script-src {only(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
