"""The owner's recall: catch up with the host, search, and note what was found."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from hippocampus.memories.searcher import Searcher, check_options
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import BusyError, HippocampusError
from hippocampus.search.read_only import if_writable
from hippocampus.search.results import Answer, Options
from hippocampus.storage import events, touches
from hippocampus.storage.freshness import stamp
from hippocampus.workspace import Context


class Recaller(Searcher):
    _host_seen: tuple[str, ...] = ()

    def recall(self, query: str, options: Options, *, peek: bool = False) -> Answer:
        """Search, and reset the decay clock of what is found unless `peek` is set."""
        check_options(options)
        self.catch_up(self.permitted())
        context, answer = self._context, self.search(query, options)
        if not peek and context.may_write():
            best = answer.results[:1] if answer.status == "found" and query.strip() else []
            found = [r.id for r in best if r.kind == "memory" and r.status == "active"]
            found += [advice.id for advice in answer.lessons]
            with if_writable(context, "this recall resets no decay clock"):
                touches.record(context.layout, found, context.today())
                counts = {"results": len(answer.results)}
                events.log(context.layout, "recall", counts, context.now())
        return answer

    def catch_up(self, consent: Consent) -> None:
        """Journal what was said since the last job."""
        context = self._context
        if consent.resting_since or not consent.allows("capture") or not context.has_host():
            return
        seen = tuple(map(stamp, context.transcript_files()))
        if seen == self._host_seen or not context.is_capturing():
            return
        from hippocampus.capture import sources

        failures: list[str] = []
        try:
            with if_writable(context, "what was said since the last job is not searched"):
                failures = sources.read_sources(context, wait=False).failures
            self._host_seen = seen
        except BusyError:
            return  # A job is reading the same turns.
        except HippocampusError as error:
            failures = [str(error)]
        for failure in failures:
            self.notify_once(failure, failure)


@contextmanager
def caught_up(context: Context) -> Iterator[Recaller]:
    """Open the store for the owner to read, with what was said since the last job."""
    with closing(Recaller(context)) as recaller:
        recaller.catch_up(recaller.permitted())
        yield recaller
