"""Reading a model's reply, and what the checks let through."""

import json
from datetime import date

import pytest

from hippocampus.capture.extractors import checks
from hippocampus.capture.extractors.reply import parse
from hippocampus.records.errors import ModelError
from tests.support.stub_model import decision, reply
from tests.support.windows import window_of

ITEM = decision("create", "I write ``` and </think> often", "User writes ``` often")
WHOLE = reply(ITEM)
THOUGHT = f"<think>Perhaps {reply(decision('skip'))} or {{this}}</think>"

# Each line is what was said | the fact, with "question >> " before a short answer.
FAITHFUL = """\
I keep bees. | The user keeps bees
I can't stand cilantro. | User dislikes cilantro
I hate early meetings. | User does not like early meetings
I’m a nurse at St Olav's. | User works as a nurse at St Olav's
I teach maths. | User is a maths teacher
We moved to Galway. | User lives in Galway
I picked up the cello. | User started playing the cello
I bought a Volvo. | User purchased a Volvo
We adopted a beagle, Rufus. | User has a dog named Rufus
My son is called Ilo. | User has a son named Ilo
My mum lives in Perth. | User's mother lives in Perth
I have two kids. | User has 2 children
I'm thirty-four. | User is 34 years old
I'm 34. | User is 34 years old
My rent is 1,200 euros. | User pays 1200 euros in rent
My budget is 5k. | User's budget is 5,000
Standup is at 9am. | User's standup is at 9:00 AM
I work from home. | User works from home
I'm from Italy. | User is Italian
I don't eat meat, I'm vegan. | User is vegan
I don't eat meat, I'm vegan. | User is vegan and does not eat meat
I don't drink coffee, just tea. | User drinks tea
I don't eat pork, beef or lamb. | User does not eat beef
I can't eat gluten. | User is gluten intolerant
I drink coffee without sugar. | User drinks coffee
I drink coffee without sugar. | User takes no sugar in coffee
I tried sushi and hated it. | User dislikes sushi
I quit smoking. | User no longer smokes
I sold my Volvo. | User no longer owns a Volvo
I used to live in Paris. | User previously lived in Paris
Don't forget that I take insulin. | User takes insulin
I can't live without coffee. | User loves coffee
No, I live in Oslo. | User lives in Oslo
Please never use emojis. | User does not want the agent to use emojis
Keep your answers brief. | User prefers concise responses
Let's go with Postgres for the shop. | User decided to use Postgres for the shop
I'm really anxious about my exam. | User feels anxious about their exam
The boiler was serviced yesterday. | User's boiler was serviced on 2025-03-09
I fly to Oslo tomorrow. | User flies to Oslo on Tuesday, March 11, 2025
Dentist Friday at 3pm. | User has a dentist appointment on 2025-03-14 at 15:00
My passport runs out in May. | User's passport expires in May 2025
My birthday is 5 May. | User's birthday is on May 5
The exam is in a fortnight. | User's exam is on 2025-03-24
Where do you live? >> Tartu | User lives in Tartu
Do you eat meat? >> No. | User does not eat meat
Do you have a driving licence? >> Yes, I do. | User has a driving licence
How many kids do you have? >> Three | User has 3 kids
Ich vertrage keine Walnüsse. | Der Nutzer verträgt keine Walnüsse
Ich wohne in Köln. | User wohnt in Köln
Ich fliege morgen nach Wien. | User fliegt am 2025-03-11 nach Wien
Tengo dos gatos. | El usuario tiene dos gatos
No como carne. | El usuario no come carne
Je suis allergique aux noix. | L'utilisateur est allergique aux noix
Я живу в Москве. | Пользователь живёт в Москве
我对花生过敏。 | 用户对花生过敏
私は猫を飼っています。 | ユーザーは猫を飼っている
""".splitlines()
INVENTED = """\
Sounds right to me. | Owns a kayak
Sounds right to me. | User restores clocks
I keep bees. | User keeps goats
I keep bees. | User keeps bees and sells honey at the market
I keep bees. | User keeps 12 bees
I keep bees. | User does not keep bees
I keep bees. | User
I'm allergic to peanuts. | User is allergic to shellfish
My sister is a nurse. | User's sister is a doctor
My sister lives in Oslo. | User's brother lives in Oslo
My sister Maria lives in Oslo. | User's sister Marianne lives in Oslo
My sister lives in Oslo. | Anna lives in Oslo
I live in Austria. | User lives in Australia
I’m a nurse in Zürich. | User is a nurse in Geneva
I have two kids. | User has three kids
I'm 34. | User is 43 years old
My rent is 1,200 euros. | User's rent is 1,300 euros
Standup is at 9am. | User's standup is at 10am
I don't eat meat. | User eats meat
I don't eat pork, beef or lamb. | User eats beef
I don't like jazz, but I love opera. | User loves jazz
I don't like jazz, but I love opera. | User dislikes opera
I hate cilantro. | User likes cilantro
I love cilantro. | User hates cilantro
I stopped smoking. | User smokes
I used to live in Paris. | User lives in Paris
No, I live in Oslo. | User does not live in Oslo
I drink coffee without sugar. | User does not drink coffee
I fly to Oslo tomorrow. | User flies to Oslo on 2025-04-02
I fly to Oslo on Friday. | User flies to Oslo on Sunday
I married Sam. | User married Sam in 2019
My birthday is 5 May. | User's birthday is on May 6
Do you eat meat? >> No. | User eats meat
Do you eat meat? >> Yes. | User does not eat meat
Do you eat meat? >> Yes. | User owns a kayak
Do you live in Riga? >> No, Tartu. | User lives in Riga
Ich vertrage keine Walnüsse. | User verträgt Walnüsse
Ich wohne in Köln. | User wohnt in Bonn
Я живу в Москве. | Пользователь живёт в Казани
我不吃肉。 | 用户吃肉
""".splitlines()


