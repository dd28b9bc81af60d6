"""One memory for several agents: what a grant gives another agent, and what it keeps from it."""

import json
import os
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from hippocampus import Hippocampus
from hippocampus.erasure import selections
from hippocampus.memories import diary, editing, forget, injection
from hippocampus.memories.recall import Recaller
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.lessons import Lesson
from hippocampus.search.results import Options
from hippocampus.sharing.clients.client import Client
from hippocampus.wiring import open_workspace
from tests.chat.conftest import Chat
from tests.support.episodes import remembered, said, summed_up
from tests.support.fake_openclaw import FakeHost
from tests.support.transcripts import SqliteHost, reply

WORDS = ("Biscuit", "Pretzel", "Okafor", "quince", "Tromso", "Clawd", "vetbill", "Zanzibar")
QUESTION = "my dog Biscuit Pretzel, manager Okafor, allergic quince, Tromso, Clawd, vetbill"


class Site:
    """`main` has the store, and `work` is the other agent."""

    def __init__(self, ws, monkeypatch):
        self.ws, self.office = ws, ws.folder / "office"
        self.host = FakeHost(ws.host, ws.root, monkeypatch)
        monkeypatch.delenv("WORKSPACE")
        self._chats = {}
        self.configure(main=ws.root, work=self.office, shop=ws.folder / "shop")
        self.install("main")

    def configure(self, **folders):
        entries = {name: {"workspace": str(folder)} for name, folder in folders.items()}
        owner = {"ownerAllowFrom": ["telegram:1001"]}
        self.host.configure(
            **self.host.config | {"agents": {"entries": entries}, "commands": owner}
        )

    def install(self, agent, code=0):
        flags = ("--yes", "--no-cron", "--decider=rules")
        return self.ws.run("install", *flags, "--agent", agent, code=code)

    def share(self, *flags, code=0):
        return self.ws.run("consent", "grant", "share", "--agent", "work", *flags, code=code).err

    def tell(self, agent, text, answer=None, **who):
        if agent not in self._chats:
            chat = self._chats[agent] = SqliteHost(self.ws.folder / f"chats of {agent}")
            folder = self.ws.host / "agents" / agent
            folder.parent.mkdir(exist_ok=True)
            chat.sessions.parent.rename(folder)
            chat.path = folder / "agent" / chat.path.name
        place = {"session": f"with-{agent}", "key": f"agent:{agent}:main"}
        self._chats[agent].say(text, **place, **who)
        if answer:
            self._chats[agent].append(reply(answer), **place)

    def as_work(self, *args, **options):
        with patch.dict(os.environ, HIPPOCAMPUS_CALLER="work"):
            return self.ws.run(*args, **options)

    @contextmanager
    def warm(self, agent="work"):
        """What the plugin's process for an agent keeps between turns."""
        context = open_workspace(agent=agent, may_borrow=True)
        with closing(Recaller(context)) as recaller:
            yield context, recaller

    def routed(self):
        [settings] = self.ws.host.rglob("agents.json")
        agents = json.loads(settings.read_text())["agents"]
        return {name: list(entry.get("sharedWith", ())) for name, entry in agents.items()}

    def findings(self):
        found = self.ws.json("doctor", code=None)["findings"]
        return [one["code"] for one in found if one["check"] == "agents"]


@pytest.fixture
def site(bare, monkeypatch):
    return Site(bare, monkeypatch)


def block(warm, prompt):
    return injection.block_for(*warm, injection.Request(prompt))


def named(*texts):
    return {word for word in WORDS if word in str(texts)}


def everything_given(site, warm):
    """The planted words in each thing that an agent can be given."""
    context, recaller = warm
    asked = [recaller.recall(q, Options(top=50), peek=True) for q in (QUESTION, *WORDS)]
    opening = injection.Request("hello again", opening=True)
    return {
        "core": named(site.as_work("load-core").out, site.as_work("load-core", "--json").out),
        "recall": named(asked, recaller.recall("mem_001 mem_002 mem_003", Options(), peek=True)),
        "block": named([block(warm, f"tell me about my {word}") for word in WORDS]),
        "diary": named(diary.diary(context, recaller, week=True)),
        "agenda": named(diary.agenda(context, recaller)),
        "handover": named(injection.handover_for(context, recaller, opening)),
    }


