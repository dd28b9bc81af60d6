"""Peak memory and speed of importing a large ChatGPT export, which this generates.

python -m benchmarks.large_import [MEGABYTES] [SHAPE...]      50 and every shape by default
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import ijson
import orjson

from benchmarks.synthetic import phrase

COMMAND = [sys.executable, "-m", "hippocampus"]
_START, _YEARS = 1_670_000_000, 3 * 365 * 86_400
# A child's peak memory includes its parent's at the fork, so a small process starts and weighs it.
_WEIGH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_maxrss, used.ru_utime + used.ru_stime)"
)


class Shape(NamedTuple):
    reply_sentences: int
    citations: int
    # The conversations start at random within this time.
    seconds: int
    zipped: bool = False


SHAPES = {
    "text": Shape(40, 0, _YEARS, zipped=True),
    "metadata": Shape(4, 400, _YEARS),
    "short": Shape(1, 0, _YEARS),
    "one-day": Shape(40, 0, 3_600),
}
# Words that make the search for secrets look closer, as talk about software does.
_TECHNICAL = ["Keep the token out of the code.", "Pass the key at https://example.org/docs."]


def conversation(chance: random.Random, said: list[str], shape: Shape) -> dict[str, Any]:
    start, mapping, parent = _START + chance.random() * shape.seconds, {}, None
    for number in range(2 * chance.randint(1, 12)):
        name, is_reply = str(uuid.UUID(int=chance.getrandbits(128))), number % 2
        text = " ".join(chance.choices(said, k=shape.reply_sentences if is_reply else 2))
        cited = [
            {"title": chance.choice(said), "rank": n} for n in range(shape.citations * is_reply)
        ]
        message = {
            "id": name,
            "author": {"role": "assistant" if is_reply else "user"},
            "create_time": start + number,
            "content": {"content_type": "text", "parts": [text]},
            "metadata": {"search_result_groups": cited} if cited else {},
        }
        mapping[name], parent = {"id": name, "message": message, "parent": parent}, name
    return {"id": parent, "create_time": start, "mapping": mapping, "current_node": parent}


def generate(path: Path, megabytes: int, shape: Shape) -> None:
    chance = random.Random(1)
    said = [f"I think the {phrase(chance, chance.randint(4, 9))} is fine." for _ in range(5_000)]
    said += _TECHNICAL * 25
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            file.write(b"," if file.tell() else b"[")
            file.write(orjson.dumps(conversation(chance, said, shape)))
        file.write(b"]")


def measure(folder: Path, megabytes: int, name: str) -> str:
    path = folder / "conversations.json"
    generate(path, megabytes, SHAPES[name])
    started = time.process_time()
    with path.open("rb") as file:
        sum(1 for _ in ijson.items(file, "item"))
    parsing = time.process_time() - started
    if SHAPES[name].zipped:
        with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
            archive.write(path, path.name)
        path = folder / "export.zip"
    os.environ["WORKSPACE"] = str(folder / "workspace")
    subprocess.run([*COMMAND, "install", "--yes", "--standalone"], capture_output=True, check=True)
    argv = [sys.executable, "-c", _WEIGH, *COMMAND, "import", str(path), "--json"]
    report, weighed = subprocess.check_output(argv, text=True).splitlines()
    peak, seconds = map(float, weighed.split())
    peak *= (1 if sys.platform == "darwin" else 1024) / 10**6
    turns = json.loads(report)["added"]
    return f"| {name} | {turns:,} | {peak:.0f} MB | {seconds:.0f} s | {seconds / parsing:.0f} |"


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 50
    print(f"| {size} MB of | Turns | Peak memory | CPU time | Times parsing alone |")
    print("| --- | --- | --- | --- | --- |")
    for wanted in sys.argv[2:] or SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(Path(scratch), size, wanted), flush=True)
