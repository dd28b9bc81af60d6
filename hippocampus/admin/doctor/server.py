"""Whether a shared store's server answers, and every machine has confirmed the erasures."""

from contextlib import closing

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.memories import shared_store
from hippocampus.records.errors import ServerError
from hippocampus.search import indexing
from hippocampus.storage.search_index.protocol import MODEL, SearchIndexError


def check(subject: Subject) -> Observations:
    context = subject.context
    standing = shared_store.standing(context)
    index = context.server_index()
    if not standing or standing.problem or not index:
        problem = standing.summary() if standing else "The workspace was disconnected just now."
        fix = "Mend that. For a new address or password, run `hippocampus store connect` again."
        yield Finding("server-away", "availability", problem, fix, is_fault=True)
        return
    yield standing.server
    if standing.unconfirmed:
        yield Finding(
            "erasure-unconfirmed",
            "privacy",
            f"What was erased may still be on {', '.join(standing.unconfirmed)}.",
            "Run any command there. If it is lost, run `hippocampus store disconnect --machine "
            "NAME` here.",
        )
    try:
        with closing(index):
            summary = index.summary()
            index.similarity(1, 1)  # A restore without pgvector leaves out only the vectors' table.
            embedder = indexing.embedder_for(context, index, summary)
    except (ServerError, SearchIndexError) as error:
        fix = "Have the schema dropped, and run `hippocampus store connect` on each machine."
        yield Finding("server-index", "availability", str(error), fix, is_fault=True)
        return
    if embedder and (model := summary.marks.get(MODEL)) not in (None, embedder.identity):
        yield Finding(
            "other-embedding-model",
            "quality",
            f"The server's vectors are from {model}, but this machine has {embedder.identity}, "
            "so it searches its own copy.",
            "Give every machine the same `embedding_model`, and run `hippocampus install`.",
        )
