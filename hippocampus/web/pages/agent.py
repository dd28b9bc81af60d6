"""What the agent sees: the core, what recent turns were given and why, and a prompt to try."""

from starlette.responses import Response

from hippocampus.memories import conversations, injection
from hippocampus.records.injections import Reason
from hippocampus.web.visit import Visit

_TURNS, _LINES = 10, 30
_REASONS: dict[Reason, str] = {
    "words": "Shares words with the message",
    "meaning": "Close in meaning",
    "cue": "Bears on this kind of request",
    "linked": "About someone who was meant",
    "plan": "A plan for around then",
    "conversation": "Sums up a related conversation",
    "lesson": "A lesson for this kind of work",
    "loose": "A long shot, as there was room",
}


def given(visit: Visit) -> Response:
    context, recaller, prompt = visit.context, visit.worker.recaller, visit.text("q")
    block, tried = injection.dry_run(context, recaller, prompt) if prompt else ("", [])
    turns = injection.recent(context)[:_TURNS]
    lines = [*tried, *(line for turn in turns for line in turn.added[:_LINES])]
    return visit.page(
        "agent.html",
        core=visit.core(),
        budget=context.settings().core_chars,
        prompt=prompt,
        block=block,
        tried=tried,
        turns=turns,
        most_lines=_LINES,
        records=conversations.records(recaller, [line.id for line in lines]),
        prompts=conversations.prompts(recaller, [turn.at for turn in turns]),
        reasons=_REASONS,
    )