def plant(ws):
    """One sentence gives a memory of a shared topic, one of another, and one of none."""
    turns = said(ws, "My dog is Biscuit, my manager is Okafor and I love Tromso.", days_ago=2)
    summed_up(turns, done="Talked about the manager Okafor.")
    dog = remembered("User's dog is Biscuit", *turns, topic="Pets", standing=True)
    boss = remembered("User's manager is Okafor", *turns, topic="work", standing=True)
    remembered("User loves Tromso", *turns, standing=True)
    health = said(ws, "Quite a rash today, after the quince.", days_ago=3)
    summed_up(health, done="Looked into the rash after quince.")
    remembered("User reacts to quince", *health, topic="pets", standing=True, sensitive=True)
    remembered("I am called Clawd", *turns, topic="pets", domain="self", voice="agent", pinned=True)
    remembered("User's dog is Pretzel", topic="family", status="superseded", superseded_by=dog)
    soon = datetime.now(UTC).date() + timedelta(days=2)
    remembered("User takes Biscuit to the vet", topic="pets", event_date=soon, until=soon)
    remembered("User flies to Zanzibar", topic="travel", event_date=soon, until=soon)
    said(ws, f"The vetbill is due on {soon:%d %B %Y}.", days_ago=4)
    return dog, boss


def test_each_grant_gives_the_same_in_core_block_recall_diary_agenda_and_handover(site):
    plant(site.ws)
    site.share("--topic", "pet")
    with site.warm() as warm:
        given = everything_given(site, warm)
        assert given.pop("diary") == given.pop("handover") == set()
        assert given == {way: {"Biscuit"} for way in ("core", "recall", "block", "agenda")}

        site.ws.run("consent", "grant", "sensitive", "--agent", "work")
        assert set().union(*everything_given(site, warm).values()) == {"Biscuit", "quince"}

        site.share()
        given = everything_given(site, warm)
        assert set().union(*given.values()) == set(WORDS) - {"quince", "Clawd", "vetbill"}
        assert given["diary"] == given["handover"] == {"Okafor"}

        site.share("--sensitive")
        assert set().union(*everything_given(site, warm).values()) == set(WORDS) - {"Clawd"}

        site.ws.run("consent", "revoke", "sensitive", "--agent", "work")
        assert "quince" not in str(warm[1].recall("quince", Options()))

    assert named(site.ws.run("load-core").out) >= {"Okafor", "quince", "Clawd"}
    assert "Okafor" in (site.ws.root / "HIPPOCAMPUS_CORE.md").read_text()
    assert not site.office.exists()


@pytest.mark.slow
def test_the_grant_says_what_it_leaves_out_and_a_memory_can_be_given_a_topic(site):
    site.ws.run("remember", "I live in Tromso")
    remembered("User's dog is Biscuit", topic="pets")

    told = site.share("--topic", "Pets, home")

    assert "knows 1 of 2 memories" in told
    assert "No memory has the topic home yet. The largest are: pets." in told
    assert "having no topic: 1 memory" in told
    assert "only read it" in site.as_work("load-core").out
    assert "Tromso" not in site.as_work("load-core").out

    site.ws.run("topic", "“Home”", "mem_001")

    assert "Tromso" in site.as_work("load-core").out
    assert site.ws.json("topic") == {"Home": 1, "pets": 1}
    assert [m["id"] for m in site.ws.json("topic", "homes")] == ["mem_001"]
    assert site.ws.json("status")["shared_with"] == {
        "work": "topics Pets, home; not sensitive ones; reads only"
    }
    log = (site.ws.home / "audit.jsonl").read_text()
    assert '"client":"work","writes":false,"topics":2' in log
    assert "Pets" not in log


@pytest.mark.slow
def test_a_shared_memory_is_found_among_many_hidden_ones_and_over_mcp_too(site):
    said(site.ws, *(f"The dog, the dog, the dog, number {n}." for n in range(150)))
    dog = remembered("User took in a small brown dog that is called Biscuit", topic="pets")
    boss = remembered("User's manager is Okafor")
    for text, basis in (("Plan walks for Pretzel", dog), ("Plan talks with Zanzibar", boss)):
        lesson = Lesson("move", "it helps", "always", ["planning"], datetime.now(UTC))
        lesson.came_from = [basis]
        remembered(text, topic="pets", domain="self", lesson=lesson)
    site.share("--topic", "pets")

    assert named(site.as_work("recall", "dog").out) == {"Biscuit"}
    assert named(site.as_work("recall", "plan the walks and talks").out) == {"Pretzel"}
    assert named(Client(open_workspace(), "work").list()) == {"Biscuit", "Pretzel"}


