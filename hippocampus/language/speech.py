"""Separates a speaker's own sentences from quoted ones, and finds requests to remember."""

import re

from hippocampus.language import lexicon
from hippocampus.language.caching import cached_by_text
from hippocampus.language.patterns import lazy
from hippocampus.language.text import is_question, sentences

_FENCED = lazy(r'(```|~~~|""").*?(?:\1|\Z)', re.DOTALL)
_SET_OFF = lazy(r"^(?:[ \t]*>.*|(?: {4}|\t)(?![-*•\d ]).*)$", re.MULTILINE)
_QUOTED = lazy(
    r"""["“«「]([^"“”«»「」]{1,5000})["”»」]"""
    r"""|(?<!\w)['‘]((?:[^'‘’\n]|['’](?=\w)){1,1000})['’](?!\w)"""
)
_HEADER = lazy(r"^(?:-+ ?(?:Forwarded|Original) message|(?:From|Subject): |Dear \w)", re.I)
_GREETING = lazy(r"(?:Hi|Hello|Hey) [A-Z][\w. -]{1,30},")
# No sentence ends in one of these.
_LEAVES_OPEN = lexicon.ARTICLES | lexicon.word_set(
    "my our is are was and or but because of at from than called named"
)
_PERSONAL = lazy(r"\b(?:i|i['’]m|my|we|our|you|your|remember|always|never)\b", re.IGNORECASE)
_REMOVED = "\ufffc"
PASTED = "[…]"

_ACTS_ON_TEXT = (
    r"summari[sz]e|translate|proof-?read|rewrite|re-?phrase|reword|paraphrase|edit|fix|correct"
    r"|polish|improve|shorten|review|check|critique|analy[sz]e|format|tidy|clean|reply|respond"
    r"|answer|read|look|make|explain|rate|continue|write|draft|type|repeat|say|send|post|think"
)
_KINDS_OF_TEXT = (
    r"e-?mail|message|text|note|letter|article|post|draft|essay|paragraph|sentence|bio|review"
    r"|transcript|story|poem|lyrics|quote|excerpt|log|output|page|comment|tweet|example|line|dm"
)
# "Summarise this email:", "Can you proofread the following?", "My neighbour wrote:"
_INTRODUCES_TEXT = lazy(
    rf"""^(?:(?:please|pls|can|could|would|will|what|do|you|help|me|just|now|and|ok)\W+){{0,5}}
            (?:{_ACTS_ON_TEXT})\b
            (?:[^:]{{0,120}}:(?!//|\d)|[^:]{{0,60}}\b(?:this|these|following|below)\b[^:]{{0,40}}$)
      | ^[^:]{{0,80}}\b(?:(?:{_KINDS_OF_TEXT})s?|wrote|writes|said|says|sent|reads|texted|posted)
            \b[^:,]{{0,40}}:(?!//|\d)""",
    re.VERBOSE | re.IGNORECASE,
)
_ROLE_PLAY = lazy(
    r"\brole[- ]?play|\b(?:in|out of) character\b|(?:^|let'?s |please |you )pretend\b"
    r"|^let'?s play\b|^(?:act|speak) as\b|^play (?:the role|a game)",
    re.IGNORECASE,
)
_SUPPOSITION = lazy(
    r"^yeah,? right\b"
    r"|^(?:(?:ok|okay|so|now|just|and)\W+)?(?:let'?s |let us )?(?:imagine|suppose|assume"
    r"|say(?= i\b| we\b| that\b| my\b)"
    r"|what if|hypothetically|in theory|for the sake of|picture this)\b"
    r"|^in (?:my|the|this|our) (?:story|novel|dream|game|campaign|script|scenario)\b"
    r"|^(?:write|tell|give)\b.{0,40}\b(?:story|poem|monologue|song|dialogue|scene)\b",
    re.IGNORECASE,
)
_RETURNS = lazy(
    r"^\W*(?:(?:ok|okay|oh|and|but)\W+)?(?:unrelated|by the way|btw|anyway|seriously|separately"
    r"|in (?:real life|reality)|for real|irl|ooc|p\.?s\b|on (?:another|a different"
    r"|an unrelated) note"
    r"|back to (?:reality|real|work|normal)|(?:stop|end|enough|done)\b.{0,20}(?:play|pretend|game)"
    r"|out of character|joking aside)",
    re.IGNORECASE,
)
_JOKE = lazy(r"\b(?:just kidding|only joking|just joking|jk|not really|/s)\W*$", re.IGNORECASE)
_TAKES_BACK = lazy(
    r"(?i)(?:(?:lol|haha|ok|no|nah|sorry)\W+){0,3}(?:jk|(?:i['’]?m |i was )?(?:just |only )?"
    r"(?:kidding|joking)|(?:that|it) was a joke)(?:\W+(?:lol|haha|obviously))?\W*"
)

