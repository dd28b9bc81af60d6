"""A large store of made-up text, whose words are as unevenly common as a language's."""

import json
import random
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.labelled import empty_store
from hippocampus.models.encoders import Embedder, Embeddings
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import Turn, turn_key
from hippocampus.search import indexing
from hippocampus.storage import config
from hippocampus.workspace import Context
from hippocampus.writer import changing

TURNS_PER_MEMORY = 5
_DAYS = 170
_SYLLABLES = [consonant + vowel for consonant in "bdklmnprst" for vowel in "aio"]
_WORDS = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)]
# Zipf's law, less the hundred commonest words: those are function words, and are not indexed.
_WEIGHTS = list(accumulate(1 / (rank + 100) for rank in range(len(_WORDS))))
_SAID = (
    "I really like {} with my tea.",
    "Can you look up what {} means for me?",
    "We decided to use {} for the new project.",
    "Thanks, that is what I was after with the {}.",
    "I am learning to play the {} in the evenings.",
)


def phrase(chance: random.Random, length: int) -> str:
    return " ".join(chance.choices(_WORDS, cum_weights=_WEIGHTS, k=length))


def write_chat(path: Path, turns: int) -> str:
    """A conversation that the rules find facts in. Returns a name that only it holds."""
    chance, now = random.Random(), datetime.now(UTC)
    name = "Z" + phrase(chance, 2).replace(" ", "")
    with path.open("w", encoding="utf-8") as file:
        for number in range(turns):
            said = _SAID[number // 2 % len(_SAID)] if number else f"My dentist is called {name}."
            turn = {
                "id": str(number),
                "session": f"{now:%j%H%M%S%f}",
                "timestamp": (now - timedelta(seconds=turns - number)).isoformat(),
                "role": "assistant" if number % 2 else "user",
                "text": phrase(chance, 25) if number % 2 else said.format(phrase(chance, 2)),
            }
            print(json.dumps(turn), file=file)
    return name


def build(workspace: Path, memories: int) -> Context:
    """Stored vectors are random, which changes no timing. Questions use the real model."""
    context, chance = empty_store(workspace), random.Random(0)
    turns = memories * TURNS_PER_MEMORY
    # Made-up words would pass for another language.
    settings = context.layout.config
    settings.write_bytes(config.updated(settings, {"multilingual_model": ""}))
    with changing(context) as transaction:
        for number in range(turns):
            said = transaction.now - timedelta(days=_DAYS * (1 - number / turns))
            text = f"{phrase(chance, 9)}. {phrase(chance, chance.randint(2, 25))}."
            key, session = turn_key(str(number), said), f"s{number // 40}"
            turn = Turn(key, str(number), session, said, "agent" if number % 2 else "owner", text)
            transaction.journal.add([turn])
            if number % TURNS_PER_MEMORY == 0:
                transaction.index.add(_memory(transaction.index.new_id(), turn))
    with random_vectors():
        indexing.update(context, embed_at_most=turns + memories)
    return context


def random_vectors() -> AbstractContextManager[object]:
    """Have the embedder make up its vectors."""
    noise = np.random.default_rng(0)

    def start(self: Embedder, texts: Sequence[str]) -> Embeddings:
        vectors = noise.standard_normal((len(texts), 384), np.float32)
        return Embeddings(lambda: True, lambda: vectors)

    return patch.object(Embedder, "start", start)


def _memory(memory_id: str, turn: Turn) -> Memory:
    quote = turn.text.partition(".")[0]
    return Memory(
        id=memory_id,
        domain="user",
        category="facts",
        content=f"User {quote}",
        importance=0.8,
        created=turn.day,
        last_accessed=turn.day,
        times_reinforced=1,
        keywords=quote.split()[:4],
        strength=0.8,
        status="active",
        sources=[Source(turn.id, turn.session, turn.timestamp, quote, turn.ref)],
        confirmed=turn.day,
    )
