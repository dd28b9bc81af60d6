"""Replaces names, handles, addresses and local paths with placeholders, the same one each time.

It reads everything once to learn the names, so that one seen as "my sister Runa" is also caught at
the start of a sentence, in lower case, or as a keyword. It errs towards taking too much.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from hippocampus.language.text import UNSPACED, clean, fold, is_unspaced

_STOP = r"""\s"'<>|`"""
_SEGMENT = rf"[^{_STOP}/\\]+"
# A folder's name may have spaces in it, as long as the path goes on afterwards.
_REST = rf"(?:{_SEGMENT}(?: [^{_STOP}/\\,;:~]+(?<!\.)){{0,2}}[/\\]+)*[^{_STOP}]*"
_BY_FORM = re.compile(
    rf"""(?P<path>(?<![\w/\\])(?:file://|[A-Za-z]:[\\/]|\\\\(?=\w)|(?:~[\w.-]*|\.\.?|\$\w+|\$\{{\w+\}}|%\w+%)[/\\]
            |/(?=[\w.-]+(?:/|\.[a-z]))){_REST})
      |(?P<link>(?<![\w+.-])(?:[a-z][\w+.-]{{1,20}}://|www\.|[\w.-]+\.[a-z]{{2,6}}/)[^{_STOP}]+)
      |(?P<email>(?<![\w.+%'-])[\w.+%'-]+@[\w-]+(?:\.[\w-]+)*)
      |(?P<handle><@[!&]?\w+>|(?<![\w@])@[\w.-]+(?:[@:][\w.-]+)?|(?<![\w/])/?u/[\w-]+|\b\w+\#\d{{4}}\b
            |\b(?:telegram|discord|slack|signal|whatsapp|matrix|imessage|agent):[^{_STOP}]+)
      |(?P<address>(?<![\w.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}\b)
      |(?P<phone>(?<![\w.+-])(?!\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{{4}}|(?:19|20)\d\d-(?:19|20)\d\d\b)
            \+?\(?\d(?:[ .()-]{{0,2}}\d){{6,19}}(?![\w:]))
      |(?P<relative>(?<![\w./\\-])(?:[\w.-]+[/\\])+[\w.-]+\.[A-Za-z]\w{{0,5}}\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_LETTERS = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+"
# Not the "Don" of "Don't".
_WORD = re.compile(rf"(?>{_LETTERS})(?:['’]t\b)?")
_HOME = re.compile(r"[/\\](?:home|users)[/\\]+([^/\\\s]+)|~(\w+)", re.IGNORECASE)
_ACCOUNT = re.compile(
    r"\b(?:user ?name|handle|login|nick(?:name)?|gamertag|account|alias|github|discord|telegram)"
    r"(?: name| id)?(?: on \w+)?(?: is|:) +(?!@)([\w.-]*\w)",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    rf"(?=\b(?P<cue>(?:is|are) (?:called|named)|name is|name's|named|called|call me|goes by"
    r"|mrs?|ms|dr|prof|aunt|uncle|wife"
    r"|husband|partner|\w*friend|\w*mother|\w*father|mum|mom|dad|sister|brother|\w*son|\w*daughter"
    r"|cousin|niece|nephew|colleague|coworker|boss|manager|neighbou?r|landlord|\w+mate|cat|dog"
    r"|meet|met|meeting|tell|told|ask|asked|ping|text|texted|remind|visit|visiting|thanks|cc"
    r"|(?:lunch|dinner|drinks|coffee|call|chat|out|talked|spoke) with"
    rf"|me llamo|heiße|m'appelle|меня зовут)(?:\.|,| is)? (?P<first>{_LETTERS})"
    rf"(?: (?P<second>{_LETTERS}))?)",
    re.IGNORECASE,
)
_INTRODUCED_UNSPACED = re.compile(
    r"(?:名字(?:是|叫)|叫|名前は)([\u4e00-\u9fff\u30a1-\u30fc]{2,4})"
    r"|([\u4e00-\u9fff]{1,3}|[\u30a1-\u30fc]{2,8})(?=さん|先生|くん|ちゃん|様|女士)"
)
_SENTENCE_START = re.compile(r"(?:^|[.!?…:\n])[\s\"'“‘(*#>-]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St)\. $")
_NAMING = frozenset({"name is", "name's", "call me", "goes by", "mr", "mrs", "dr", "prof"})
# Given names that a dictionary also lists, so that a sentence's first capital proves nothing.
_GIVEN_NAMES = frozenset(
    """amber april art ash august autumn basil bill bob brook buck bud carol chad cherry chip
    chuck clay cliff crystal daisy dale dawn dean dick don drew duke earl faith fern flora frank
    gene ginger glen grace grant guy hank harry hazel heath heather holly homer hope hunter iris
    ivy jack jade jasmine jay jean jenny jerry jimmy john josh joy june ken kit lance laurel lee
    lily mark martin mason matt max may mike miles molly nick olive pat patty pearl peg penny
    peter pip poppy ray reed rich rick rob robin rod rose rosemary ruby sage sally sandy scarlet
    sherry sky sue summer ted teddy toby tom tony victor viola violet wade warren willow""".split()
)
_TRAILING = ".,;:!?)]"


class Anonymiser:
    def __init__(self, is_word: Callable[[str], bool], never: Iterable[str]) -> None:
        """Take a dictionary lookup, and the words that are `never` names, however written."""
        self._is_word = lru_cache(maxsize=200_000)(is_word)
        self._never = frozenset(never)
        self._names: set[str] = set()
        # Names that are also words, such as Mark: in running text, only with their capital.
        self._also_words: set[str] = set()
        self._literals: dict[str, str] = {}
        self._literal_pattern: re.Pattern[str] | None = None
        self._placeholders: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()

    def learn(self, text: str) -> None:
        text = clean(text)
        for account in _ACCOUNT.findall(text):
            if not self._is_word(fold(account)):
                self._add_literal(account, "handle")
        for pair in _INTRODUCED_UNSPACED.findall(text) if not text.isascii() else ():
            self._add_literal("".join(pair), "name")
        text = _BY_FORM.sub(self._learn_form, text) if _may_have_forms(text) else text
        for found in _INTRODUCED.finditer(text):
            self._learn_introduced(found)
        for word in _WORD.finditer(text):
            if word[0][0].isupper() and self._is_name(word, text):
                self._add(word[0])

    def learn_name(self, name: str) -> None:
        """Learn the name of someone who is known to be a person, such as a speaker."""
        name = clean(name)
        if is_unspaced(name) or re.search(r"[\d_]", name):
            self._add_literal(name, "name")
        for word in _WORD.findall(name):
            self._add(word)

    def text(self, text: str, *, has_case: bool = True) -> str:
        """Anonymise a text. Keywords and file names are all lower case, so have no `has_case`."""
        text, pieces, start = clean(text), [], 0
        for found in _BY_FORM.finditer(text) if _may_have_forms(text) else ():
            value = found[0].rstrip(_TRAILING)
            kind = "path" if found.lastgroup == "relative" else str(found.lastgroup)
            same = re.sub(r"\D", "", value) if kind == "phone" else value
            pieces += [
                self._words(text[start : found.start()], has_case),
                self.placeholder(kind, same),
            ]
            start = found.start() + len(value)
        return "".join([*pieces, self._words(text[start:], has_case)])

    def placeholder(self, kind: str, value: str) -> str:
        """Return a value's placeholder, numbered by first use so that it cannot confirm a guess."""
        key = kind, fold(value)
        if key not in self._placeholders:
            self._counts[kind] += 1
            self._placeholders[key] = f"[{kind}-{self._counts[kind]}]"
        return self._placeholders[key]

    def _words(self, text: str, has_case: bool) -> str:
        def replaced(word: re.Match[str]) -> str:
            name = fold(word[0])
            is_plain = has_case and name in self._also_words and not word[0][0].isupper()
            return (
                self.placeholder("name", name) if name in self._names and not is_plain else word[0]
            )

        parts = self._pattern().split(text) if self._literals else [text]
        return "".join(
            self.placeholder(self._literals.get(part.lower(), "name"), part)
            if number % 2
            else _WORD.sub(replaced, part)
            for number, part in enumerate(parts)
        )

    def _pattern(self) -> re.Pattern[str]:
        if not self._literal_pattern:
            options = (
                re.escape(one) if is_unspaced(one) else rf"(?<!\w){re.escape(one)}(?!\w)"
                for one in sorted(self._literals, key=len, reverse=True)
            )
            self._literal_pattern = re.compile(f"({'|'.join(options)})", re.IGNORECASE)
        return self._literal_pattern

    def _learn_form(self, found: re.Match[str]) -> str:
        """Learn the account name in an address or home folder, which may also occur alone."""
        accounts = ["".join(pair) for pair in _HOME.findall(found[0])]
        if found.lastgroup in ("email", "handle") and "@" in found[0]:
            accounts.append(found[0].lstrip("<@").partition("@")[0].rstrip(_TRAILING))
        for word in _WORD.findall(" ".join(accounts)):
            if len(word) > 2 and not self._is_word(fold(word)):
                self._add(word)
        return "x" + found[0][len(found[0].rstrip(_TRAILING)) :]

    def _learn_introduced(self, found: re.Match[str]) -> None:
        first, second = found["first"], found["second"]
        is_named = found["cue"].lower() in _NAMING and first[0].isupper()
        is_called = " called" in found["cue"] or " named" in found["cue"]
        if is_named or (is_called and not second) or not self._is_word(fold(first)):
            self._add(first)
            if is_called and not second and first.islower() and fold(first) in self._names:
                self._add_literal(first, "name")
            if second and not self._is_word(fold(second)):
                self._add(second)

    def _is_name(self, word: re.Match[str], text: str) -> bool:
        is_word = self._is_word(fold(word[0])) and word[0].lower() not in _GIVEN_NAMES
        if word[0].isupper():
            return len(word[0]) > 4 and not is_word
        before = text[max(word.start() - 12, 0) : word.start()]
        if not is_word or _TITLE.search(before) or not _SENTENCE_START.search(before):
            return True
        return text.startswith(("'s ", "’s ", " and I "), word.end())  # "Mark's car is red."

    def _add(self, word: str) -> None:
        name = fold(word)
        if len(name) > 1 and name not in self._never and not name.endswith("'t"):
            self._names.add(name)
            if self._is_word(name):
                self._also_words.add(name)

    def _add_literal(self, text: str, kind: str) -> None:
        if len(text) > 1 and text.lower() not in self._literals:
            self._literals[text.lower()], self._literal_pattern = kind, None


def _may_have_forms(text: str) -> bool:
    """Say quickly whether `_BY_FORM` could match, which in most text it cannot."""
    return bool(re.search(r"[/\\@\d]|:\S|(?i:www)\.", text))
