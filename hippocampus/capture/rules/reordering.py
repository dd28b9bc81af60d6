"""Puts a sentence into the plain order that the clause parser reads: subject, verb, the rest."""

import re

_NAME = r"[A-Z][\w-]+(?: [A-Z][\w-]+)?"
_MINE = r"(?i:my|our)(?: [a-z][\w'-]*){1,2}"
_MOVED = r"\b[Mm]oved(?= house| last| yesterday| here|[,.!]|$)"
IN_SENTENCES = {
    # "Marit, my wife, runs a bakery"
    rf"^(?!(?:Well|So|Also|Sorry|Yes|No|Oh|Anyway|Actually)\b)({_NAME}), ({_MINE}), ": r"\2 \1 ",
    rf"\b({_NAME}), ({_MINE}), who ": r"\2 \1, who ",
    rf"\b({_MINE}), ({_NAME}), ": r"\1 \2 ",
    # "Just moved house, I am in Bristol now"
    rf"({_MOVED}.*\b(?:I|we)) (?:am|are) (in {_NAME} now)": r"\1 live \2",
    rf"\b(I|[Ww]e) (?:am|are) (in {_NAME} now\b.*{_MOVED})": r"\1 live \2",
    rf"(?:though |but )?(?i:everyone|everybody|people) calls? me ({_NAME})": r"I go by \1",
    # What opens "On Fridays, I work from home" limits it, and is no clause of its own.
    r"(?i)^((?:on \w+(?:days?|ends)|every|during|in (?:the|my|this))\b[^,]*), (?=I )": r"\1 ",
    r"^(?i:both|all)(?: of)? (?=my |our )": "",
}
IN_CLAUSES = {
    # Chat drops the "I": "just adopted a puppy", "allergic to nuts".
    r"^(?i:allergic) to ": "I am allergic to ",
    r"^(?i:just |recently |finally )?(?=[A-Za-z]+ (?:an?|my|our|to|at|married|engaged)\b)"
    r"(?i:(moved|bought|adopted|started|joined|quit|sold|got))": r"I \1",
    r"^[Bb]een ": "I have been ",
    r"^(?i:let's) (?=(?:use|go with|stick with|switch to|call it|name it) [A-Z])": "We decided to ",
    # "Odile is my manager"
    rf"^(?!(?:It|That|This|He|She|Here|There|Wh\w+)\b)({_NAME}) is ({_MINE})$": r"\2 is \1",
    # "We raised the timeout to 90 seconds"
    r"^(?:I|[Ww]e) (?:have )?(?:just )?(?:raised|lowered|changed|set|bumped|increased|reduced|moved"
    r"|updated) ((?:the|my|our) .{1,40}?)(?: up| down)?(?: from .{1,20}?)? to (\S*\d.*"
    r"|\w+days?)$": (r"\1 is now \2"),
}


def rewrite(text: str, rewrites: dict[str, str]) -> str:
    for pattern, plain in rewrites.items():
        text = re.sub(pattern, plain, text)
    return re.sub(r"^I [A-Z](?=[a-z])", lambda opening: f"I {opening[0][2].lower()}", text)
