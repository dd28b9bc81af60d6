"""An invented owner's store, with something for every view to show."""

from datetime import UTC, datetime, timedelta

from hippocampus.records.memory import Memory, Source
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.support.episodes import said, summed_up


def day(ahead):
    return datetime.now(UTC).date() + timedelta(ahead)


def fact(text, turn=0, quote="", **fields):
    return text, turn, quote, fields


def conversations():
    """Each has its age in days, its turns, what was remembered of them, and its episode."""
    return [
        (172, ["I borrowed a ladder from my neighbour Tomas.", "> Want a reminder to return it?"],
         [fact("User borrowed a ladder from Tomas", topic="house"),
          fact("User's neighbour is Tomas", standing=True)], {}),
        (120, ["I live in Leith, and I work at Halvard Maps. My boss is Ingrid.", "> Noted."],
         [fact("User lives in Leith", topic="home"),
          fact("User works at Halvard Maps", standing=True, topic="work"),
          fact("User's boss is Ingrid", standing=True, topic="work"),
          fact("Ingrid runs the Atlas project at Halvard Maps", topic="work", domain="world")], {}),
        (64, ["Find a cafe for Friday. I take my coffee black, and never after two.",
              "> Fjord Kaffe opens at eight.", "Perfect. I cycle to work, so that is on my way."],
         [fact("User takes coffee black, and never after two", topic="food"),
          fact("User cycles to work", 2, "I cycle to work", topic="routine")], {}),
        (30, ["What can I bake for Sunday?", "> A quince tart is in season.",
              "Not that, I'm allergic to quince. My sister Runa loves cardamom buns though.",
              "> Cardamom buns it is. They need two hours to rise."],
         [fact("User is allergic to quince", 2, "I'm allergic to quince", standing=True,
               sensitive=True, topic="food"),
          fact("User's sister is Runa", 2, "My sister Runa", standing=True, topic="family"),
          fact("Runa loves cardamom buns", 2, "Runa loves cardamom buns", topic="family")],
         {"decided": "Chose cardamom buns for Sunday, for Runa."}),
        (9, ["Runa lives in Tromsø with Eirik. Her dog is called Pepper.", "> A long way north!",
             "My dentist is Dr Okafor, by the way."],
         [fact("Runa lives in Tromsø with Eirik", topic="family"),
          fact("Runa's dog is called Pepper", topic="family"),
          fact("User's dentist is Dr Okafor", 2, topic="appointments")], {}),
        (4, ["Is there a market near me on Saturdays?", "> There is one on Dock Place, in Leith.",
             "Oh, I moved! I live in Bergen now, by the old wharf.",
             "> Then the fish market is five minutes from you."],
         [fact("User lives in Bergen, by the old wharf", 2,
               "I live in Bergen now, by the old wharf",
               standing=True, topic="home", cues=["where do I live"])],
         {"done": "Found a Saturday market near the new flat in Bergen."}),
        (1, ["Help me plan the canoe. I'm building a cedar one in the garage with Tomas.",
             "> Sixteen feet would suit two. Shall I list the timber?",
             "Yes. And give me the answer first, then the reasoning, always."],
         [fact("User is building a cedar canoe in the garage with Tomas", 0,
               "I'm building a cedar one in the garage with Tomas", topic="hobbies"),
          fact("User wants the answer first, then the reasoning", 2, pinned=True, topic="style")],
         {"done": "Listed the timber for a sixteen-foot cedar canoe.",
          "decided": "Strip planking rather than plywood.",
          "open": "Where to buy the epoxy."}),
        (0.02, ["Runa is visiting Bergen soon, and the Atlas review with Ingrid is before that.",
                "> I have both. Anything else?", "I keep two hives of bees on the roof."],
         [fact("User has the Atlas review with Ingrid", event_date=day(3), topic="work"),
          fact("Runa is visiting Bergen for a long weekend", event_date=day(9), until=day(12),
               topic="family"),
          fact("User keeps two hives of bees on the roof", 2, topic="hobbies")], {}),
    ]  # fmt: skip


def settle(ws):
    """Fill a store, and return the ids of its memories by their content."""
    (ws.root / "IDENTITY.md").write_text("- **Name:** Juniper\n- **Emoji:** 🪶\n")
    made = []
    for age, texts, facts, episode in conversations():
        turns = said(ws, *texts, days_ago=age)
        if episode:
            summed_up(turns, **episode)
        made += [(text, turns[n], quote, fields) for text, n, quote, fields in facts]
    with changing(open_workspace()) as transaction:
        held = {}
        for text, turn, quote, fields in made:
            memory = held[text] = Memory.fresh(transaction.index.new_id(), text, 0.75, turn.day)
            memory.sources = [Source.of(turn, quote or turn.text)]
            for name, value in fields.items():
                setattr(memory, name, value)
        old, new = held["User lives in Leith"], held["User lives in Bergen, by the old wharf"]
        old.status, old.superseded_by, old.superseded_at = "superseded", new.id, new.last_said
        for memory in held.values():
            transaction.index.add(memory)
    return {text: memory.id for text, memory in held.items()}


def add(*contents, **fields):
    """Store memories that rest on no conversation, and return their ids."""
    context = open_workspace()
    with changing(context) as transaction:
        index = transaction.index
        memories = [Memory.fresh(index.new_id(), text, 0.6, context.today()) for text in contents]
        for memory in memories:
            for name, value in fields.items():
                setattr(memory, name, value)
            index.add(memory)
    return [memory.id for memory in memories]
