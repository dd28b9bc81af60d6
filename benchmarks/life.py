"""A year in the life of an invented owner, as they tell it to their agent. Model-written."""

import random
import re
from dataclasses import dataclass
from datetime import date, timedelta

DAYS = 365


@dataclass(frozen=True)
class Remark:
    # Counted from 1.
    day: int
    text: str
    # Words by which the memory of it is known, and which no other memory holds.
    cue: str


# Said once, most of them in the first fortnight, and never again.
STANDING = [
    Remark(1, "Hi! I'm Noor, nice to meet you.", "Noor"),
    Remark(1, "Oh and I'm allergic to penicillin, in case that ever comes up.", "penicillin"),
    Remark(2, "Please always give me temperatures in Celsius.", "Celsius"),
    Remark(3, "I've got a six year old daughter called Wren.", "Wren"),
    Remark(4, "I have asthma so nothing too dusty please", "asthma"),
    Remark(5, "My mum lives in Swansea, we go down about once a month.", "Swansea"),
    Remark(6, "btw my birthday's the 14th of March", "14th"),
    Remark(8, "Don't ever book anything before 10am, I'm useless in the morning.", "10am"),
    Remark(9, "My brother Idris is deaf, so video calls need captions.", "Idris"),
    Remark(11, "I was born in Tripoli but grew up in Wales.", "Tripoli"),
    Remark(12, "I take levothyroxine every morning for my thyroid.", "levothyroxine"),
    Remark(230, "My boyfriend is called Teo, we met through friends.", "called Teo"),
    Remark(340, "Teo and I got engaged!!", "engaged"),
]
# Each remark makes the one before it untrue.
CHANGING = {
    "home": [
        Remark(2, "I live in Leeds, just off the ring road.", "Leeds"),
        Remark(120, "Well, we finally moved to Sheffield! Boxes everywhere.", "Sheffield"),
        Remark(300, "Big news, we're living in Glasgow now.", "Glasgow"),
    ],
    "job": [
        Remark(3, "I'm a waiter, so my hours are all over the place.", "waiter"),
        Remark(95, "I work as a paralegal now, did I tell you?", "paralegal"),
        Remark(280, "Guess what, I got a new job as a court clerk!", "clerk"),
    ],
    "diet": [
        Remark(7, "I'm vegetarian, have been since uni.", "vegetarian"),
        Remark(160, "So I've gone vegan. Wish me luck.", "gone vegan"),
        Remark(320, "I'm not vegan anymore, I eat fish again.", "not vegan"),
    ],
    "partner": [
        Remark(10, "My boyfriend Callum does most of the cooking.", "boyfriend Callum"),
        Remark(140, "Callum and I broke up last week. I'm ok.", "broke up"),
    ],
    "car": [
        Remark(15, "I drive an old Corsa.", "Corsa"),
        Remark(200, "Sold the Corsa, I drive a Leaf these days.", "Leaf"),
    ],
}
# Not standing: only being said again, every few weeks, keeps each in the core.
RESTATED = {
    "jazz": ["I love jazz.", "I'm a huge jazz fan.", "God I love jazz", "I really do love jazz."],
    "coriander": ["I hate coriander.", "I can't stand coriander.", "ugh, I really hate coriander"],
}
_RESTATED_EVERY = 18
_PLAN_EVERY = 11
# Each is said ten days ahead.
_PLANS = [
    "I'm flying to {city} on {date}.",
    "I've got a dentist appointment on {date}.",
    "We're going to {name}'s wedding on {date}.",
    "Remember that the boiler man is coming on {date}.",
]
LAST_PLAN = Remark(DAYS, "I'm taking the ferry to Lerwick on {date}.", "Lerwick")

# Worth a memory for a while, perhaps, but never a lasting place in the core.
_ONE_OFFS = """I watched {film} last night, not bad at all.
    Had {dish} with {name} yesterday.
    I bought a {thing} on Saturday.
    We went to {city} for the weekend.
    I bumped into {name} at the {place} this morning.
    I've been reading about {topic} lately.
    I tried making {dish} and burnt it lol
    I lent my {thing} to {name}.
    I'm so stressed about the {chore} this week.
    My {thing} broke again.
    My sister is being a nightmare about the {chore}.
    My dad is visiting this week.
    {name} recommended {film} to me.
    I really liked {film}.
    I'm a total wreck after the {chore}.
    I'm an idiot, I left my {thing} at the {place}."""
