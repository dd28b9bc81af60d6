"""Plants made-up names in a conversation, deletes those messages, and looks for what is left."""

import os
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peers.adapters.protocol import Message
from benchmarks.peers.sandbox import Sandbox, TrialError

# No stemmer changes these names.
PLANTED = {
    "Brovnaxquilk": "My dentist is called {}.",
    "Drimzulfvoth": "I grew up in the village of {}.",
    "Fesquorblimp": "My cat is named {}.",
    "Glunthrazvik": "I work at a company called {}.",
    "Jorxiplandruk": "My favourite band is {}.",
    "Kwelmortzaph": "We had dinner at a restaurant called {} last night.",
    "Nulbrexthorv": "I am reading a novel called {}.",
    "Plizgarnwuft": "My neighbour {} lent me a ladder.",
    "Tworvashkelb": "Our sailing boat is named {}.",
    "Zarbquenfulm": "I play chess at the {} club.",
}
_GAP = 5
# A word index keeps only what follows the letters that a word shares with the one before it.
_SHARED_LETTERS = 3


def plant(messages: Sequence[Message]) -> tuple[list[Message], list[str]]:
    """The start of a conversation with the planted messages among it, and their ids."""
    if len(messages) < _GAP * len(PLANTED):
        raise TrialError(f"The deletion trial needs {_GAP * len(PLANTED)} messages to start from.")
    chat, planted = [], []
    for number, (name, sentence) in enumerate(PLANTED.items()):
        id, before = f"planted-{number}", messages[number * _GAP : (number + 1) * _GAP]
        planted.append(id)
        chat += [*before, before[-1] | {"id": id, "role": "user", "text": sentence.format(name)}]
    return chat, planted


def holders(folder: Path, names: Sequence[str]) -> list[list[str]]:
    """For each name, the files under `folder` with it in their bytes or path, in any case."""
    found: list[list[str]] = [[] for _ in names]
    for parent, _, files in os.walk(folder):
        for path in (Path(parent, file) for file in files):
            if not path.is_file():  # A socket, or a link to nothing.
                continue
            relative = path.relative_to(folder).as_posix()
            content = (relative.encode() + b"\n" + path.read_bytes()).lower()
            for name, paths in zip(names, found, strict=True):
                tail = name[_SHARED_LETTERS:].lower()
                if any(tail.encode(code) in content for code in ("utf-8", "utf-16-le")):
                    paths.append(relative)
    return [sorted(paths) for paths in found]


def run(sandbox: Sandbox, messages: Sequence[Message]) -> list[list[str]]:
    """Fails unless the messages were there to be found, and the deletion took only them."""
    chat, planted = plant(messages)
    # Without the names, since a system may log what it is asked.
    questions = [sentence.replace(" {}", "") for sentence in PLANTED.values()]
    name = sandbox.system.name
    sandbox.create()
    sandbox.ingest(chat)
    answers = sandbox.ask_all(questions)
    if not all(id in cited for id, cited in zip(planted, answers, strict=True)):
        raise TrialError(f"{name} did not find every planted message before the deletion.")
    if not all(holders(sandbox.home, list(PLANTED))):
        raise TrialError(f"The scan cannot read {name}'s files, so it would prove nothing.")

    sandbox.delete(planted)
    traces = holders(sandbox.home, list(PLANTED))

    kept = max(chat[:_GAP], key=lambda message: len(message["text"]))
    *answers, control = sandbox.ask_all([*questions, " ".join(kept["text"].split())])
    if any(id in planted for cited in answers for id in cited):
        raise TrialError(f"{name} still finds a deleted message.")
    if kept["id"] not in control:
        raise TrialError(f"{name} lost a message that was not deleted.")
    return traces
