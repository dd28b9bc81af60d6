"""Set-up from the chat: the terms, the owner's consent, `install`, and the memory slot."""

from msgspec import Struct

from hippocampus.admin import install
from hippocampus.capture import deciders
from hippocampus.chat.session import Answer, Session
from hippocampus.chat.wording import paragraphs, plain
from hippocampus.openclaw import memory_slot, plugin_setup
from hippocampus.records.errors import HippocampusError
from hippocampus.workspace import Console, Context

_READY = paragraphs(
    "**Memory is on.** Chat as usual: what matters is kept a few minutes after you stop.",
    ["/memory shows what is known.", "/memory slot makes this the agent's only memory."],
)
_SLOT_ANSWERS = {
    True: "**This is now the agent's only memory.** Its own notes are still searched.",
    False: "**OpenClaw's own memory is back,** and this one works beside it.",
}


class SetUp(Struct):
    # The owner has just agreed to the terms.
    agreed: bool = False
    memory_slot: bool | None = None


class _Progress(Console):
    """Passes the steps of `install` to the plugin, and everything to the gateway's log."""

    def __init__(self, session: Session) -> None:
        self._session, self._log = session, session.context.console

    def notify(self, message: str) -> None:
        self._log.notify(message)
        if message.startswith("- "):
            is_download = message.startswith("- fetch")
            step = "downloading the search models" if is_download else "connecting to OpenClaw"
            self._session.send({"progress": step})


def is_set_up(context: Context) -> bool:
    return context.host().agent in plugin_setup.served(context.host())


def offer(context: Context, *, agreed: bool) -> Answer:
    """Return the terms or, once the owner agrees to them, have the plugin ask for the set-up."""
    if agreed:
        text = "Setting up. It downloads about 450 MB, so it can take a few minutes."
        return {"text": text, "set_up": SetUp(agreed=True)}
    provider = deciders.choose(context.settings(), context.host()).recipient.provider
    retention = context.consent().retention
    standing = " Lasting facts, such as family and allergies, stay until you forget them."
    sent = f"New messages and related memories go to {plain(provider)}. " if provider else ""
    text = paragraphs(
        "**May I remember our conversations?** Nothing is read until you agree.",
        [
            "• **Read:** your own words in your chats with this agent, past and future, health "
            "and other sensitive topics included. Passwords and keys are left out.",
            f"• **Sent:** {sent}Memories that are used in a reply go to the agent's model.",
            f"• **Kept:** on the computer that runs OpenClaw, for {retention.days} days, then "
            f"{'erased' if context.consent().strict else 'archived'}."
            + (standing if retention.keep_standing else ""),
            "• **Shown:** only to you, in private. You can fix, forget or pause at any time.",
        ],
        "To start, send /memory agree",
    )
    return {"text": text}


def slot(context: Context, choice: str) -> Answer:
    """Answer `/memory slot`, `/memory slot on` and `/memory slot off`."""
    is_ours = memory_slot.is_ours(context.host())
    if choice not in ("on", "off"):
        if is_ours:
            return {"text": f"{_SLOT_ANSWERS[True]}\n\n/memory slot off brings the other back."}
        return {
            "text": paragraphs(memory_slot.OFFER, "/memory slot on does that, and can be undone.")
        }
    if is_ours == (choice == "on"):
        return {"text": "That is how it is already."}
    return {"text": "Switching. It takes up to a minute.", "set_up": SetUp(memory_slot=not is_ours)}


def set_up(session: Session, request: SetUp) -> Answer:
    """Run `install`. It calls no model: the capture that follows reads the history."""
    context, log = session.context, session.context.console
    options = install.InstallOptions(
        yes=request.agreed, cron=request.agreed, signals=0, memory_slot=request.memory_slot
    )
    context.console = _Progress(session)
    try:
        done = install.install(context, options)
    finally:
        context.console = log
    if done.steps.failed:
        raise HippocampusError(paragraphs(*done.steps.failed))
    if not is_set_up(context):
        raise HippocampusError(
            "The gateway cannot find the `openclaw` command. Run `hippocampus install` on its "
            "computer."
        )
    if request.memory_slot is not None:
        if memory_slot.is_ours(context.host()) != request.memory_slot:
            raise HippocampusError(
                "Run `hippocampus install` at a terminal first: it has a question."
            )
        return {"text": _SLOT_ANSWERS[request.memory_slot]}
    by_words = "" if context.embedder() else "The search model is missing, so search goes by words."
    return {"text": paragraphs(_READY, by_words) if request.agreed else ""}