def test_a_reading_agent_changes_nothing_and_its_chats_stay_out(site):
    site.ws.run("remember", "I live in Tromso")
    site.share()
    site.tell("work", "My manager is called Okafor.")
    site.tell("work", "Forget that I live in Tromso.")

    with site.warm() as (context, recaller):
        assert recaller.recall("where do I live? Tromso", Options()).status == "found"
        for change in (
            lambda: editing.remember(context, "I keep bees"),
            lambda: editing.edit(context, "mem_001", "I live in Oslo"),
            lambda: forget.forget(context, selections.by_text("Tromso"), lambda shown: True),
        ):
            with pytest.raises(RefusedError, match="may only read"):
                change()
    for command in (["list"], ["export", "-"], ["consent", "grant", "share", "--agent", "work"]):
        assert "through its tools" in site.as_work(*command, code=3).err
    site.ws.run("encode")

    assert site.ws.contents() == ["User lives in Tromso"]
    assert site.ws.holding("Okafor") == []
    assert not list((site.ws.home / "touches").glob("*"))


def test_a_writing_agents_chats_are_kept_from_the_grant_on_and_name_it(site):
    site.tell("main", "I live in Tromso.")
    site.ws.run("encode")
    site.tell("work", "My dog is called Pretzel.")
    site.tell("work", "Forget that I live in Tromso.")
    site.share("--write", "--topic", "travel")
    site.tell("work", "My manager is called Okafor.", "Okafor, noted. I will call myself Clawd.")
    site.tell("work", "My sister lives in Zanzibar.", sender="666")
    site.share("--write", "--topic", "pets")
    site.ws.run("encode")

    listed = {m["content"]: m["learnedBy"] for m in site.ws.json("list") if m["domain"] != "self"}
    assert listed == {"User lives in Tromso": ["main"], "User's manager is called Okafor": ["work"]}
    assert site.ws.holding("Pretzel") == site.ws.holding("Zanzibar") == []
    assert "learned by work" in site.ws.run("show", "mem_002").out
    assert "learned by work" in site.ws.run("recall", "manager").out
    assert "Okafor" in site.as_work("recall", "manager").out
    assert "Tromso" not in site.as_work("recall", "live in Tromso").out

    site.ws.run("edit", "mem_002", "User's manager is called Okafor-Lind")
    assert "Okafor-Lind" in site.as_work("recall", "manager").out

    site.ws.run("forget", "--learned-by", "work", "--yes")
    site.ws.run("encode", "--whole")
    assert site.ws.holding("Okafor") == []
    assert site.ws.contents() == ["User lives in Tromso"]


@pytest.mark.slow
def test_no_agent_takes_anothers_words_or_notices_for_its_own(site):
    site.share("--write", "--sensitive")
    site.tell("work", "Which room did we book?", "We booked the Zanzibar room on floor two.")
    site.tell("work", "I keep bees.")
    site.ws.run("encode")
    site.tell("work", "Forget that I keep bees.")
    [turn, *_] = open_workspace().store.journal.on(str(datetime.now(UTC).date()))
    remembered("I am called Clawd", turn, domain="self", voice="agent", pinned=True)

    with site.warm("main") as main, site.warm() as work:
        asked = "what did we say about which room we booked earlier?"
        for_main, for_work = block(main, asked), block(work, asked)

    assert '(another agent: "We booked' in for_main
    assert '(you: "We booked' in for_work
    assert "erased 1 memory" in for_work
    assert "erased" not in for_main
    assert "Clawd" in site.as_work("load-core").out
    assert "Clawd" not in site.ws.run("load-core").out


