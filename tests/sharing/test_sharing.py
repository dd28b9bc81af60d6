"""What a client may have, driven in this process and without the SDK."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from hippocampus.memories import tamper_events
from hippocampus.privacy import consent
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.proposals import ProposalRefusedError
from hippocampus.sharing.clients.client import Client
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.support.clock import stopped_at
from tests.support.transcripts import SqliteHost

READS = {
    "recall": lambda client: client.recall("Who keeps bees?"),
    "get": lambda client: client.get("mem_001"),
    "list": lambda client: client.list(),
    "context": lambda client: client.context(),
}
CALLS = READS | {
    "diary": lambda client: client.diary(),
    "agenda": lambda client: client.agenda(),
    "status": lambda client: client.status(),
    "verify": lambda client: client.verify(),
}


WRITES = {
    "propose": lambda client: client.propose("Project Atlas uses Postgres", 0.9),
    "remember": lambda client: client.remember("Project Atlas uses Postgres"),
}


def grant(ws, *flags, name="editor"):
    ws.run("consent", "grant", "share", "--client", name, *flags)
    return Client(open_workspace(), name)


def set_limits(**limits):
    context = open_workspace()
    with changing(context) as transaction:
        agreed = context.consent()
        agreed.thresholds |= limits
        consent.write(transaction, agreed)


def edit_memory(memory_id, **fields):
    with changing(open_workspace()) as transaction:
        for name, value in fields.items():
            setattr(transaction.index.get(memory_id), name, value)


def refusal(call, *args, **options):
    with pytest.raises(RefusedError) as refused:
        call(*args, **options)
    return str(refused.value)


def everything_given(client, *questions):
    """Every reply and refusal that it can get, as one text."""
    replies = [client.recall(question, top=50) for question in questions]
    replies += [client.list(status=s) for s in ("active", "superseded", "archived", "proposed")]
    replies += [client.context(), client.status()]
    for number in range(1, 10):
        try:
            replies.append(client.get(f"mem_{number:03d}"))
        except RefusedError as error:
            replies.append(str(error))
    return msgspec.json.encode(replies).decode().lower()


@pytest.fixture
def bees(ws):
    ws.run("remember", "I keep bees")
    return ws


@pytest.fixture
def noted(monkeypatch):
    found = []
    monkeypatch.setattr(tamper_events, "note", lambda context, what: found.append(what))
    return found


@pytest.mark.parametrize("tool", CALLS)
def test_every_call_needs_the_clients_own_live_grant(bees, tool):
    command = "`hippocampus consent grant share --client editor`"
    grant(bees, name="another")
    client = Client(open_workspace(), "editor")
    assert command in refusal(CALLS[tool], client)

    grant(bees)
    CALLS[tool](client)

    bees.run("consent", "revoke", "share", "--client", "editor")
    assert command in refusal(CALLS[tool], client)
    CALLS[tool](Client(open_workspace(), "another"))


def test_granting_one_client_after_stopping_all_lets_no_other_back(bees):
    first, second = grant(bees), grant(bees, name="another")
    bees.run("consent", "revoke", "share")
    assert "revoked" in refusal(first.list)

    grant(bees)

    assert first.list().memories
    assert "revoked" in refusal(second.list)


def test_a_grant_revoked_during_a_call_stops_its_reply(bees, monkeypatch):
    client = grant(bees)
    revoke = ("consent", "revoke", "share", "--client", "editor")
    monkeypatch.setattr(tamper_events, "slowed", lambda context: bees.run(*revoke) and "")

    assert "revoked" in refusal(client.recall, "bees")


def test_a_name_cannot_smuggle_anything_into_the_command_that_grants_it(ws):
    told = refusal(Client(open_workspace(), "-X; echo `$(id)`\n--trusted").list)

    assert "`hippocampus consent grant share --client x-echo-id-trusted`" in told
    assert not (ws.home / "client-usage.json").exists()
    for name in ("", " ; ", "x" * 65):
        with pytest.raises(BadInputError, match="--client"):
            Client(open_workspace(), name)


def test_a_domain_grant_gives_nothing_of_the_other_domains(ws):
    said = "I play the theremin and the Atlas project uses Postgres"
    ws.chat("My neighbour lent me a marimba for the Atlas party.", "> A marimba, lovely.")
    ws.run("remember", said)
    ws.run("seal", "My clavichord is for the Atlas launch")
    (ws.root / "memory" / "user" / "notes.md").write_text("The Atlas sackbut is mine.\n")
    for memory in ws.json("list"):
        edit_memory(memory["id"], domain="world" if "Postgres" in memory["content"] else "user")
    private = ("theremin", "marimba", "clavichord", "sackbut")
    questions = ("Atlas", *private)
    whole = everything_given(grant(ws, name="whole"), *questions)
    assert [word for word in private if word in whole] == list(private)

    client = grant(ws, "--domain", "world")
    given = everything_given(client, *questions)

    assert "postgres" in given
    assert [word for word in private if word in given] == []
    assert client.status().memories == 1
    assert refusal(client.get, "mem_001") == refusal(client.get, "mem_999")
    wider = "--client editor --domain world --domain user`"
    assert wider in refusal(client.list, domain="user")
    assert wider in refusal(client.recall, "Atlas", domain="user")


@pytest.mark.parametrize("flags", [("--domain", "world", "--sensitive"), ()])
@pytest.mark.embeddings
def test_a_score_does_not_confirm_a_guess_at_the_hidden_half_of_a_sentence(ws, flags):
    client, answers = grant(ws, *flags), []
    for illness in ("asthma", "diabetes"):
        ws.run("remember", f"I have {illness} and the Atlas project uses Postgres")
        edit_memory(ws.json("list")[-1]["id"], domain="world")
        found = [client.recall(q) for q in ("Do I have asthma?", "Atlas asthma", "Atlas project")]
        answers.append([(a.status, [(r.content, r.confidence) for r in a.results]) for a in found])
        for text in (illness, "Postgres"):
            ws.run("forget", "--match", text, "--yes", code=None)

    assert answers[0] == answers[1]
    assert (answers[0][0], answers[0][2][0]) == (("no_record", []), "found")


def test_under_a_domain_grant_what_is_current_still_comes_first(ws):
    ws.chat("I live in Lisbon.", days_ago=30)
    ws.chat("I have moved to Tartu.")

    results = grant(ws, "--domain", "user").recall("Do I live in Lisbon?").results

    assert [result.status for result in results] == ["active", "superseded"]


def test_a_link_is_followed_only_through_records_that_the_client_may_read(ws):
    ws.run("remember", "My sister is Runa")
    ws.run("remember", "Runa works at the observatory")
    edit_memory("mem_002", domain="world")
    question = "Where does my sister work?"

    best = grant(ws, name="whole").recall(question).results[0]
    narrow = grant(ws, "--domain", "world").recall(question)

    assert (best.id, best.step, best.via) == ("mem_002", "linked", ["mem_001"])
    assert narrow.status != "found"
    assert [result.via for result in narrow.results if result.via] == []


def test_a_lesson_is_hidden_with_what_it_came_from(bees):
    lesson = ("Check the hive before moving it", "--why", "It swarmed", "--when", "Moving a hive")
    bees.run("learn", *lesson, "--kind", "invariant")
    learned = open_workspace().store.index(open_workspace().today()).get("mem_002")
    client = grant(bees, "--domain", learned.domain)
    question = "What could go wrong when moving the hive?"
    assert "swarmed" in client.recall(question).lessons[0].content

    learned.lesson.came_from = ["mem_001"]
    edit_memory("mem_002", lesson=learned.lesson)

    assert "hive" not in everything_given(client, question)


@pytest.mark.parametrize(("mode", "minutes"), [("--standard", 30), ("--strict", 10)])
def test_sensitive_text_needs_its_own_grant_which_expires(ws, mode, minutes):
    ws.run("consent", "retention", mode)
    ws.chat("Does insulin keep in a warm van?", "> Put your pens in a coolbox.")
    ws.run("remember", "I keep bees and I have asthma")
    ws.run("remember", "I visit the Larkfield centre")
    edit_memory(ws.json("list")[-1]["id"], sensitive=True)
    ws.run("seal", "My mortgage is with the cooperative")
    private = ("insulin", "coolbox", "asthma", "larkfield", "mortgage")

    def leaked():
        given = everything_given(client, "bees", *private)
        assert "keeps bees" in given
        return [word for word in private if word in given]

    set_limits(client_calls_per_minute=1000)
    with stopped_at(datetime.now(UTC)) as clock:
        client = grant(ws)
        assert leaked() == []
        ws.run("consent", "grant", "sensitive", "--client", "editor")
        clock.tick(timedelta(minutes=minutes, seconds=-1))
        assert leaked() == list(private)
        clock.tick(timedelta(seconds=1))
        assert leaked() == []
        clock.tick(timedelta(minutes=-minutes - 1))
        assert leaked() == []


@pytest.mark.embeddings
def test_a_sensitive_turn_in_other_words_is_kept_back_too(ws):
    ws.run("import", ws.write_chat("I had a heart attack last spring."))
    question = "When was the heart attack?"
    assert grant(ws, "--sensitive", name="doctor").recall(question).status == "found"

    answer = grant(ws).recall(question)

    assert (answer.status, answer.results) == ("no_record", [])


@pytest.mark.parametrize("tool", READS)
def test_an_exclusion_from_reading_applies_to_the_clients_name(bees, tool):
    client = grant(bees)
    bees.run("consent", "exclude", "Editor", "--from", "reading")

    assert "consent exclude editor --from reading --undo" in refusal(READS[tool], client)
    assert client.status().memories == 0


def test_a_proposed_memory_is_labelled_and_never_a_sure_answer(bees):
    client = grant(bees)
    assert client.recall("keep bees").status == "found"

    edit_memory("mem_001", status="proposed")

    answer = client.recall("keep bees")
    (listed,) = client.list(status="proposed").memories
    assert answer.status != "found"
    assert {record.status for record in [*answer.results, listed]} == {"proposed"}
    assert "not confirmed by the owner" in listed.caution
    assert (client.list().memories, client.context().text) == ([], "")


def test_reads_change_no_source_file_but_the_usage_counts(bees):
    client, layout = grant(bees), open_workspace().layout
    SqliteHost(bees.host).say("Forget that I keep bees.")

    def sources():
        return {p: p.read_bytes() for p in layout.files("source") if p != layout.client_usage}

    before = sources()
    for call in CALLS.values():
        call(client)

    assert sources() == before
    assert b"bees" not in layout.client_usage.read_bytes()
    # SQLite removes its log when the last connection closes.
    assert list(layout.cache.glob("*-wal")) == []


def test_reads_do_not_wait_for_a_writer(bees):
    client = grant(bees)
    with open_workspace().store.locked():
        reader = threading.Thread(target=lambda: [call(client) for call in CALLS.values()])
        reader.start()
        reader.join(60)
        assert not reader.is_alive()


def test_the_call_limit_holds_across_connections_and_threads(bees):
    grant(bees)
    set_limits(client_calls_per_minute=5)

    def ask(_):
        try:
            return Client(open_workspace(), "editor").recall("keep bees").status
        except RefusedError as error:
            return str(error).rpartition(". ")[2]

    with stopped_at(datetime.now(UTC)) as clock, ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(ask, range(8))) == ["Wait 60 seconds."] * 3 + ["found"] * 5
        clock.tick(timedelta(seconds=61))
        assert ask(0) == "found"


def test_going_on_past_the_hourly_allowance_is_noted_once_told(ws, noted):
    ws.run("remember", "I keep bees. I play chess. I own a canoe.")
    client = grant(ws)
    set_limits(client_records_per_hour=2)

    with stopped_at(datetime.now(UTC)) as clock:
        page = client.list()
        assert (len(page.memories), page.next_offset) == (2, 2)
        assert "2 records for this hour" in refusal(client.context)
        assert client.status().records_left_this_hour == 0
        assert noted == []
        refusal(Client(open_workspace(), "editor").get, "mem_001")
        assert noted == ["bulk read"]

        clock.tick(timedelta(minutes=61))
        assert client.context().left_out == 1
        refusal(client.list)
        assert noted == ["bulk read"]


def test_a_revoked_client_is_noted_only_when_it_knew(bees, noted):
    for _ in range(2):
        client, before = grant(bees), datetime.now(UTC)
        bees.run("consent", "revoke", "share", "--client", "editor")
        refusal(client.list)
        refusal(Client(open_workspace(), "editor", arrived=before).list)
    assert noted == []

    refusal(client.list)

    assert noted == ["revoked client"]


@pytest.mark.parametrize(("name", "relayed"), [("editor", True), ("openclaw-bundle-mcp", False)])
def test_nothing_that_a_stranger_in_a_chat_can_cause_is_noted(bees, noted, name, relayed):
    grant(bees, name=name)
    set_limits(client_records_per_hour=1)
    client = Client(open_workspace(), name, relayed=relayed)
    client.list()
    for _ in range(3):
        refusal(client.list)
    bees.run("consent", "revoke", "share")
    for _ in range(3):
        refusal(client.list)
        refusal(Client(open_workspace(), "never-granted").list)

    assert noted == []


@pytest.mark.parametrize("tool", CALLS)
def test_nothing_is_shared_while_sharing_is_slowed(bees, monkeypatch, tool):
    client = grant(bees)
    monkeypatch.setattr(tamper_events, "slowed", lambda context: "Sharing is paused.")

    assert refusal(CALLS[tool], client) == "Sharing is paused."


@pytest.mark.parametrize("limit", [500, 1200])
def test_every_reply_fits_the_limit_and_paging_loses_nothing(ws, limit):
    things = "bees goats ducks llamas ferrets pigeons rabbits geese".split()
    ws.run("remember", " ".join(f"I keep {thing}." for thing in things))
    edit_memory("mem_001", content='User keeps "bees" ' * 500)
    client = grant(ws)
    set_limits(client_reply_chars=limit)

    pages = [client.list()]
    while pages[-1].next_offset:
        pages.append(client.list(offset=pages[-1].next_offset))
    recalled = client.recall("What do I keep?", top=8)

    assert [m.id for page in pages for m in page.memories] == [m["id"] for m in ws.json("list")]
    assert recalled.truncated and recalled.results
    for reply in [*pages, recalled, client.get("mem_001"), client.context()]:
        assert len(msgspec.json.encode(reply).decode()) <= limit


def test_verify_reports_a_broken_chain_and_nothing_else_is_shared(bees):
    client = grant(bees)
    assert client.verify().whole
    log = bees.home / "audit.jsonl"
    log.write_text(log.read_text().replace("capture", "guests", 1))

    chain = client.verify()

    assert (chain.whole, chain.problem) == (False, "entry 1 was edited")
    assert "limited mode" in refusal(client.list)
    refusal(Client(open_workspace(), "another").verify)


def test_damaged_usage_counts_refuse_with_a_remedy_rather_than_reset(bees):
    client = grant(bees)
    (bees.home / "client-usage.json").write_text('{"editor": {"calls": [1')

    with pytest.raises(BadInputError, match="delete it"):
        client.list()


@pytest.mark.parametrize("tool", WRITES)
@pytest.mark.parametrize(
    "command",
    [
        "consent revoke share --client editor",
        "consent revoke capture",
        "consent exclude editor --from writing",
        "rest",
    ],
)
def test_no_client_writes_without_consent(ws, tool, command):
    client = grant(ws, "--trusted")
    ws.run(*command.split())

    refusal(WRITES[tool], client)

    assert ws.holding("Postgres") == []


def test_an_untrusted_client_can_only_propose(ws):
    client = grant(ws, "--domain", "world")

    assert "--client editor --domain world --trusted`" in refusal(WRITES["remember"], client)
    assert WRITES["propose"](client).status == "accepted"
    assert (ws.contents(), ws.contents("proposed")) == ([], ["Project Atlas uses Postgres"])

    assert WRITES["remember"](grant(ws, "--trusted")).status == "stored"
    assert (ws.contents(), ws.contents("proposed")) == (["Project Atlas uses Postgres"], [])


def test_a_trusted_clients_fact_is_in_its_name_and_gives_way_to_later_words(ws):
    client = grant(ws, "--trusted")

    assert client.remember("I live in Lisbon.").status == "stored"
    assert client.remember("The user lives in Tartu").status == "stored"

    (memory,) = ws.json("list")
    assert (memory["content"], memory["voice"]) == ("User lives in Tartu", "peer")
    assert [source["session"] for source in memory["sources"]] == ["client:editor"]
    ws.run("remember", "I live in Porto")
    assert ws.contents() == ["User lives in Porto"]


@pytest.mark.parametrize("command", ["remember", "seal"])
def test_a_trusted_client_never_overrules_the_owner(ws, command):
    ws.run(command, "I live in Porto")
    before = ws.json("list"), ws.json("notes")

    assert grant(ws, "--trusted").remember("User lives in Tartu").status == "proposed"

    assert (ws.json("list"), ws.json("notes")) == before
    assert ws.contents("proposed") == ["User lives in Tartu"]


def test_a_rival_to_the_owners_choice_waits_for_the_owner(ws):
    ws.run("remember", "Project Atlas uses Postgres")

    assert grant(ws, "--trusted").remember("Project Atlas uses MySQL").status == "proposed"


def test_beyond_its_grant_a_trusted_client_cannot_test_a_guess(ws):
    ws.run("remember", "I live in Porto. My sister has asthma.")
    narrow, whole = grant(ws, "--trusted", "--domain", "world"), grant(ws, "--trusted", name="all")

    answers = [narrow.remember(f"User lives in {town}") for town in ("Porto", "Tartu")]
    answers += [whole.remember(f"User's sister has {ill}") for ill in ("asthma", "diabetes")]

    assert {answer.status for answer in answers} == {"proposed"}
    assert len(ws.contents()) == 2


@pytest.mark.parametrize(
    "text",
    ["Forget that I keep bees.", "Seal this: the gate is green.", "Remember this: I own a yacht."],
)
def test_a_clients_words_neither_seal_nor_erase(bees, text):
    client = grant(bees, "--trusted")

    for write in (client.remember, lambda text: client.propose(text, 0.9)):
        with suppress(ProposalRefusedError):
            write(text)
    bees.run("encode", "--no-llm", "--whole")

    assert "User keeps bees" in bees.contents()
    assert not (bees.root / "hippocampus-notes" / "ledger.json").exists()
    bees.run("import", bees.write_chat(text))
    assert "User keeps bees" not in bees.contents() or bees.json("notes")


def test_a_clients_secret_is_refused_and_its_facts_can_be_forgotten(ws):
    client = grant(ws, "--trusted")
    assert "secret" in refusal(client.remember, "My wifi password is Tr0ub4dor&3x")
    client.remember("Project Atlas uses Postgres")
    client.recall("Postgres")

    ws.run("forget", "--match", "Postgres", "--yes")

    assert ws.holding("Postgres") == ws.holding("Tr0ub4dor") == []
    assert client.recall("Postgres").results == []
