"""Whether "a waiter" names a job. It needs no model, so that a job can be looked up by topic."""

from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy

_JOBS = lex.word_set(
    """accountant actor actress actuary administrator adviser advisor analyst apprentice architect
    assistant attendant attorney auditor baker banker barber barista barman barrister bartender
    bricklayer broker builder butcher caretaker carer carpenter cashier chef chemist cleaner clerk
    consultant contractor copywriter counsellor counselor courier curator dentist designer
    detective developer dietitian diplomat director doctor economist editor engineer executive
    farmer firefighter florist glazier gp guard hairdresser illustrator inspector instructor intern
    interpreter janitor joiner journalist lawyer lecturer librarian lifeguard manager mechanic
    midwife nanny nurse officer operator paralegal paramedic pharmacist physicist physio pilot
    planner plumber porter postdoc postman producer professor programmer realtor receptionist
    recruiter reporter researcher roofer salesman salesperson saleswoman scientist secretary
    soldier solicitor supervisor surgeon surveyor tailor teacher tester translator trucker tutor
    underwriter vet veterinarian waiter waitress welder worker"""
)
_JOB_ENDING = lazy(r"\w+(?:ologist|iatrist|ician|smith|monger)|\w*therapist")
# "A terrible driver" and "a keen baker" earn nothing by it.
_NOT_FOR_A_LIVING = lex.word_set(
    """amateur aspiring avid awful bad big born budding decent former good great hobby home hopeless
    keen lousy natural new poor retired rubbish terrible volunteer wannabe weekend"""
)
_ENDS_PHRASE = lex.PREPOSITIONS | lex.word_set("now nowadays these again and who called named")


def phrase(tail: str) -> list[str]:
    """Return the words of "a court clerk in Leeds" up to its noun, without the article."""
    said = tail.removeprefix("such ").split()
    said = said[1:] if said and said[0] in lex.ARTICLES else said
    return said[: next((n for n, word in enumerate(said) if word in _ENDS_PHRASE), len(said))]


def is_one(tail: str) -> bool:
    said = phrase(tail)
    if not (tail.startswith(("a ", "an ")) and said and _NOT_FOR_A_LIVING.isdisjoint(said)):
        return False
    return said[-1] in _JOBS or bool(_JOB_ENDING.fullmatch(said[-1]))
