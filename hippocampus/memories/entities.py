"""`about`: what is known of a person or project. Looking changes no memory."""

from collections.abc import Callable
from contextlib import closing

from hippocampus.language import lexicon
from hippocampus.language.entities import key_of
from hippocampus.language.text import clean, one_line
from hippocampus.memories.recall import Recaller
from hippocampus.records.errors import BadInputError
from hippocampus.search.dossier import Dossier, assemble
from hippocampus.search.results import Options
from hippocampus.search.search import Scope, Search
from hippocampus.storage.search_index.documents import Document
from hippocampus.workspace import Context

MAX_NAME_CHARS = 200


def about(
    context: Context, name: str, *, only: Callable[[Document], bool] = lambda document: True
) -> Dossier:
    """Gather what is known of a name. `only` narrows what is shown, beyond what consent allows."""
    if len(name) > MAX_NAME_CHARS:
        raise BadInputError(
            f"A name has at most {MAX_NAME_CHARS} characters. Put a question to "
            "`hippocampus recall`."
        )
    if not key_of(name := one_line(clean(name))):
        raise BadInputError("Give the name of a person or project, as in `hippocampus about Runa`.")

    def look_up(scope: Scope) -> Dossier:
        with scope.index.reading():
            return assemble(Search(scope, ""), name, lexicon.is_known)

    with closing(Recaller(context, only=only)) as recaller:
        recaller.catch_up(recaller.permitted())
        return recaller.read(look_up, Options(), by_meaning=False)