@pytest.mark.slow
def test_a_writing_agent_can_change_only_what_it_is_shown(site):
    site.ws.run("remember", "My manager is called Okafor")
    dog = remembered("User's dog is called Biscuit", topic="pets")
    site.share("--write", "--topic", "pets")

    with site.warm() as (context, _):
        assert editing.remember(context, "My manager is called Okafor") == []
        with pytest.raises(BadInputError, match="No memory has the id"):
            editing.edit(context, "mem_001", "User's manager is Lind")
        assert not forget.preview(context, selections.by_id(context, "mem_001")).plan().memories
        assert editing.edit(context, dog, "User's dog is called Pretzel").learned_by() == ["work"]
        forget.forget(context, selections.by_text("dog is called"), lambda shown: True)

    assert site.ws.contents() == ["User's manager is called Okafor"]
    assert site.ws.holding("Biscuit") == site.ws.holding("Pretzel") == []


@pytest.mark.parametrize(
    "command",
    ["consent revoke share --agent Work", "consent revoke share", "uninstall --agent work"],
)
@pytest.mark.slow
def test_revocation_holds_from_the_next_turn_of_a_warm_process(site, command):
    remembered("User's dog is Biscuit")
    site.share("--write")
    assert site.routed() == {"main": ["work"]}
    with site.warm() as warm:
        assert "Biscuit" in block(warm, "what should I feed my dog?")

        site.ws.run(*command.split())

        assert block(warm, "what should I feed my dog?") == ""
        with pytest.raises(RefusedError, match="no longer shared"):
            warm[1].recall("dog", Options())
    site.tell("work", "My manager is called Okafor.")
    site.share("--write")
    site.ws.run("encode")
    assert site.ws.holding("Okafor") == []


@pytest.mark.slow
def test_why_hides_what_a_narrower_grant_does_and_exclusions_hold(site):
    remembered("User's dog is Biscuit")
    site.share()
    with site.warm() as warm:
        block(warm, "what should I feed my dog?")
        assert named(injection.last(warm[0])) == {"Biscuit"}
        assert injection.last(open_workspace()) is None

        site.ws.run("consent", "exclude", "work")
        assert block(warm, "what should I feed my dog?") == ""

        site.share("--topic", "travel")
        assert named(injection.last(warm[0])) == set()


@pytest.mark.slow
def test_an_agents_own_store_is_set_aside_only_when_agreed_and_nothing_of_it_is_lost(site):
    site.tell("work", "My manager is called Okafor.")
    site.install("work")

    assert "with 1 memory" in site.share(code=3)
    assert site.routed() == {"main": [], "work": []}

    assert f"is kept in {site.office / 'memory'}" in site.share("--yes")
    assert site.routed() == {"main": ["work"]}
    assert "uninstall --agent work" in site.install("work", code=3).err

    with patch.dict(os.environ):
        site.ws.run("--workspace", site.office, "export", site.ws.folder / "own.json")
    site.ws.run("import", site.ws.folder / "own.json")
    assert [m["learnedBy"] for m in site.ws.json("list")] == [["work"]]

    (site.office / "MEMORY.md").write_text("- The manager is Okafor\n")
    beyond = "\n".join(site.ws.json("forget", "--match", "Okafor", "--yes")["out_of_reach"])
    assert f"{site.office / 'MEMORY.md'}, which is yours" in beyond
    assert "the memory that 'work' has of its own" in beyond

    assert "install --agent work" in site.ws.run("uninstall", "--agent", "work").out
    site.install("work")
    assert "Okafor" in site.as_work("list").out


@pytest.mark.slow
def test_forgetting_a_word_that_is_a_shared_topic_reports_no_false_trace(site):
    remembered("User has two pets", topic="pets")
    site.share("--topic", "pets")

    receipt = site.ws.json("forget", "--match", "pets", "--yes")

    assert (receipt["memories"], receipt["traces"]) == (["mem_001"], [])
    assert any("a shared topic" in place for place in receipt["out_of_reach"])


@pytest.mark.slow
def test_doctor_finds_a_grant_that_the_host_has_drifted_from(site):
    site.share()
    assert site.findings() == []
    site.configure(main=site.ws.root, shop=site.ws.folder / "shop")
    assert site.findings() == ["sharing-unknown-agent"]
    site.configure(main=site.ws.root, work=site.office)

    assert "work cannot use this memory" in site.ws.run("uninstall").err
    assert site.findings() == ["sharing-missing"]
    site.install("main")
    assert site.routed() == {"main": ["work"]}

    Hippocampus().revoke_client("work")
    assert site.as_work("load-core").out == ""
    assert site.findings() == ["sharing-ended"]
    site.ws.run("doctor", "--fix", code=None)
    assert site.routed() == {"main": []}