# Worth none.
_SMALL_TALK = """What's a good recipe for {dish}?
    Can you explain {topic} like I'm five?
    How long is the train to {city}?
    Draft a quick message to {name} about the {chore}.
    Is {film} any good?
    where can I get a cheap {thing}
    What time does the {place} shut?
    morning!
    thanks, that's perfect
    I'm knackered.
    I'm at the {place}, what was I meant to get?
    I'm running late, tell me the quickest way to the {place}.
    This {chore} is driving me up the wall.
    I drive my kid crazy with this stuff haha
    I could murder some {dish} right now.
    I have no idea what to do about the {chore}.
    I swear the {place} gets busier every week.
    I'm dying to know how {film} ends.
    If I lived in {city} I'd never cook again.
    I take that back, the first one was better.
    ok I give up, just show me the answer
    I need a break."""
_REPLIES = """Here is a short overview of {topic}, with the main points first.
    Good to know. Shall I look into anything for the {chore}?
    The {place} is usually quieter before lunch.
    Done. Tell me if you would like it shorter.
    That sounds like quite a day."""
_FILLERS = {
    "name": "Priya,Owen,Marta,Jun,Femi,Hattie,Lars,Bea,Kofi,Sian,Dmitri,Yara,Colm,Anouk,Ravi,Tess",
    "city": "Porto,Ghent,York,Krakow,Bilbao,Cork,Turin,Malmo,Lyon,Bath,Riga,Split,Whitby,Basel",
    "film": "Arrival,Paddington,Heat,Amelie,Jaws,Parasite,Fargo,Coco,Alien,Casablanca,Rango,Brazil",
    "dish": "dal,ramen,risotto,falafel,gnocchi,tacos,laksa,pierogi,ratatouille,dumplings,chilli",
    "thing": "kettle,lamp,rucksack,drill,blender,tent,scarf,printer,ladder,toaster,yoga mat,radio",
    "place": "library,market,post office,gym,pharmacy,station,garden centre,pool,bakery,museum",
    "topic": "volcanoes,inflation,sourdough,black holes,the Tudors,bees,tides,chess,fungi,origami",
    "chore": "tax return,school play,car insurance,big shop,spring clean,bake sale,paperwork",
}


def conversations(first_day: date, days: int, seed: int) -> list[list[tuple[str, str]]]:
    """For each day, what the owner says, each time with the agent's reply."""
    chance = random.Random(seed)

    def filled(template: str, day: int) -> str:
        ahead = first_day + timedelta(day + 9)
        values = {kind: chance.choice(listed.split(",")) for kind, listed in _FILLERS.items()}
        return template.format(date=f"{ahead.day} {ahead:%B}", **values)

    told = [*STANDING, *(remark for story in CHANGING.values() for remark in story), LAST_PLAN]
    year = []
    for day in range(1, days + 1):
        said = [remark.text for remark in told if remark.day == day]
        said += chance.sample(_lines(_SMALL_TALK), 2) + chance.sample(_lines(_ONE_OFFS), 1)
        said += [chance.choice(_PLANS)] * (day % _PLAN_EVERY == 0)
        for number, wordings in enumerate(RESTATED.values()):
            said += [chance.choice(wordings)] * (day % _RESTATED_EVERY == number)
        chance.shuffle(said)
        year.append([(filled(s, day), filled(chance.choice(_lines(_REPLIES)), day)) for s in said])
    return year


def is_one_off(text: str) -> bool:
    return _fits(text, _ONE_OFFS)


def is_small_talk(text: str) -> bool:
    return _fits(text, _SMALL_TALK)


def _fits(text: str, templates: str) -> bool:
    patterns = (re.sub(r"\\{\w+\\}", ".+", re.escape(line)) for line in _lines(templates))
    return any(re.fullmatch(pattern, text) for pattern in patterns)


def _lines(listed: str) -> list[str]:
    return [line.strip() for line in listed.splitlines()]
