"""Keeps out of an import whatever its history asks to forget. Nothing stored is erased."""

from collections import defaultdict
from dataclasses import dataclass, field

from hippocampus.capture.chat_requests import MAX_TURNS_ERASED_FROM_CHAT
from hippocampus.language.requests import ForgetRequest
from hippocampus.language.terms import terms
from hippocampus.records.turn import Turn
from hippocampus.storage.spool import Spool


@dataclass
class _Request:
    turn: Turn
    asked: ForgetRequest
    # The exchanges that it covers, in its own conversation and in the others.
    here: list[int] = field(default_factory=list)
    elsewhere: list[int] = field(default_factory=list)


class OldRequests:
    def __init__(self) -> None:
        self._just_said: list[int] = []
        self._topics: list[_Request] = []
        self._by_term: dict[str, set[int]] = defaultdict(set)

    def note(self, turn: Turn, asked: ForgetRequest, exchange_before: int | None) -> None:
        if asked.topic:
            for term in terms(asked.topic):
                self._by_term[term].add(len(self._topics))
            self._topics.append(_Request(turn, asked))
        elif exchange_before is not None:
            self._just_said.append(exchange_before)

    def keep_out(self, spool: Spool) -> int:
        """Drop the exchanges that the requests cover; return how many turns were already stored."""
        for exchange, turn in spool.prompts() if self._topics else ():
            shared = self._by_term.keys() & terms(turn.text)
            for number in {number for term in shared for number in self._by_term[term]}:
                request = self._topics[number]
                is_here = turn.session == request.turn.session
                if turn.timestamp <= request.turn.timestamp and (
                    (is_here or len(request.elsewhere) <= MAX_TURNS_ERASED_FROM_CHAT)
                    and request.asked.is_named_by(turn.text)
                ):
                    (request.here if is_here else request.elsewhere).append(exchange)
        unwanted = list(self._just_said)
        for request in self._topics:
            # "Forget about Python" may be small talk, and must not cost years of history.
            is_specific = len(request.elsewhere) <= MAX_TURNS_ERASED_FROM_CHAT
            unwanted += request.here + (request.elsewhere if is_specific else [])
        return spool.drop(unwanted) if unwanted else 0