_REMEMBER = lazy(
    r"""^(?:[\w' ]{1,25},\s+){0,2}?
    (?:(?:and|but|also|oh|ok|okay|so|just|btw|please|pls|bitte|por\ favor|per\ favore
        |пожалуйста)\W+)*
    (?:
        (?:(?:(?:can|could|will|would)\ you|i(?:\ want|\ need|['’]d\ like)\ you\ to)\ (?:please\ )?
            (?=remember\ (?:that|this|my|i)\b|note\ that))?
        (?:always\ )?(?:remember(?!\ (?:when|how|what|where|who|whether|if|me|the\ time)\b)
            |do(?:n['’]?t|\ not)\ forget|never\ forget|(?:keep|bear)\ in\ mind|memori[sz]e
            |(?:make\ a|take)\ note|note(?=\ that|:)|for\ future\ reference|for\ the\ record)
        (?:\ that\b|\ this(?=\s*[:,—-]))?
      | (?:merke?\ dir|denke?\ daran|vergiss\ (?:bitte\ )?nicht|nicht\ vergessen)
            (?:\ bitte)?(?:,?\ dass)?
      | (?:recuerd[ae]|recordá|acuérdate|no\ olvides|ten\ en\ cuenta)(?:\ de)?(?:\ que|\ esto)?
      | (?:souviens[- ]toi|souvenez[- ]vous|rappelle[- ]toi|retiens|retenez|n['’]oubliez?\ pas)
            (?:\ bien)?(?:\ que|\ qu['’]|\ ceci)?
      | (?:ricorda(?:ti)?|non\ dimenticare|tieni\ a\ mente)(?:\ che)?
      | (?:lembr[ae](?:-[st]e)?|não\ (?:se\ |te\ )?esqueças?)(?:\ de)?(?:\ que)?
      | (?:onthoud|vergeet\ niet)(?:\ dat)? | (?:kom\ ihåg|husk)(?:\ att?)?
      | (?:za)?pamiętaj(?:,?\ że)? | (?:unutma|hatırla)(?:\ ki)? | ingat(?:lah)?(?:\ bahwa)?
      | (?:запомни(?:те)?|помни|не\ забудь(?:те)?|запам['’]ятай)(?:,?\ (?:что|що))?
      | याद\ रख(?:ना|ो|ें|िए)(?:\ कि)? | تذكّ?ر(?:\ أنّ?(?=\ ))? | (?:hãy\ )?nhớ\ (?:rằng|là)
    )(?:(?<=['’])|[\s,:;—–-]+)(?P<after>.+)
    | ^(?:请|請)?你?(?:帮我|幫我|要)?
        (?:记住|記住|记一下|記一下|别忘了|別忘了|不要忘记|请记得)[\s,:，：]*(?P<chinese>.+)
    | ^(?:覚えて(?:おいて|いて)?(?:ください|ね)?|忘れないで(?:ください|ね)?|기억해\ ?
        (?:줘|둬|주세요)?)
        [\s,:、：，]+(?P<announced>.+)
    | ^(?P<before>.+?)(?:(?:ということ|こと|の)?[をはと、]?(?:覚えて
        (?:おいて|いて)?|忘れないで)(?:ください|ね)?
        |\ ?기억해\ ?(?:줘|둬|주세요)?|[,;—–-]\s*(?:so\ |please\ )*remember\ (?:that|this)
            (?:\ please)?)[.!。！]*$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BARE_REMEMBER = lazy(
    r"(?:please )?(?:remember(?: that| this)?|don['’]?t forget(?: that| this| it)?"
    r"|keep that in mind"
    r"|记住|記住|覚えて(?:おいて)?(?:ください|ね)?"
    r"|기억해 ?(?:줘|주세요)?|merk dir das|recuérdalo|запомни)"
    r"(?:,? please)?[.!:。！：]*",
    re.IGNORECASE,
)


@cached_by_text
def own_sentences(text: str) -> list[str]:
    """Return the sentences, less code, pasted or quoted text, suppositions and role play."""
    text = _SET_OFF.sub(_REMOVED, _FENCED.sub(f"\n{_REMOVED}\n", text))
    text = _QUOTED.sub(_without_speech, text)
    own: list[str] = []
    borrowed = just_introduced = False
    for position, sentence in enumerate(sentences(text)):
        if _RETURNS.match(sentence):
            borrowed = False
        if sentence.startswith(_REMOVED) and just_introduced:
            borrowed = False  # The text that was introduced had its own marks, and has ended.
        just_introduced = False
        if (
            borrowed
            or _HEADER.match(sentence)
            or (position > 0 and _GREETING.fullmatch(sentence))
            or opens_role_play(sentence)
            or _SUPPOSITION.search(sentence)
        ):
            borrowed = True
        elif not remembered(sentence) and (lead := _INTRODUCES_TEXT.search(sentence)):
            rest = sentence[lead.end() :].strip()
            borrowed, just_introduced = _REMOVED not in sentence, not rest
        elif joke := _JOKE.search(sentence):
            is_about_earlier_turn = not own and takes_back(text)
            own = [sentence] if is_about_earlier_turn else own if joke.start() else own[:-1]
        elif _REMOVED not in sentence:
            own.append(sentence)
        elif sentence.startswith(_REMOVED) and _REMOVED not in sentence[1:]:
            own += sentences(sentence[1:])
    return own


def joined_lines(pieces: list[str], *, is_request: bool = False) -> list[str]:
    """Join the sentences that a line break has cut. `is_request`: all are to be remembered."""
    whole: list[list[str]] = []
    for piece in pieces:
        if whole and _runs_on(whole[-1], piece, is_request=is_request):
            whole[-1].append(piece)
        else:
            whole.append([piece])
    return ["\n".join(lines) for lines in whole]


def _runs_on(lines: list[str], following: str, *, is_request: bool) -> bool:
    last = lines[-1].rstrip("\"'”’)")
    if not last or last[-1] in ".!?…。！？" or asks_to_remember_neighbour(last):
        return False
    ending, opening = last.split()[-1], lexicon.bare(following.split()[0])
    if ending.lower() in _LEAVES_OPEN or (opening in lexicon.PREPOSITIONS and following.islower()):
        return opening not in ("i", "im", "i'm", "we") or ending.lower() in ("and", "because")
    if (
        ending in lexicon.PREPOSITIONS
        and not _has_own_verb(following)
        and len(following.split()) < 4
    ):
        return True
    if not (is_request or remembered(lines[0])):
        # Text that was wrapped to a width breaks near its end, and goes on in lower case.
        return len(last) > 55 and lines[0][0].isupper() and following[0].islower()
    if lines[0].endswith((":", "：")) or last.endswith(","):
        return True
    is_item = not following[0].isalnum() or ": " in following
    return not is_item and not (_has_own_verb(" ".join(lines[:3])) and _has_own_verb(following))


def _has_own_verb(line: str) -> bool:
    said = [lexicon.bare(word).partition("'")[0] for word in (remembered(line) or line).split()]
    if said[0] in ("i", "im", "we", "always", "never") or not lexicon.is_english(line):
        return True
    forms = (found for word in said[1:] if (found := lexicon.verb(word)))
    return any(lemma in ("be", "have", "go") or form in ("third", "past") for lemma, form in forms)


def split_pasted(text: str) -> tuple[str, str]:
    """Return the text with a mark for each pasted or quoted passage, and those passages.

    Unlike `own_sentences`, it keeps jokes, suppositions and the words around a quotation, for a
    reader that can judge them.
    """
    pasted: list[str] = []

    def cut(found: re.Match[str]) -> str:
        pasted.append(found[0])
        return _REMOVED

    def cut_speech(found: re.Match[str]) -> str:
        inner = found[1] or found[2]
        is_title = _without_speech(found) != _REMOVED and (inner.istitle() or inner.count(" ") < 5)
        return found[0] if is_title else cut(found)

    own: list[str] = []
    borrowed = just_introduced = False
    for sentence in sentences(_QUOTED.sub(cut_speech, _SET_OFF.sub(cut, _FENCED.sub(cut, text)))):
        if _RETURNS.match(sentence) or (just_introduced and sentence.startswith(_REMOVED)):
            borrowed = False
        just_introduced, end = False, len(sentence)
        if borrowed or _HEADER.match(sentence) or (own and _GREETING.fullmatch(sentence)):
            borrowed, end = True, 0
        elif not remembered(sentence) and (lead := _INTRODUCES_TEXT.search(sentence)):
            rest = sentence[lead.end() :].strip()
            borrowed, just_introduced = not rest.startswith(_REMOVED), not rest
            end = lead.end() if borrowed else end
        pasted.append(sentence[end:].replace(_REMOVED, "").strip())
        own.append(sentence[:end] + (_REMOVED if end < len(sentence) else ""))
    marked = re.sub(rf"{_REMOVED}(?:\s*{_REMOVED})*", PASTED, "\n".join(own))
    has_words = marked.replace(PASTED, "").strip()
    return marked if has_words else "", " ".join(filter(None, pasted))


def _without_speech(quoted: re.Match[str]) -> str:
    """Remove a quotation that is someone's sentence, but keep a quoted title."""
    inner = quoted[1] or quoted[2]
    length = len(inner.split())
    is_speech = length > 14 or (length > 2 and _PERSONAL.search(inner) and not inner.istitle())
    return _REMOVED if is_speech else quoted[0]


def takes_back(text: str) -> bool:
    """Tell whether a message says only that the one before it was a joke."""
    return bool(_TAKES_BACK.fullmatch(text))


def may_open_role_play(text: str) -> bool:
    """Check cheaply for role play, so that most turns need no splitting into sentences."""
    lowered = text.lower()
    return any(hint in lowered for hint in ("play", "pretend", "character", "act as", "speak as"))


def opens_role_play(sentence: str) -> bool:
    return bool(_ROLE_PLAY.search(sentence)) and not (
        _RETURNS.match(sentence) or re.match(r"(?i)(?:i|we|my)\b(?!.*\b(?:you|to|let)\b)", sentence)
    )


def ends_role_play(sentence: str) -> bool:
    return bool(_RETURNS.match(sentence))


@cached_by_text
def remembered(sentence: str) -> str | None:
    """Return what a sentence asks to have remembered, in any of the common languages."""
    match = _REMEMBER.match(sentence[:2000])
    if not match or (is_question(sentence) and not re.match(r"(?i)(can|could|w\w+) you", sentence)):
        return None
    # The pattern reads only the start of a long sentence.
    wanted = match[match.lastgroup or 0] + (sentence[2000:] if match.end() == 2000 else "")
    return None if asks_to_remember_neighbour(sentence) else wanted


def asks_to_remember_neighbour(sentence: str) -> bool:
    return bool(_BARE_REMEMBER.fullmatch(sentence))
