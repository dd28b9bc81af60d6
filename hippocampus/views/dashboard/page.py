"""Fills the template, and inlines the style and script under a policy that allows only them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from markupsafe import Markup

from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.openclaw.steps import own_command
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records import shell
from hippocampus.records.injections import Given
from hippocampus.records.memory import DOMAINS, Memory
from hippocampus.records.scores import DAILY_DECAY
from hippocampus.storage.state import State
from hippocampus.views import templating
from hippocampus.views.dashboard import health, plots, records, siblings, timeline, week
from hippocampus.views.dashboard.identity import Identity

_HERE = Path(__file__).parent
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
    # The latest block that a turn was given.
    given: Given | None
    sibling_files: Mapping[siblings.Skill, bytes | None]

    @property
    def program(self) -> str:
        """The start of a command that works whether or not `hippocampus` is on the PATH."""
        return shell.join([*own_command(), "--workspace", self.workspace])

    @cached_property
    def panels(self) -> list[siblings.Panel]:
        return [siblings.panel(*found, self.consent) for found in self.sibling_files.items()]

    @property
    def hides_words(self) -> bool:
        return any(note.sensitive for panel in self.panels for note in panel.notes)


def render(
    material: Material,
    read_memories: Callable[[], tuple[Sequence[Memory], set[str]]],
    *,
    now: datetime,
    today: date,
    earlier: bytes = b"",
) -> bytes:
    """Return the page: a top half about the memories, then a bottom half about health.

    The top half ends with a digest of its inputs. If the `earlier` page has the same digest, its
    top half is reused, so that a job with nothing new need not call `read_memories`, which gives
    the memories and the ids of those in the core.
    """
    sections = health.sections(material.consent, material.state, now)
    shared = {
        "identity": material.identity,
        "picture": material.picture,
        "program": material.program,
        "problems": sum(line.tone == "bad" for lines in sections.values() for line in lines),
        "script": templating.joined(_HERE, *_SCRIPTS),
    }
    inputs = (shared, now.date(), today, material.stamp, material.consent, material.hides_words)
    digest = f"<!-- {hashlib.sha256(ascii(inputs).encode()).hexdigest()} -->".encode()
    top, is_current, _ = earlier.partition(digest)
    if not is_current:
        top = _top_half(material, *read_memories(), shared, now, today)
    bottom = _fill(
        "bottom.html",
        **shared,
        health=sections,
        panels=material.panels,
        given=material.given,
        now=now,
    )
    return top + digest + bottom


def _top_half(
    material: Material,
    memories: Sequence[Memory],
    core: set[str],
    shared: dict[str, Any],
    now: datetime,
    today: date,
) -> bytes:
    consent = material.consent
    shown = visibility.shown(consent, memories)
    rows, events = records.listing(memories, consent, today, core)
    days = timeline.span(shown, today)
    active = (memory for memory in shown if memory.status == "active")
    tally = Counter(timeline.band_to_show(m, today, in_core=m.id in core) for m in active)
    bands, growth = timeline.bands(shown, today, days), timeline.growth(shown, today, days)
    style = templating.joined(_HERE, "theme.css", "page.css")
    return _fill(
        "top.html",
        **shared,
        policy=f"{templating.policy(style, shared['script'])}; img-src data:; form-action 'none'",
        style=style,
        data=_embedded_json(
            {
                "memories": rows,
                "today": today,
                "written": now,
                "program": material.program,
                "decay": DAILY_DECAY,
                "floors": timeline.FLOORS,
                "bands": {band: name.lower() for band, (name, _) in templating.BANDS.items()},
                "paused": bool(consent.resting_since),
                "functionWords": sorted(FUNCTION_WORDS),
            }
        ),
        now=now,
        total=len(rows),
        withheld=len(memories) - len(shown),
        unlisted=len(shown) - len(rows),
        has_hidden=material.hides_words
        or any(row.sensitive or any(q.sensitive for q in row.quotes) for row in rows),
        in_band={name: tally[name] for name in bands},
        paused=consent.resting_since,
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
    found = templating.environment(_HERE).get_template(template)
    return found.render(values).encode(errors="replace")


def _embedded_json(data: object) -> Markup:
    """Encode JSON so that it cannot end its script element or open a comment in it."""
    return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))
