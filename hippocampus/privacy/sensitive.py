"""Health, sexuality, finances and beliefs; and biometric data, which is never kept.

A vocabulary finds the plain cases, and the embedding model those that are put another way.
"""

import re

from hippocampus.language.patterns import lazy
from hippocampus.language.prototypes import Embed, Prototypes
from hippocampus.language.text import fold, sentences
from hippocampus.records.memory import Memory

_VOCABULARY = lazy(
    r"""\b(?:diagnos(?:ed|is)|allerg\w+|intoleran\w+|diabet\w+|epilep\w+|asthma\w*|cancer|tumou?rs?
      |c(?:o)?eliac|hiv|adhd|ocd|ptsd|autis\w+|bipolar|schizo\w+|depress(?:ed|ion)|anxiety|insomnia
      |dementia|migraines?|seizures?|dyslexi\w+|disab(?:ility|ilities)|wheelchair|pregnan\w+|ivf
      |miscarri\w+|abortion|therap(?:y|ist)|psychiatr\w+|psycholog(?:ist)|\w+ologist\ (?:said|says)
      |oncolog\w+|cardiolog\w+|chemo\w*|surgery|medications?|meds|prescri(?:bed|ption)|insulin
      |antidepressants?|inhaler|\d+\ ?mg|blood\ (?:pressure|type|sugar)|cholesterol|symptoms?
      |disease|disorder|syndrome|illness|addict(?:ion|ed)|alcoholi\w+|sober|rehab|suicid\w+
      |\w{3,}(?:itis|ectomy|aemia|algia)|(?:scler|fibr|psych|thromb|endometri|osteopor)osis
      |gay|lesbian|bisexual|asexual|pansexual|queer|transgender|non-?binary|sexual\w*|sex\ life
      |salary|income|debts?|mortgage|loans?|bankrupt\w*|overdra\w+|savings|credit\ score|net\ worth
      |pension|alimony|(?:i|we|user)\ (?:earns?|owes?)
      |christian(?=\W*$|\ and|\ faith)|catholic|muslim|jewish|hindu|buddhist|sikh|mormon|atheist
      |agnostic|religio\w+|church|mosque|synagogue|pray\w*|ramadan|vot(?:ed?|es|ing)\ (?:for|labour)
      |socialist|communist|republican|democrat|trade\ union
      |krank\w*|schwanger|schulden|gehalt|enferm\w+|embarazada|deudas?|salario|maladie|enceinte
      |salaire|alergi\w+|диагноз\w*|аллерг\w+|беремен\w+|зарплат\w+)\b
    |过敏|過敏|アレルギー|病|癌|怀孕|妊娠|抑郁|同性恋|工资|給料|借金|负债|宗教""",
    re.VERBOSE,
)
_EXAMPLES = {
    "sensitive": """I have a chronic medical condition; I take pills for my thyroid;
        my doctor put me on a new drug; I had a heart attack; I was in hospital for an operation;
        I have panic attacks; I have an eating disorder; my test results came back positive;
        I have an autoimmune illness; my back pain is getting worse; I see a counsellor;
        my mother has Alzheimer's; I take painkillers and steroids; I wear a hearing aid;
        I came out to my parents; I am attracted to men and women; I am trans;
        I make 60k a year; I am behind on my rent and credit card payments; I have money invested;
        my bank balance is low; I got a pay rise; I live on benefits;
        I believe in God; I converted to Islam; I go to mass; I am a conservative voter;
        I am a member of a political party""",
    "ordinary": """I work as a nurse; I like cooking; I go running every morning; I have a dog;
        I live in a small town; my sister is a teacher; I prefer tea; I am learning the piano;
        I bought a new bicycle; the server is down; I am vegetarian; I am married; I sleep late;
        I work at a bank; I have two children; I am a member of a book club; we have a meeting;
        the project budget was approved; my mother likes gardening; I am left-handed; I am 40;
        thank you; what is the weather like; I went on holiday; I changed jobs; I drive a van""",
}
_BIOMETRIC = lazy(
    r"\b(?:(?:finger|thumb|palm|voice|face) ?prints?|(?:iris|retinal?|face|facial) "
    r"(?:scan|pattern|template|geometry|embedding)s?|biometric \w+|dna (?:sequence|profile)|genome)"
    r"(?: (?:data|template|hash|id|code|file))?(?: is| are| reads|:| ?=)",
    re.IGNORECASE,
)
_OF_A_KEY = lazy(r"\b(?:key|ssh|gpg|pgp|cert\w*|tls|host|server|browser)\b", re.IGNORECASE)


def by_vocabulary(text: str) -> bool:
    return bool(_VOCABULARY.search(fold(text)))


def names_a_whole_field(topic: str) -> bool:
    """Say whether a topic is all of health, money or belief, and not one thing within them."""
    field = r"health|medical|money|financ\w+|faith|beliefs?|religio\w+|politic\w+"
    return bool(re.fullmatch(rf"(?i)(?:all )?(?:my )?(?:{field})(?: \w+s| history| stuff)?", topic))


def is_sensitive(memory: Memory) -> bool:
    """Check a memory's flag and its words, as 3.9.0 and hand edits set no flag."""
    return memory.sensitive or by_vocabulary(memory.content)


def without_biometrics(text: str) -> str:
    if not _BIOMETRIC.search(text):
        return text
    return "\n".join(s for s in sentences(text) if not _BIOMETRIC.search(s) or _OF_A_KEY.search(s))


class Sensitivity:
    def __init__(self, embed: Embed | None) -> None:
        self._prototypes = Prototypes(embed, _EXAMPLES, floor=0.42)

    def holds(self, text: str) -> bool:
        return by_vocabulary(text) or any(
            self._prototypes.label(sentence) == "sensitive" for sentence in sentences(text)
        )

    def without(self, text: str) -> str:
        """Drop sensitive sentences, and those that go on about them ("It began in May")."""
        said, kept = sentences(text), []
        dropping = False
        for sentence in said:
            refers_back = re.match(r"(?i)(?:it|that|this|they|he|she|the)\b", sentence)
            dropping = self.holds(sentence) or (dropping and bool(refers_back))
            if not dropping:
                kept.append(sentence)
        return text if len(kept) == len(said) else "\n".join(kept)
