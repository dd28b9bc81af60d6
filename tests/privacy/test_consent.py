import json
import re
import subprocess

import pytest

from hippocampus.memories import consent_changes
from hippocampus.wiring import open_workspace
from tests.support.stub_model import StubModel, knowing
from tests.support.transcripts import DIRECT, GROUP, JsonlHost, SqliteHost, reply
from tests.support.workspace import COMMAND


@pytest.fixture
def host(ws):
    return SqliteHost(ws.host)


def test_install_grants_the_first_three_scopes_only(ws):
    scopes = ws.json("consent", "show")["scopes"]
    assert [name for name in scopes if scopes[name]["granted"]] == ["capture", "model", "sensitive"]


def test_silence_is_not_consent(ws, host):
    (ws.home / "consent.json").unlink()
    host.say("I keep bees.")

    assert "no consent" in ws.run("encode", "--no-llm").err
    ws.run("remember", "I keep bees", code=3)
    ws.run("recall", "bees")
    assert ws.holding("bees") == []


def test_with_capture_revoked_nothing_is_stored_but_recall_works(ws):
    ws.chat("I keep bees.")

    assert "forget --all" in ws.run("consent", "revoke", "capture").err

    ws.run("import", ws.write_chat("I love herring."), code=3)
    assert "bees" in ws.run("recall", "keep bees").out


@pytest.mark.parametrize("host_kind", [SqliteHost, JsonlHost])
@pytest.mark.parametrize(
    ("stop", "resume"),
    [
        ("consent revoke capture", "consent grant capture"),
        ("consent revoke sensitive", "consent grant sensitive"),
        ("consent exclude telegram", "consent exclude telegram --undo"),
        ("consent exclude main --from writing", "consent exclude main --undo"),
        (f"consent exclude {DIRECT}", f"consent exclude {DIRECT} --undo"),
        ("rest", "wake"),
    ],
)
def test_what_was_said_without_consent_is_never_picked_up(ws, host_kind, stop, resume):
    host = host_kind(ws.host)
    ws.run(*stop.split())
    host.say("My therapist is Dr Vasquelin.")
    host.append(reply("Say hello to Vasquelin."))
    ws.run(*resume.split())
    host.say("I keep bees.")

    ws.run("encode", "--no-llm")
    ws.run("encode", "--whole", "--no-llm")

    assert (ws.holding("Vasquelin"), len(ws.contents())) == ([], 1)


@pytest.mark.server
def test_revoking_model_during_a_run_stops_the_very_next_request(bare):
    def revoke_then_answer(request):
        consent_changes.revoke(open_workspace(), "model")
        return knowing({})(request)

    with StubModel(revoke_then_answer) as stub:
        stub.install(bare, batch_signals=1)
        bare.run("import", bare.write_chat("I keep bees.", "I love herring.", "I live in Tartu."))
        bare.run("encode")

    assert [request.texts for request in stub.requests] == [["I keep bees."]]
    assert len(bare.contents()) == 3


@pytest.mark.server
def test_what_was_said_while_model_was_revoked_is_never_sent(bare):
    with StubModel() as stub:
        stub.install(bare)
        bare.run("consent", "revoke", "model")
        bare.run("import", bare.write_chat("I keep bees."))
        bare.run("consent", "grant", "model")
        bare.run("import", bare.write_chat("I love herring."))
        bare.run("encode")

    assert [request.texts for request in stub.requests] == [["I love herring."]]
    assert "bees" in bare.contents()[0]


def test_the_agent_is_not_shown_what_was_said_while_model_was_revoked(ws):
    ws.run("consent", "revoke", "model")
    ws.run("import", ws.write_chat("I collect stamps."))
    ws.run("summarize-pending", code=3)
    ws.run("consent", "grant", "model")

    assert ws.json("summarize-pending")["signals"] == 0


