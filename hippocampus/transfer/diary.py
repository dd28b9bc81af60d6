"""The episodes of an export: which may leave, which may enter, and how two copies merge."""

from collections import defaultdict
from functools import lru_cache, reduce

from msgspec.structs import replace

from hippocampus.erasure.derived import Loss
from hippocampus.erasure.records import texts_in
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records.episode import Episode, Line
from hippocampus.records.filters import EpisodeFilter
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, day_in, key_in
from hippocampus.storage.erasure_log import Fates
from hippocampus.storage.journal import Journal
from hippocampus.storage.transaction import Transaction
from hippocampus.transfer.guard import ImportGuard
from hippocampus.transfer.restoring_notes import Tally


def shown(journal: Journal, consent: Consent) -> tuple[list[Episode], int]:
    """Return the episodes as far as consent lets them be shown, and how many lines it does not."""

    @lru_cache(maxsize=4)
    def of_day(day: str) -> dict[str, Turn]:
        return {turn.key: turn for turn in journal.on(day)}

    def may_show(text: str, voice: str, *, marked: bool = False) -> bool:
        return visibility.may_show(consent, text, voice, marked_sensitive=marked)

    def visible(episode: Episode) -> Episode:
        read = {
            ref: turn for ref in _refs(episode) if (turn := of_day(day_in(ref)).get(key_in(ref)))
        }
        hidden = [turn for turn in read.values() if not may_show(turn.text, turn.voice)]
        # Whatever a guest said may have shaped any line.
        has_guest = any(not may_show("", turn.voice) for turn in hidden)
        loss = Loss(Selection("guests" if has_guest else "export"), turns=hidden)
        rest = loss.rest_of(episode, lambda ref: read[ref].text if ref in read else "")
        rest.lines = [
            one for one in rest.lines if may_show(one.text, "owner", marked=one.sensitive)
        ]
        return rest

    stored = journal.episodes(EpisodeFilter())
    found = [rest for one in stored if (rest := visible(one)).lines or rest == one]
    return found, sum(len(one.lines) for one in stored) - sum(len(one.lines) for one in found)


class Arrival:
    """Another store's episodes. It must `see` that store's turns before they are merged."""

    def __init__(self, offered: list[Episode], guard: ImportGuard) -> None:
        self._offered, self._guard = offered, guard
        self._missing = {ref for episode in offered for ref in _refs(episode)}
        self._left_out: list[Turn] = []

    def see(self, turn: Turn, *, is_kept: bool) -> None:
        """Note whether this store now holds a turn whole."""
        if self._missing and turn.ref in self._missing:
            if is_kept:
                self._missing.remove(turn.ref)
            else:
                self._left_out.append(turn)

    def merge(self, transaction: Transaction, fates: Fates, erased: list[Memory]) -> Tally:
        """Add the episodes, less what rests on a turn that is not here or restates `erased`."""
        tally = Tally()
        if not self._offered:
            return tally
        guests = {turn.ref for turn in self._left_out if turn.voice == "guest"}
        for episode in self._offered if guests and not self._guard.admits_guests else ():
            self._missing |= set() if guests.isdisjoint(episode.turns) else _refs(episode)
        selection = Selection("reburial", outlived=frozenset(self._missing))
        loss, text_at = Loss(selection, erased, self._left_out), texts_in(transaction.journal)
        before = {one.id: one for one in transaction.journal.episodes(EpisodeFilter())}
        held: dict[str, list[Episode]] = defaultdict(list)
        for ours in before.values():
            held[ours.session].append(ours)
        for offered in self._offered:
            theirs = loss.rest_of(offered, text_at)
            reasons = [self._refusal(line, theirs, fates) for line in offered.lines]
            tally.left_out.update(filter(None, reasons))
            theirs.lines = [one for one, no in zip(offered.lines, reasons, strict=True) if not no]
            if theirs.lines or theirs == offered:
                added = _add(held[theirs.session], theirs)
                tally.added += added
                tally.already_known += len(theirs.lines) - added
        after = {episode.id: episode for session in held.values() for episode in session}
        for name in before.keys() - after.keys():
            transaction.journal.remove_episode(name)
        for episode in after.values():
            if episode != before.get(episode.id):
                transaction.journal.put_episode(episode)
        return tally

    def _refusal(self, line: Line, rest: Episode, fates: Fates) -> str | None:
        if fates.covers_line(line):
            return "erased"
        if line not in rest.lines:
            return "drawn from what was left out"
        return self._guard.refusal(line.text, marked_sensitive=line.sensitive)


def _add(held: list[Episode], theirs: Episode) -> int:
    """Put an episode among those of its session, and return how many of its lines are new."""
    keys = set(map(key_in, [theirs.id, *theirs.turns]))
    twins = [one for one in held if not keys.isdisjoint(map(key_in, [one.id, *one.turns]))]
    merged = reduce(_combined, twins, theirs)
    held[:] = [*(one for one in held if one not in twins), merged]
    known = [line for twin in twins for line in twin.lines]
    return sum(line not in known for line in merged.lines)


def _combined(one: Episode, other: Episode) -> Episode:
    """Take the fuller account, and what the other says of turns that it did not read."""
    lesser, fuller = sorted((one, other), key=_fullness)
    read = set(map(key_in, fuller.turns))
    unread = [ref for ref in lesser.turns if key_in(ref) not in read]
    more = [
        line
        for line in lesser.lines
        if line.turns and read.isdisjoint(map(key_in, line.turns)) and line not in fuller.lines
    ]
    if lesser.started >= fuller.started:
        return replace(fuller, turns=fuller.turns + unread, lines=fuller.lines + more)
    turns, lines = unread + fuller.turns, more + fuller.lines
    return replace(fuller, id=lesser.id, started=lesser.started, turns=turns, lines=lines)


def _fullness(episode: Episode) -> tuple[float, int, int, list[str]]:
    """Return a sort key. The texts break a tie the same way on both machines."""
    texts = [line.text for line in episode.lines]
    return episode.ended.timestamp(), len(episode.turns), len(texts), texts


def _refs(episode: Episode) -> set[str]:
    return {*episode.turns, *(ref for line in episode.lines for ref in line.turns)}
