"""Whether the decider and the embedding model are ready, judged without calling either."""

import os

from hippocampus.admin.doctor.base import INSTALL, Finding, Observations, Subject
from hippocampus.capture import deciders, rereading
from hippocampus.language.text import count
from hippocampus.models import model_files, runtime
from hippocampus.records.errors import BadInputError

# Fewer are labelled in passing, as new conversations are read.
_WORTH_REREADING = 5


def check_decider(subject: Subject) -> Observations:
    context = subject.context
    settings, consent = context.settings(), context.consent()
    if subject.host:
        subject.config.model()  # An unreadable config is the host check's finding, not ours.
    try:
        decider = deciders.choose(settings, subject.config)
    except BadInputError as error:
        fix = "Do that, or run `hippocampus config decider auto`."
        yield Finding("decider-unusable", "availability", str(error), fix, is_fault=True)
        return
    recipient = decider.recipient
    yield f"{decider.name} decider" + (f", {recipient.provider}" if recipient.provider else "")
    is_unasked = not consent.unreadable and not consent.is_revoked("model")
    if recipient.provider and is_unasked and not consent.allows_provider(recipient.provider):
        problem = f"There is no consent to send text to {recipient}, so the rules decide."
        yield Finding("provider-not-agreed", "quality", problem, recipient.remedy)
    variable = settings.api_key_env
    if decider.name == "litellm" and variable and not os.environ.get(variable):
        problem = f"The model's key is read from {variable}, which is not set here."
        fix = "Set it wherever `hippocampus encode` runs."
        yield Finding("key-missing", "availability", problem, fix)
    usage = subject.state.usage.get(context.today())
    if isinstance(decider, deciders.ModelDecider) and usage and usage.failed * 2 > usage.calls:
        problem = f"{usage.failed} of today's {count(usage.calls, 'model call')} failed."
        fix = "Run `hippocampus encode` to see why; --no-llm does without the model."
        yield Finding("model-failing", "availability", problem, fix)
    if decider is not deciders.RULES and not subject.state.rereading:
        yield from _offer_rereading(subject)
    if decider is deciders.RULES and (unread := subject.state.unreadable):
        problem = f"The rules could not read the language of {count(unread, 'message')}."
        fix = "A model reads any language: `hippocampus install --model NAME`."
        yield Finding("language-unread", "quality", problem, fix)


def _offer_rereading(subject: Subject) -> Observations:
    context = subject.context
    bare = rereading.lacking_cues(context.store.index(context.today()).memories)
    if len(bare) >= _WORTH_REREADING:
        problem = f"{len(bare):,} memories have no cues, so they come to mind less often."
        fix = "Run `hippocampus reread`: the model reads the journal again, within its daily cap."
        yield Finding("memories-without-cues", "quality", problem, fix)


def check_embedding(subject: Subject) -> Observations:
    settings = subject.context.settings()
    name = settings.embedding_model
    if not name:
        yield "turned off"
    elif not runtime.is_installed():
        yield "words only: onnxruntime is not installed"
    elif not (found := model_files.locate(name, model_files.models_dir(settings.models_dir))):
        problem = f"The model {name} is not here, so search matches words only."
        yield Finding("embedding-missing", "quality", problem, INSTALL)
    elif empty := [path for path in found if not path.stat().st_size]:
        fix = f"Delete {empty[0].parent}, and run `hippocampus install`."
        yield Finding("embedding-damaged", "availability", f"{empty[0]} is empty.", fix, True)
    else:
        yield name
