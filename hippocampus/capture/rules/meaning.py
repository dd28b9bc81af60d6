"""The judgements that grammar cannot make, left to the embedding model.

The examples are model-written. Without a model nothing here objects, and grammar decides.
"""

from hippocampus.language.prototypes import Embed, Prototypes

_DURATION = {
    "passing": """tired; sleepy; hungry; thirsty; bored; busy; cold; late; back; ready; done;
        confused; stuck; curious; glad; impressed; surprised; annoyed; in a hurry; on the way;
        heading out; at the desk; on the bus; in a meeting; going to bed; signing off; just woke up;
        having lunch; making tea; taking a break; waiting; checking; testing; just browsing;
        getting an error; seeing a warning; tried again; ran the command; restarted the computer;
        pasted the output; attached the file; clicked the button; made a typo; sent a message;
        have a question; have a problem; have an idea; have a minute; have no clue; have a headache;
        having trouble understanding; not working; keeps crashing; slow; battery is low;
        a mess; an idiot;
        learned a lot; enjoyed the chat; good point; doing well; find it fascinating""",
    "lasting": """left-handed; colour-blind; vegetarian; married; pregnant; retired; a teacher;
        a student; from Canada; a night owl; a morning person; allergic; diagnosed with a condition;
        have a dog; have two children; have a car; have a degree; get migraines; have insomnia;
        learning a language; training for a race; writing a book; building an app; studying law;
        moving house; bought a house; started a job; got engaged; ran a marathon; visited a country;
        watched a film; read a novel; spent money on a meal; walked a long way; afraid of heights;
        a fan of a band; interested in history; have a meeting every week; drink tea every day;
        take the bus to work; go to bed at ten; use a laptop; work late shifts; an appointment""",
}
_TOPICS = {
    "standing": """has diabetes; has epilepsy; has asthma; has a heart condition; is coeliac;
        takes medication every day; carries an inhaler; uses a wheelchair; is deaf; is dyslexic;
        is colour-blind; is pregnant; cannot eat gluten; is left-handed; is married; is retired;
        teaches at a school; runs a business; manages a team; studies at university;
        is a native speaker; blood type; pronouns; date of birth; home address; time zone""",
    "ordinary": """likes a food; enjoys a sport; plays an instrument; has a hobby; keeps plants;
        watches films; reads books; uses an app; owns a gadget; drives a car; drinks coffee;
        runs on weekends; has a cold; has a meeting; has a pet; is a fan; eats breakfast;
        runs a server; works out at the gym; is learning a language; has an appointment""",
}
_CAPITALISED = {
    "name": "Anna; Tom; Maria; David; Priyanka; Ahmed; Yuki; Olga; Kwame; Sofia; Lars; Mei; Sam",
    "group": """Irish; Greek; Swiss; Thai; Canadian; Nigerian; Indian; Dutch; Kurdish; Latino;
        Catholic; Muslim; Jewish; Hindu; Buddhist; Sikh; Deaf; Autistic; Vegan; Gemini; Sorry""",
}
_DESTINATIONS = {
    "tool": """Postgres; MySQL database; Python; Rust; TypeScript; Linux; Windows; Android; iPhone;
        Kubernetes; AWS cloud; GitHub; Vim editor; Firefox browser; Gmail; Slack; Notion app""",
    "place": """Paris; Berlin; Leeds; Texas; Seattle; Canada; Japan; Lagos; Mumbai; Sydney; Lima;
        Oslo; Porto; Krakow; Cairo; a city; a village; the countryside""",
}


class Meaning:
    def __init__(self, embed: Embed | None) -> None:
        self._embed = embed
        self._duration = Prototypes(embed, _DURATION, floor=0.5)
        self._destinations = Prototypes(embed, _DESTINATIONS, floor=0.42)
        self._capitalised = Prototypes(embed, _CAPITALISED, floor=0.3)
        self._topics = Prototypes(embed, _TOPICS, floor=0.5)

    def is_a_name(self, word: str) -> bool:
        return self._capitalised.label(word) == "name"

    def is_a_tool(self, name: str) -> bool:
        return self._destinations.label(name) == "tool"

    def is_passing(self, predicate: str) -> bool:
        return self._duration.label(predicate) == "passing"

    def may_last(self, predicate: str) -> bool:
        is_lasting = self._duration.label(predicate) == "lasting"
        return is_lasting or not self._embed or self.is_standing(predicate)

    def is_standing(self, predicate: str) -> bool:
        return self._topics.label(predicate) == "standing"

    def closeness(self, one: str, other: str) -> float:
        if not self._embed:
            return 0.0
        first, second = self._embed([one, other])
        return float(first @ second)
