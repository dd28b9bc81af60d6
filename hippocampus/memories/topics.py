"""The topics that memories are listed under, and by which they are shared."""

from collections import Counter
from collections.abc import Iterable

from hippocampus.privacy import client_grants, secrets
from hippocampus.records.errors import RefusedError
from hippocampus.records.index import ACTIVE
from hippocampus.records.memory import Memory
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing


def counts(context: Context) -> dict[str, int]:
    """Count the active memories of each topic, the largest first. Those with none are under ""."""
    context.require_store()
    spelled: dict[str, str] = {}
    found: Counter[str] = Counter()
    for topic, number in context.store.index(context.today()).count_by("topic", ACTIVE).items():
        found[spelled.setdefault(client_grants.topic_key(topic), topic)] += number
    return dict(found.most_common())


def listing(context: Context, topic: str) -> list[Memory]:
    context.require_store()
    wanted = client_grants.topic_key(client_grants.topic_name(topic))
    active = context.store.index(context.today()).active()
    return [memory for memory in active if client_grants.topic_key(memory.topic) == wanted]


def assign(context: Context, topic: str, memory_ids: Iterable[str]) -> list[Memory]:
    context.require_store()
    topic = client_grants.topic_name(topic)
    if secrets.find(topic):
        raise RefusedError("That topic holds a secret, so it was not stored.")
    with changing(context) as transaction:
        memories = [transaction.index.get(memory_id) for memory_id in dict.fromkeys(memory_ids)]
        for memory in memories:
            memory.topic = topic
    writing.refresh(context)
    return memories
