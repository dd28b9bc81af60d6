"""The memory as another program may use it. Every rule is enforced here, whatever the transport.

Nothing is kept between calls: each reads consent afresh and leaves no file open. A client has no
way to seal, erase or change consent, and its reads change no memory.
"""

from contextlib import closing
from datetime import date, datetime

from msgspec.structs import replace

from hippocampus.memories import diary
from hippocampus.memories.searcher import Searcher
from hippocampus.privacy import client_grants
from hippocampus.privacy.client_grants import Access
from hippocampus.records import variety
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.memory import DOMAINS, Domain, Status
from hippocampus.records.proposals import Receipt
from hippocampus.search.confidence import status_of
from hippocampus.search.results import Options
from hippocampus.sharing.clients import replies, trusted
from hippocampus.sharing.clients.gate import ClientGate
from hippocampus.sharing.clients.view import GrantView
from hippocampus.sharing.proposals import answers
from hippocampus.storage import audit
from hippocampus.views import core_block
from hippocampus.workspace import Context

MAX_QUERY_CHARS = 4_000
MAX_RESULTS = 50
MAX_PAGE = 200


def is_chat_host(name: str) -> bool:
    """Tell if it is OpenClaw, which relays calls for anyone without saying for whom."""
    return name.lower().startswith("openclaw")


