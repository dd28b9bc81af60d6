"""What the dashboard and the web app share: templates, and a policy for their inlined code."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from hippocampus.language.text import count
from hippocampus.records.scores import Band

_SHARED = Path(__file__).parent / "templates"
# Each band in an owner's words: what it is called, and what it means.
BANDS: dict[Band, tuple[str, str]] = {
    "core": ("Always in mind", "Given to your agent in every private conversation with you."),
    "active": ("Fresh", "Comes to mind when it bears on what you say."),
    "background": ("In the background", "Unused for a while. It still comes up when it fits."),
    "faded": ("Faded", "Long unused, but never lost for that. A search still finds it."),
}


@cache
def environment(folder: Path) -> jinja2.Environment:
    """Return an environment for a folder's templates and the shared ones. It escapes all text."""
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _SHARED]),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"counted": count, "day": lambda day: f"{day.day} {day:%b}"}
    made.globals["BANDS"] = BANDS
    return made


@cache
def joined(folder: Path, *names: str) -> Markup:
    """Join style sheets or scripts, from a folder or else the shared one, to be inlined."""
    paths = (folder / name if (folder / name).exists() else _SHARED / name for name in names)
    return Markup("\n".join(path.read_text("utf-8") for path in paths))


def policy(style: str, script: str) -> str:
    """Return a content security policy that allows this style, this script and nothing else."""

    def only(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {only(style)}; script-src {only(script)}; base-uri 'none'"
    )