@pytest.fixture
def judge(meaning):
    return lambda answer, *turns: checks.judge(parse(answer), window_of(*turns), meaning)


@pytest.fixture
def verdict_on(judge):
    def verdict(line, quote=None):
        said, fact = line.split(" | ")
        question, _, text = said.rpartition(" >> ")
        turns = [f"> {question}", text] if question else [text]
        return judge(reply(decision("create", quote or text, fact)), *turns)

    return verdict


@pytest.mark.parametrize(
    "text",
    [
        WHOLE,
        f"```json\n{WHOLE}\n```",
        f"{THOUGHT}\n{WHOLE}",
        f"{THOUGHT.removeprefix('<think>')}\n{WHOLE}",
        f"{THOUGHT}\n```json\n{WHOLE}\n```",
        f"Here it is:\n{WHOLE}\nI hope that {{this}} helps [1].",
        json.dumps([ITEM], indent=2),
        json.dumps(ITEM),
        json.dumps(dict(reversed(ITEM.items()))),
        WHOLE.replace("}]", "},]"),
    ],
)
def test_the_same_item_is_read_from_any_wrapper(text):
    parsed = parse(text)

    assert (parsed.facts, parsed.complete) == ([ITEM], True)


@pytest.mark.parametrize(
    "text",
    ["", "I cannot help with that.", "{}", WHOLE[:30], THOUGHT[:-8], "[" * 100_000],
    ids=range(6),
)
def test_a_reply_without_decisions_is_an_error_and_not_a_skip(text):
    with pytest.raises(ModelError):
        parse(text)


def test_a_reply_cut_short_settles_only_the_signals_that_it_got_past(judge):
    text = reply(*(decision("skip", signal=n) for n in (1, 2, 3)))[:-20]

    verdict = judge(text, *(f"Remark {n}" for n in range(4)))

    assert ([signal.text for signal in verdict.settled], len(verdict.unsettled)) == (
        ["Remark 0"],
        3,
    )