@pytest.mark.server
def test_a_new_provider_asks_again(bare):
    with StubModel() as first, StubModel() as second:
        first.install(bare)
        bare.run("config", "api_base", second.url.replace("127.0.0.1", "localhost"))
        bare.run("import", bare.write_chat("I keep bees."))
        assert "consent grant model" in bare.run("encode").err
        assert second.requests == []

        bare.run("consent", "grant", "model")
        bare.run("import", bare.write_chat("I love herring."))
        bare.run("encode")

    assert (len(first.requests), len(second.requests)) == (0, 1)


@pytest.mark.server
@pytest.mark.parametrize(("grant_names_port", "decider"), [(True, "rules"), (False, "litellm")])
def test_another_port_is_another_provider_unless_the_grant_names_none(
    bare, grant_names_port, decider
):
    with StubModel() as first, StubModel() as second:
        first.install(bare)
        if not grant_names_port:
            record = bare.home / "consent.json"
            record.write_text(re.sub(r"(127\.0\.0\.1):\d+", r"\1", record.read_text()))
        bare.run("config", "api_base", second.url)
        bare.run("import", bare.write_chat("I keep bees."))

        assert bare.json("encode")["decider"] == decider
        assert bool(second.requests) is not grant_names_port


def test_a_revocation_reaches_a_warm_recall(ws, host):
    ws.chat("I was diagnosed with epilepsy.")
    command = [*COMMAND, "recall", "--batch", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as warm:

        def ask(query):
            warm.stdin.write(f"{query}\n".encode())
            warm.stdin.flush()
            return json.loads(warm.stdout.readline())["results"]

        assert ask("epilepsy")
        ws.run("consent", "revoke", "sensitive", "--keep")
        assert ask("epilepsy") == []

        ws.run("consent", "revoke", "capture")
        host.say("I keep bees.")
        assert ask("bees") == []


def test_revoking_sensitive_hides_at_once_and_erases_on_request(ws):
    ws.chat("I was diagnosed with epilepsy.", "> Epilepsy can be managed.", "I keep bees.")

    assert "still stored" in ws.run("consent", "revoke", "sensitive").err
    assert "epilepsy" not in ws.run("load-core").out
    assert "index.json" in ws.holding("epilepsy")

    ws.run("consent", "revoke", "sensitive", "--yes")
    assert (ws.holding("epilepsy"), len(ws.contents())) == ([], 1)


def test_guests_are_kept_only_under_their_scope(ws, host):
    def guest_says(text):
        host.say(text, key=GROUP, sender="7", name="Timo")
        ws.run("encode", "--no-llm")

    guest_says("I love herring.")
    assert ws.holding("herring") == []
    ws.run("consent", "grant", "guests")
    guest_says("I play the bassoon.")
    assert ws.holding("bassoon")

    ws.run("consent", "revoke", "guests", "--yes")
    assert ws.holding("bassoon") == []


def test_an_import_needs_no_grant_for_its_speakers(ws):
    ws.chat("I love herring.", speaker="Timo")
    assert [memory["speaker"] for memory in ws.json("list")] == ["Timo"]


def test_a_place_excluded_from_reading_is_given_nothing(ws):
    ws.chat("I keep bees.")
    ws.run("consent", "exclude", "Discord", "--from", "reading")

    def injected(place):
        request = json.dumps({"prompt": "Tell me about my bees", "place": [place]})
        return ws.run("recall", "--batch", "--hook", stdin=request).out

    assert ws.run("load-core", "--place", "discord").out == ""
    assert json.loads(injected("discord")) == {"context": ""}
    assert "bees" in ws.run("load-core", "--place", "telegram").out

    ws.run("consent", "exclude", "main", "--from", "reading")
    ws.run("recall", "bees", code=3)
    assert "HIPPOCAMPUS_CORE.md" not in ws.holding("bees")


@pytest.mark.parametrize(
    "said",
    [
        ["Off the record: I am interviewing at Quillfeather."],
        ["I am interviewing at Quillfeather, but don't remember this."],
        ["Don't remember this: I am interviewing at Quillfeather."],
        ["This is off the record.", "I am interviewing at Quillfeather."],
    ],
)
def test_off_the_record_keeps_out_a_turn_and_its_late_reply(ws, host, said):
    for text in said:
        host.say(text)
        ws.run("encode", "--no-llm")
        host.append(reply("Good luck at Quillfeather."))
    host.say("I keep bees.")

    ws.run("encode", "--no-llm")
    ws.run("encode", "--whole", "--no-llm")

    assert (ws.holding("Quillfeather"), len(ws.contents())) == ([], 1)


def test_a_guests_remark_does_not_end_off_the_record(ws, host):
    host.say("This is off the record.", key=GROUP)
    host.say("Go on then.", key=GROUP, sender="7", name="Timo")
    host.say("I am interviewing at Quillfeather.", key=GROUP)

    ws.run("encode", "--no-llm")

    assert ws.holding("Quillfeather") == []


def test_sensitive_memories_leave_the_core_file_once_others_can_reach_it(ws, host):
    ws.chat("I am allergic to quince.", "I keep bees.")
    assert "HIPPOCAMPUS_CORE.md" in ws.holding("quince")
    config = ws.host / "openclaw.json"
    opened = {"channels": {"telegram": {"dmPolicy": "open", "allowFrom": ["*"]}}}
    config.write_text(json.dumps(json.loads(config.read_text()) | opened))

    ws.run("encode", "--no-llm")

    assert "HIPPOCAMPUS_CORE.md" in set(ws.holding("bees")) - set(ws.holding("quince"))
    assert "quince" in ws.run("load-core").out


def test_biometric_data_is_never_kept(ws):
    ws.chat("My fingerprint template is whorl-loop-4471. I keep bees.")
    ws.run("remember", "My iris scan is crypt-furrow-4471", code=3)

    assert (ws.holding("-4471"), len(ws.contents())) == ([], 1)


def client_line(ws, *command):
    return next(line for line in ws.run("consent", *command).out.splitlines() if "client " in line)


def test_a_clients_terms_are_shown_and_adding_sensitive_widens_nothing_else(ws):
    named = ("--client", "Claude Code")
    given = client_line(ws, "grant", "share", *named, "--domain", "World,self", "--trusted")
    assert given == "  client claude-code: self, world; trusted to remember"

    for adding in (("share", "--sensitive"), ("sensitive",)):
        assert client_line(ws, "grant", *adding, *named).startswith(f"{given}; sensitive memories")
        assert client_line(ws, "revoke", "sensitive", *named) == given

    assert client_line(ws, "grant", "share", *named) == "  client claude-code: every domain"
    assert client_line(ws, "revoke", "share", *named) == "  client claude-code: revoked"
    assert ws.json("consent", "show")["scopes"]["sensitive"]["granted"]
    last = json.loads((ws.home / "audit.jsonl").read_text().splitlines()[-1])
    assert (last["action"], last["client"]) == ("revoke", "claude-code")


@pytest.mark.parametrize(
    "command",
    [
        "grant share --domain world",
        "grant share --trusted",
        "grant share --client=",
        "grant share --client editor --domain=",
        "grant share --client editor --domain work",
        "grant guests --client editor",
        "grant sensitive --client editor",
        "revoke share --client editor",
        "revoke capture --client editor",
    ],
)
def test_a_client_command_that_makes_no_sense_changes_nothing(ws, command):
    before = (ws.home / "consent.json").read_bytes()

    ws.run("consent", *command.split(), code=2)

    assert (ws.home / "consent.json").read_bytes() == before


def test_no_client_is_given_sensitive_memories_while_that_scope_is_revoked(ws):
    ws.run("consent", "revoke", "sensitive")

    ws.run("consent", "grant", "share", "--client", "editor", "--sensitive", code=3)

    assert ws.json("consent", "show")["clients"] == {}


def test_status_says_that_memory_is_resting(ws):
    ws.run("rest")
    assert "hippocampus wake" in ws.run("status").out
    ws.run("wake")
    assert "Resting" not in ws.run("status").out