@pytest.mark.slow
def test_a_grant_that_could_not_hold_is_refused_with_its_remedy(site):
    site.install("shop")
    grant = ("consent", "grant", "share")
    for flags, remedy in (
        (["--agent", "wrok"], "Give one of: work, shop"),
        (["--agent", "main"], "Name the agent"),
        (["--agent", "work", "--topic", " "], "A topic is a word or two"),
        (["--agent", "work", "--client", "work"], "not both"),
        (["--client", "editor", "--topic", "pets"], "go with"),
    ):
        assert remedy in site.ws.run(*grant, *flags, code=2).err
    assert "no grant" in site.ws.run("consent", "grant", "sensitive", "--agent=work", code=2).err
    assert site.ws.json("consent", "show")["clients"] == {}

    site.share()
    assert "with --agent" in site.ws.run(*grant, "--client", "work", code=2).err
    with patch.dict(os.environ, AGENT_ID="shop"):
        for agent in ("work", "main"):
            assert "has one memory" in site.ws.run(*grant, "--agent", agent, "-y", code=3).err
    site.configure(main=site.ws.root, work=site.ws.root)
    assert "this store's folder" in site.share(code=3)


@pytest.mark.slow
def test_sharing_from_the_chat_limits_every_command_and_tool_of_the_other_agent(site):
    dog, boss = plant(site.ws)
    (site.ws.root / "MEMORY.md").write_text("The manager is Okafor.\n")
    site.office.mkdir()
    (site.office / "MEMORY.md").write_text("The dog is Biscuit.\n")
    chat = Chat(site.ws)
    unclear, shared, listed = chat.type(
        "share work no write", "Share with Work about pets.", "share"
    )
    assert "Nothing was shared" in unclear
    assert "knows 2 of" in shared
    assert "work: topics pets; not sensitive ones; reads only" in listed

    def tool(name, **arguments):
        return {"action": "tool", "name": name, "arguments": arguments}

    looking = [
        "",
        "list",
        "recent",
        "status",
        "why",
        "why 1",
        "why 2",
        "search my manager",
        "topic",
    ]
    changing = ["remember I keep bees", "fix 1 My dog is Rex", "forget 1", "share work write"]
    with patch.dict(os.environ, AGENT_ID="work"):
        read = chat.ask(
            {"prompt": "tell me about my dog and my manager", "opening": True},
            *({"action": "command", "text": text} for text in looking),
            tool("hippocampus_recall", query="my manager and my dog"),
            tool("hippocampus_diary", week=True),
            tool("hippocampus_agenda"),
            tool("memory_search", query="manager"),
            tool("memory_get", path="MEMORY.md"),
            tool("memory_get", path=str(site.ws.root / "MEMORY.md")),
        )
        refused = chat.ask(
            *({"action": "command", "text": text} for text in [*changing, "slot on", "jobs"]),
            tool("hippocampus_remember", fact="I keep bees"),
            tool("hippocampus_correct", id=dog, fact="User's dog is Rex"),
            tool("hippocampus_forget", fact="manager", ids=[boss]),
            {"action": "capture"},
            {"action": "deleted", "session": "c1"},
        )
        assert "anyway" in chat.memory("pause")

    assert named(read) == {"Biscuit"}
    assert "2 memories" in read[1]["text"]
    assert "Learned by main" in read[6]["text"]
    assert [sorted(answer) for answer in refused] == [["context", "error"]] * len(refused)

    assert "The notes of the agent work may still say it" in chat.type("forget 1", "yes")[1]
    with site.warm() as warm:
        assert "MEMORY.md line 1" in block(warm, "good morning")
    assert "Tromso" in chat.memory("topic places 3")
    assert "No longer shared" in chat.memory("unshare work")
    assert site.routed() == {"main": []}


@pytest.mark.slow
def test_an_erasure_by_a_limited_agent_quotes_nothing_that_is_hidden(site):
    plant(site.ws)
    site.share("--write", "--topic", "pets")

    with patch.dict(os.environ, AGENT_ID="work"):
        told = Chat(site.ws).type("forget manager", "forget dog", "yes")

    assert "Nothing in memory has those words" in told[0]
    assert "Forgotten" in told[2]
    assert named(told) == {"Biscuit"}
    assert "User's manager is Okafor" in site.ws.contents()
    assert site.ws.holding("Pretzel") == []
