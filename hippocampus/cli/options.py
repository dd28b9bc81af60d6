"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Go ahead without asking.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
MemoryId = Annotated[str, Argument(metavar="ID", help="A memory's id, such as mem_012.")]
Threshold = Annotated[
    float, Option(envvar="THRESHOLD", min=0, max=1, help="The lowest importance to include.")
]
OwnerKey = Annotated[Path, Option(metavar="FILE", help="Your key file, or - for stdin.")]
