"""The true counts behind `stats --public`, and the most that one conversation can move them."""

from collections import Counter
from collections.abc import Iterable
from datetime import date

from hippocampus.language.timestamps import day_of
from hippocampus.records.memory import DOMAINS, Memory
from hippocampus.records.turn import Turn

GROUPS = ("conversations", *(f"{domain}_memories" for domain in DOMAINS))
MEMORIES_PER_CONVERSATION = 2
# Over all the groups together: it adds itself to one, and its memories to the others.
SENSITIVITY = 1 + MEMORIES_PER_CONVERSATION

# The unit of privacy: one day of one session.
Conversation = tuple[str, date]


def clipped_counts(turns: Iterable[Turn], memories: Iterable[Memory]) -> list[int]:
    """In the order of `GROUPS`."""
    conversations = {(turn.session, turn.day) for turn in turns if turn.voice == "owner"}
    given: Counter[Conversation] = Counter()
    by_domain: Counter[str] = Counter()
    for memory in filter(_is_counted, memories):
        given[origin := _origin(memory)] += 1
        by_domain[memory.domain] += given[origin] <= MEMORIES_PER_CONVERSATION
    return [len(conversations), *(by_domain[domain] for domain in DOMAINS)]


def _is_counted(memory: Memory) -> bool:
    """History counts too, or one conversation could move the counts by all that it superseded."""
    is_ours = memory.voice in ("owner", "agent") and memory.status != "proposed"
    return is_ours and not memory.sensitive and not memory.lesson


def _origin(memory: Memory) -> Conversation:
    said = [(source.timestamp, source.session) for source in memory.sources if source.timestamp]
    if not said:
        return "", memory.created
    moment, session = min(said)
    return session, day_of(moment)