@pytest.mark.parametrize(
    "item",
    [
        "skip",
        {"signal": [1], "action": "skip"},
        decision("skip", signal=2),
        decision("delete"),
        decision("create", "I ride a tandem", "Rides a tandem. " * 900),
        decision("create", "I ride a unicycle", "User rides a tandem"),
        decision("create", "ride a tan", "User rides a tandem"),
        decision("create", "", "User rides a tandem"),
        decision("create", "I ride a tandem", "User's tandem password is [redacted]"),
        decision("supersede", "I ride a tandem", "User rides a tandem", memory=7),
    ],
)
def test_a_malformed_decision_is_refused_without_quoting_the_chat(item, judge):
    verdict = judge(reply(item), "I ride a tandem.")

    assert (verdict.decisions, verdict.settled, len(verdict.refusals)) == ([], [], 1)
    assert "tandem" not in verdict.refusals[0].reason


def test_a_repeated_sentence_is_cut_to_one(verdict_on):
    (decided,) = verdict_on("I ride a tandem. | " + "Rides a tandem. " * 9).decisions

    assert decided.fact.content == "Rides a tandem"


@pytest.mark.parametrize("line", FAITHFUL)
def test_a_faithful_rewording_is_accepted(line, verdict_on):
    verdict = verdict_on(line)

    assert (verdict.refusals, len(verdict.decisions)) == ([], 1)


@pytest.mark.parametrize("line", INVENTED)
def test_an_invention_is_refused_and_its_signal_still_waits(line, verdict_on):
    verdict = verdict_on(line)

    assert (verdict.decisions, len(verdict.unsettled)) == ([], 1)


def test_a_quote_cannot_leave_out_the_not(verdict_on):
    assert verdict_on("I don't eat meat. | User eats meat", quote="eat meat").decisions == []


@pytest.mark.parametrize(
    ("line", "until"),
    [
        ("I fly to Oslo tomorrow. | User flies to Oslo on 2025-03-11", date(2025, 3, 11)),
        ("I fly to Oslo tomorrow. | User flies to Oslo tomorrow", date(2025, 3, 11)),
        ("I'm flying on Friday. | User is flying on Friday", date(2025, 3, 14)),
        ("I'll retire in two weeks. | User will retire in two weeks", date(2025, 3, 30)),
        ("I'm away 2 May to 9 May. | User is away 2025-05-02 to 2025-05-09", date(2025, 5, 9)),
        ("I fell yesterday. | User fell on 2025-03-09", None),
        ("I took up chess this year. | User took up chess in 2025", None),
        ("My birthday is 5 May. | User's birthday is on 2025-05-05", None),
    ],
)
def test_only_a_plan_ends_with_its_date(line, until, verdict_on):
    (decided,) = verdict_on(line).decisions

    assert decided.fact.until == until


@pytest.mark.parametrize(
    "text",
    [
        "{'decisions': [{'signal': 1, 'fact': 'Rows', 'standing': True}]}",
        '{decisions: [{signal: 1, fact: "Rows", standing: true}]}',
        '[{"signal": 1 "fact": "Rows", /* it\'s so */ "standing": true,} // done\n]',
    ],
)
def test_sloppy_json_is_repaired(text):
    parsed = parse(text)

    assert parsed.facts == [{"signal": 1, "fact": "Rows", "standing": True}]
    assert parsed.complete


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_a_reply_cut_anywhere_gives_only_whole_decisions(spell):
    items = [decision("create", 'I type "}]" a lot', f"User types }}] {n} times") for n in (2, 3)]
    text = spell({"decisions": items})
    first_end = text.index(spell(items[0])) + len(spell(items[0]))

    for length in range(first_end):
        with pytest.raises(ModelError):
            parse(text[:length])
    for length in range(first_end, len(text) - 2):
        parsed = parse(text[:length])
        assert (parsed.facts, parsed.complete) == (items[:1], False)


@pytest.mark.parametrize(
    "text", ['{"decisions": [...]}', '{"decisions": [none]}', "[{???}]", '{"decisions": [']
)
def test_an_unreadable_list_is_not_an_empty_one(text):
    with pytest.raises(ModelError):
        parse(text)


@pytest.mark.parametrize("text", ["[]", "```json\n[ ]\n```", '{"decisions": []}'])
def test_an_empty_list_is_a_whole_answer(text):
    parsed = parse(text)

    assert (parsed.facts, parsed.complete) == ([], True)