class Client:
    def __init__(
        self, context: Context, name: str, *, relayed: bool = False, arrived: datetime | None = None
    ) -> None:
        """Open the store for a named client.

        A call never counts as harm if it is `relayed`, since a stranger may have caused it, or if
        it `arrived` before the client was told to stop.
        """
        self.name = client_grants.client_name(name)
        self._context = context
        relayed = relayed or is_chat_host(self.name)
        self._gate = ClientGate(context, self.name, relayed=relayed, arrived=arrived)

    def recall(
        self,
        query: str,
        top: int = 5,
        domain: Domain | None = None,
        since: date | None = None,
        until: date | None = None,
        deep: bool = False,
    ) -> replies.Recalled:
        access = self._gate.admit("reading")
        if len(query) > MAX_QUERY_CHARS or not query.strip():
            raise BadInputError(f"Ask a question of 1 to {MAX_QUERY_CHARS:,} characters.")
        if not 1 <= top <= MAX_RESULTS:
            raise BadInputError(f"`top` takes a number from 1 to {MAX_RESULTS}.")
        if since and until and since > until:
            raise BadInputError("`since` is later than `until`, so nothing could match. Swap them.")
        self._require_domain(access, domain)
        view, room = (
            GrantView(self._context, access),
            self._room(replies.Recalled("uncertain", [], [])),
        )
        # Twice as many, since the last check may drop some.
        chars = 2 * max(room, Options.chars)
        options = Options(2 * top, chars, deep=deep, domain=domain, since=since, until=until)
        with closing(Searcher(self._context, only=view.admits)) as reader:
            answer = reader.search(query, options)
        results = view.screen(answer.results, query)[:top]
        advice = [one for one in answer.lessons if view.clears(str(one))]
        records = [*map(view.of_result, results), *map(view.of_advice, advice)]
        kept = replies.fitting(records, room)
        kept = kept[: self._gate.release(access, len(kept))]
        status = answer.status
        if results[:1] != answer.results[:1]:
            status = status_of(results[0].confidence if results else 0.0)
        return replies.Recalled(status, kept[: len(results)], kept[len(results) :], kept != records)

    def get(self, id: str) -> replies.One:
        access = self._gate.admit("reading")
        view = GrantView(self._context, access)
        memory = view.by_id.get(id.strip())
        if not memory or not view.shows(memory) or not view.clears(memory.text):
            # The same words whether or not it exists, or ids could be probed.
            raise RefusedError(
                f"No memory that `{self.name}` may read has that id; `list` shows those that it "
                "may. The owner shares every domain with "
                f"`{client_grants.grant_command(self.name, trusted=access.trusted)}`, "
                f"and sensitive memories with `{client_grants.sensitive_command(self.name)}`."
            )
        (record,) = replies.fitting([view.of_memory(memory)], self._room(replies.Page([], None)))
        self._gate.release(access, 1)
        return replies.One(record)

    def list(
        self,
        domain: Domain | None = None,
        status: Status = "active",
        limit: int = 50,
        offset: int = 0,
    ) -> replies.Page:
        access = self._gate.admit("reading")
        if not 1 <= limit <= MAX_PAGE or offset < 0:
            raise BadInputError(f"`limit` takes 1 to {MAX_PAGE}, and `offset` 0 or more.")
        self._require_domain(access, domain)
        view = GrantView(self._context, access)
        wanted = [m for m in view.memories(status) if domain in (None, m.domain)]
        records = (view.of_memory(m) for m in wanted[offset:] if view.clears(m.text))
        kept = replies.fitting(records, self._room(replies.Page([], 10**9)), limit)
        kept = kept[: self._gate.release(access, len(kept))]
        end = [m.id for m in wanted].index(kept[-1].id) + 1 if kept else len(wanted)
        return replies.Page(kept, end if end < len(wanted) else None)

    def context(self) -> replies.CoreBlock:
        """Return the core block, without the notices meant for the owner's own agent."""
        access = self._gate.admit("reading")
        view = GrantView(self._context, access)
        shown, room = view.core(), self._room(replies.CoreBlock("", 10**9, 10**9))
        spread = variety.measure(shown, floor=self._context.policy().plurality)
        budget = min(self._context.settings().core_chars, room)
        fitted, left_out = core_block.select(shown, spread, budget=budget)
        chosen = [memory for memory in fitted if view.clears(memory.content)]
        total = len(chosen) + left_out
        while chosen and replies.size(core_block.render(chosen, total)) > room:
            chosen.pop()
        chosen = chosen[: self._gate.release(access, len(chosen))]
        left_out = total - len(chosen)
        return replies.CoreBlock(core_block.render(chosen, left_out), len(chosen), left_out)

    def diary(self, day: str | None = None, week: bool = False) -> replies.Diary:
        """Return conversations, the latest first. Each line counts as one record."""
        access = self._gate.admit("reading")
        if not access.is_whole:
            raise self._gate.refusal(
                f"A conversation may touch every domain, and `{self.name}` may read only some.",
                client_grants.grant_command(self.name, trusted=access.trusted),
            )
        view = GrantView(self._context, access)
        with closing(Searcher(self._context, only=view.admits)) as reader:
            found = diary.diary(self._context, reader, day or None, week=week)
        screened = (
            replace(entry, lines=[line for line in entry.lines if view.clears(line.text)])
            for entry in reversed(found.entries)
        )
        entries = [entry for entry in screened if entry.lines]
        fitted = replies.leading(entries, self._room(replies.Diary(found.first, found.last, [])))
        allowed, kept = self._gate.release(access, sum(len(one.lines) for one in fitted)), []
        for entry in fitted:
            if lines := entry.lines[:allowed]:
                kept.append(replace(entry, lines=lines))
                allowed -= len(lines)
        return replies.Diary(found.first, found.last, kept, kept != entries)

    def agenda(self, days: int | None = None) -> replies.Agenda:
        access = self._gate.admit("reading")
        view = GrantView(self._context, access)
        with closing(Searcher(self._context, only=view.admits)) as reader:
            found = diary.agenda(self._context, reader, days)
        plans = [plan for plan in found.plans if view.clears(plan.text)]
        kept = replies.leading(plans, self._room(replies.Agenda(found.today, [])))
        kept = kept[: self._gate.release(access, len(kept))]
        return replies.Agenda(found.today, kept, kept != plans)

    def status(self) -> replies.Standing:
        access = self._gate.admit("question")
        context = self._context
        is_excluded = context.consent().excludes("reading", [self.name, context.host().agent])
        calls, records = self._gate.left()
        standing = replies.Standing(
            client=self.name,
            domains=[] if is_excluded else [*access.domains],
            trusted=access.trusted,
            sensitive_until=access.sensitive_until,
            memories=0 if is_excluded else len(GrantView(context, access).memories("active")),
            search="meaning and words" if context.embedder() else "words only",
            calls_left_this_minute=calls,
            records_left_this_hour=records,
            reply_chars=context.policy().client_reply_chars,
        )
        self._gate.confirm(access, "question")
        return standing

    def verify(self) -> replies.Chain:
        context = self._context
        context.require_store()
        # A broken chain refuses every call, but saying so is this one's whole purpose.
        problem = context.audit.problem()
        chain = replies.Chain(not problem, audit.verify(context.layout).entries, problem)
        if not (problem and client_grants.access_of(context.consent(), self.name, context.now())):
            self._gate.confirm(self._gate.admit("question"), "question")
        return chain

    def propose(self, content: str, confidence: float, type: str = "observation") -> Receipt:
        with self._gate.writing():
            return answers.from_client(self._context, self.name, type, content, confidence)

    def remember(self, text: str) -> replies.Stored:
        with self._gate.writing() as access:
            if access.trusted:
                return trusted.remember(self._context, self.name, access, text)
        domains = () if access.is_whole else access.domains
        raise self._gate.refusal(
            f"`{self.name}` may use `propose`, but is not trusted to store a fact itself.",
            client_grants.grant_command(self.name, domains, trusted=True),
        )

    def _room(self, empty_reply: object) -> int:
        return self._context.policy().client_reply_chars - replies.size(empty_reply)

    def _require_domain(self, access: Access, domain: Domain | None) -> None:
        if domain is None or domain in access.domains:
            return
        if domain not in DOMAINS:
            raise BadInputError(f"`domain` takes one of {', '.join(DOMAINS)}.")
        domains = [*access.domains, domain]
        raise self._gate.refusal(
            f"The grant of `{self.name}` does not cover the domain `{domain}`.",
            client_grants.grant_command(self.name, domains, trusted=access.trusted),
        )
