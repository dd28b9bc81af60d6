"""How long things stay, and that what is erased stays gone."""

from contextlib import closing

from hippocampus.admin.conformance.scratch import Scratch, require
from hippocampus.erasure import selections
from hippocampus.memories import consent_changes, decay, editing, encode, forget
from hippocampus.memories.recall import Recaller
from hippocampus.records.episode import Episode, Line
from hippocampus.search.results import Options
from hippocampus.transfer import importing
from hippocampus.vault import backups, dormancy
from hippocampus.views.dashboard import writing
from hippocampus.writer import changing


def retention_boundary(store: Scratch) -> None:
    days, fate = store.by_mode((180, "archived"), (90, None))
    editing.remember(store, "We decided to paint the hall ochre.")
    editing.remember(store, "I am allergic to walnuts.")

    def run_job(after_days: int) -> None:
        store.wait(days=after_days)
        consent_changes.wake(store)  # The owner's word that the clock is right.
        decay.decay(store)

    run_job(days - 1)
    require(store.status_of("ochre") == "active", f"a memory went before its {days} days were up")
    require(_recalls(store, "hall ochre", "ochre"), "a memory within its period was not recalled")
    run_job(1)
    require(store.status_of("ochre") == fate, f"a memory was not {fate or 'erased'} on day {days}")
    if fate:
        require(store.status_of("walnuts") == "active", "a standing fact expired")
    else:
        left = store.holding("ochre") + store.holding("walnuts")
        require(not left, f"what expired is still in {left}")

    editing.remember(store, "We decided to tile the porch in slate.")
    for jump in (days + 1, 1):
        store.wait(days=jump)
        decay.decay(store)
    require(store.status_of("slate") == "active", "a jump of the clock ended a memory")


def erasure_finality(store: Scratch) -> None:
    chat = store.chats([("one", "I am allergic to quince."), ("two", "I love jazz.")])
    encode.encode(store, no_llm=True)
    _mention_elsewhere(store, "quince", beside="jazz")
    writing.write(store)
    dormancy.set_up(store, store.owner)
    backup = store.folder / "backup.age"
    backups.back_up(store, backup, [])
    require(_recalls(store, "quince", "quince"), "there was nothing to erase")

    def require_gone(after: str) -> None:
        require(not (left := store.holding("quince")), f"after {after}, the text is in {left}")
        require(not _recalls(store, "quince", "quince"), f"after {after}, it was recalled")
        require(store.status_of("jazz") == "active", f"after {after}, another memory was lost")

    store.wait(minutes=1)
    forget.prepare(store)
    forget.forget(store, selections.by_text("quince"), lambda plan: True)
    require_gone("`forget`")
    importing.import_path(store, chat)
    encode.encode(store, whole=True, no_llm=True)
    require_gone("importing the same chat again")
    backups.restore(store, backup, store.owner, may_replace=lambda: True)
    require_gone("restoring an earlier backup")
    dormancy.lock(store)
    dormancy.unlock(store, store.owner)
    require_gone("locking and unlocking")


def _mention_elsewhere(store: Scratch, word: str, *, beside: str) -> None:
    """Put a word in another memory's cues and in its conversation's episode, as a model might."""
    with changing(store) as transaction:
        memory = next(m for m in transaction.index.memories if beside in m.content)
        memory.cues, source, said = [f"music and {word}"], memory.sources[0], memory.first_said
        lines = [Line("done", f"Spoke of {word}", [source.turn])]
        episode = Episode(source.turn, source.session, said, said, [source.turn], lines)
        transaction.journal.put_episode(episode)


def _recalls(store: Scratch, question: str, word: str) -> bool:
    with closing(Recaller(store)) as recaller:
        results = recaller.recall(question, Options(), peek=False).results
    return any(word in result.content for result in results)
