"""Real litellm over HTTP against a scripted server, and the host's model as a fake script."""

import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from subprocess import run

import pytest

from hippocampus.capture import model_run
from hippocampus.models.telemetry import SWITCHES
from tests.support.stub_model import HOLD, Status, StubModel, decision, knowing, reply
from tests.support.workspace import COMMAND

BEES = {"I keep bees": "User keeps bees"}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(model_run, "sleep", taken.append)
    return taken


@pytest.fixture
def stub(bare):
    with StubModel(knowing(BEES)) as model:
        model.install(bare)
        yield model


def tell(ws, *turns, code=0, **options):
    ws.run("import", ws.write_chat(*turns, **options))
    return ws.json("encode", code=code)


def usage(ws):
    return ws.json("status")["model_calls_today"]


@pytest.mark.server
def test_a_model_creates_reinforces_supersedes_and_skips(bare, stub):
    stub.script(knowing({"I live in Cork": "User lives in Cork"}))
    first = tell(bare, "I live in Cork.", "What time is it?", days_ago=2)
    stub.script(reply(decision("reinforce", "Cork is home", memory=1)))
    second = tell(bare, "Cork is home.", days_ago=1)
    stub.script(
        reply(decision("supersede", "We moved to Galway", "User lives in Galway", memory=1))
    )
    third = tell(bare, "We moved to Galway.")

    assert (first["new"], first["signals_decided"]) == (1, 2)
    assert (second["reinforced"], third["superseded"]) == (1, 1)
    assert bare.contents() == ["User lives in Galway"]
    assert bare.contents("superseded") == ["User lives in Cork"]
    assert usage(bare) == {"calls": 3, "failed": 0, "tokens": 300}


@pytest.mark.server
def test_another_allergy_never_replaces_an_allergy(bare, stub):
    stub.script(knowing({"allergic to kiwi": "User is allergic to kiwi"}))
    tell(bare, "I'm allergic to kiwi.", days_ago=1)
    latex = decision("supersede", "allergic to latex", "User is allergic to latex", memory=1)
    stub.script(reply(latex))

    tell(bare, "I'm allergic to latex.")

    assert len(bare.contents()) == 2


@pytest.mark.server
def test_invented_memories_are_refused(bare, stub):
    example = decision("create", "I restore clocks.", "User restores clocks")
    stub.script(reply(example, decision("create", "ok, thanks", "Owns a kayak")))

    report = tell(bare, "ok, thanks, that is all", code=1)

    assert (bare.contents(), report["waiting"]) == ([], 1)
    assert ["refused" in request.task for request in stub.requests] == [False, True, True]


@pytest.mark.server
def test_the_agents_words_do_not_become_facts_about_the_owner(bare, stub):
    stub.script(knowing({"you keep bees": "User keeps bees"}))

    tell(bare, "> I will remember that you keep bees, and I'll always be brief.", code=1)

    assert bare.contents() == []


@pytest.mark.server
def test_a_model_cannot_skip_a_request_to_remember(bare, stub):
    tell(bare, "Remember that my locker is at Vikbad.")

    assert "Vikbad" in bare.contents()[0]


@pytest.mark.server
def test_a_secret_is_in_no_request_and_no_file(bare, stub):
    token = "fake-" + "7f3a9c1e5b"
    stub.script(knowing({"my shed is painted green": "User's shed is painted green"}))

    tell(bare, f"export SHED_TOKEN={token}, and my shed is painted green.")

    assert bare.contents() == ["User's shed is painted green"]
    assert token not in stub.received
    assert bare.holding(token) == []


@pytest.mark.server
def test_a_wrapped_reply_is_stored_without_its_thinking(bare, stub):
    thought = reply(decision("create", "I own goats", "User owns goats"))
    stub.script(lambda r: f"<think>{thought}</think>```json\n{knowing(BEES)(r)}\n```\nDone!")

    tell(bare, "I keep bees. I own goats.")

    assert bare.contents() == ["User keeps bees"]


@pytest.mark.server
def test_replies_that_break_off_in_the_fourth_item_lose_nothing(bare, stub):
    things = ["a kayak", "a cello", "a tandem", "a telescope", "a loom", "a kiln"]
    answer = knowing({f"I own {thing}": f"User owns {thing}" for thing in things})

    def cut_short(request):
        text = answer(request)
        return text[: text.index("User owns a telescope")] if len(request.texts) > 3 else text

    stub.script(cut_short)
    tell(bare, *(f"I own {thing}." for thing in things))

    assert sorted(bare.contents()) == sorted(f"User owns {thing}" for thing in things)
    assert usage(bare)["calls"] == len(stub.requests) == 4


@pytest.mark.server
def test_a_fact_survives_a_429_and_a_refusal_in_prose(bare, stub, pauses):
    fact = knowing({"My passport runs out in May": "User's passport runs out in May"})
    stub.script(Status(429, {"Retry-After": 7}), "I can't help with that.", fact)

    tell(bare, "My passport runs out in May.")

    (memory,) = bare.json("list")
    assert "passport" in memory["content"]
    assert pauses[0] == 7
    assert usage(bare) == {"calls": 3, "failed": 2, "tokens": 200}


@pytest.mark.server
def test_a_long_retry_after_ends_the_run(bare, stub):
    stub.script(Status(429, {"Retry-After": 3600}))

    assert tell(bare, "I keep bees.", code=1)["model_calls"] == 1


@pytest.mark.server
@pytest.mark.parametrize(
    "failure",
    [
        *(Status(code) for code in (400, 401, 404, 408, 422, 429, 500, 503)),
        Status(500, body='{"error": {"message": "could not process: I keep bees."}}'),
        Status(200, {"Content-Type": "text/html"}, "<html>Sign in</html>"),
        Status(200, body="{}"),
        Status(200, body='{"choices": []}'),
        "",
    ],
    ids=lambda failure: str(getattr(failure, "code", "empty")),
)
def test_a_failure_costs_one_request_for_each_call_and_loses_nothing(bare, stub, failure):
    stub.script(failure)
    report = tell(bare, "I keep bees.", code=1)

    assert usage(bare)["failed"] == usage(bare)["calls"] == len(stub.requests) == 3
    assert "bees" not in str(report["errors"])

    stub.script(knowing(BEES))
    bare.run("encode")
    assert bare.contents() == ["User keeps bees"]


@pytest.mark.server
def test_a_time_out_loses_nothing(bare, stub):
    bare.run("config", "model_timeout", 0.2)
    stub.script(HOLD)

    report = tell(bare, "I keep bees.", code=1)

    assert "Timeout" in report["errors"][0]
    assert (report["waiting"], report["model_calls"]) == (1, 3)


@pytest.mark.server
def test_a_server_that_takes_no_schema_is_asked_without_one(bare, stub):
    stub.script(lambda r: Status(400) if "response_format" in r.body else knowing(BEES)(r))

    assert tell(bare, "I keep bees.")["new"] == 1


@pytest.mark.server
def test_a_signal_that_always_fails_is_set_aside_alone_and_can_be_replayed(bare, stub):
    answer = knowing(BEES | {"I own a kayak": "User owns a kayak"})
    stub.script(lambda r: Status(500) if "I own a kayak." in r.texts else answer(r))
    tell(bare, "I own a kayak.", "I keep bees.", code=1)
    bare.run("encode", code=1)
    bare.run("encode")

    assert bare.contents() == ["User keeps bees"]
    assert "Set aside: 1 signal" in bare.run("status").out

    stub.script(answer)
    assert bare.json("encode", "--replay")["set_aside"] == 0
    assert sorted(bare.contents()) == ["User keeps bees", "User owns a kayak"]


@pytest.mark.server
@pytest.mark.parametrize("trouble", ["no quota", "no server"])
def test_an_outage_sets_nothing_aside(bare, stub, trouble):
    stub.script(Status(429))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if trouble == "no server":
            bare.run("config", "api_base", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
            bare.run("consent", "grant", "model")
        tell(bare, "I keep bees.", code=1)
        report = bare.json("encode", code=1)

    assert (report["waiting"], report["set_aside"]) == (1, 0)


@pytest.mark.server
def test_a_backlog_stops_at_the_daily_cap_which_counts_failed_calls(bare, stub):
    bare.run("config", "daily_calls", 4)
    start, path = datetime.now(UTC) - timedelta(days=40), bare.folder / "old.jsonl"
    rows = (
        {"id": f"m{n}", "session": f"s{n}", "role": "user", "text": f"Crate {n} is full."}
        | {"timestamp": (start + timedelta(minutes=n)).isoformat()}
        for n in range(900)
    )
    path.write_text("\n".join(map(json.dumps, rows)))
    bare.run("import", path)
    stub.script(Status(429), knowing({}))

    ran = bare.run("encode")
    bare.run("encode")

    assert [len(request.texts) for request in stub.requests] == [30] * 4
    assert "cap of 4" in ran.err
    assert "810 signals still waiting" in ran.out


@pytest.mark.server
def test_a_run_with_nothing_new_makes_no_call(bare, stub):
    tell(bare, "I keep bees.")

    assert tell(bare, "ok, thanks")["model_calls"] == bare.json("encode")["model_calls"] == 0
    assert len(stub.requests) == 1


@pytest.mark.server
def test_german_stays_german(bare, stub):
    stub.script(knowing({"Ich vertrage keine Walnüsse": "User verträgt keine Walnüsse"}))

    tell(bare, "Ich vertrage keine Walnüsse.")

    assert bare.contents() == ["User verträgt keine Walnüsse"]
    assert "Walnüsse" in bare.json("recall", "Walnüsse")["results"][0]["content"]


@pytest.mark.server
@pytest.mark.parametrize("filler", ["The weather was mild. ", "and so on "])
def test_a_fact_at_the_end_of_a_long_message_is_reached_in_bounded_batches(bare, stub, filler):
    report = tell(bare, (filler * 4000)[:30_800] + " I keep bees.")

    assert (bare.contents(), report["waiting"]) == (["User keeps bees"], 0)
    assert max(len("".join(request.texts)) for request in stub.requests) <= 8000


@pytest.mark.server
def test_another_writer_gets_in_while_the_model_is_thinking(bare, stub):
    stub.script(HOLD, knowing(BEES))

    def remember_meanwhile():
        try:
            assert stub.holding.wait(60)
            run([*COMMAND, "remember", "The crate holds apples"], check=True, timeout=60)
        finally:
            stub.release()

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(remember_meanwhile)
        tell(bare, "I keep bees.")
        writer.result()

    assert sorted(bare.contents()) == ["The crate holds apples", "User keeps bees"]


@pytest.mark.server
def test_a_new_provider_gets_nothing_without_consent(bare, stub):
    bare.run("config", "model", "hosted_vllm/x")

    assert tell(bare, "I keep bees.")["decider"] == "rules"
    assert stub.requests == []


@pytest.mark.server
def test_litellm_is_told_not_to_fetch_its_list_of_headers(bare, stub, monkeypatch):
    tell(bare, "I keep bees.")
    from litellm import anthropic_beta_headers_manager as headers

    fetched, lists = [], []
    source = headers.GetAnthropicBetaHeadersConfig
    monkeypatch.setattr(source, "fetch_remote_beta_headers_config", fetched.append)

    def look_during_the_call(request):
        lists.append(headers.get_beta_headers_config(stub.url))
        return knowing({})(request)

    stub.script(look_during_the_call)
    tell(bare, "I own goats.")

    assert lists[0]
    assert fetched == []


@pytest.mark.server
def test_a_call_leaves_the_environment_as_it_was(bare, stub, monkeypatch):
    for name in (*SWITCHES, "TIKTOKEN_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LITELLM_MODE", "DEV")
    before = dict(os.environ)

    assert tell(bare, "I keep bees.")["model_calls"] == 1
    assert dict(os.environ) == before


@pytest.mark.server
def test_the_key_comes_from_the_named_variable_and_is_not_stored(bare, stub, monkeypatch):
    bare.run("config", "api_key_env", "STUB_KEY")
    assert "STUB_KEY is not set" in tell(bare, "I keep bees.", code=1)["errors"][0]

    monkeypatch.setenv("STUB_KEY", "made-up-key")
    bare.run("encode")

    assert [request.authorization for request in stub.requests] == ["Bearer made-up-key"]
    assert bare.holding("made-up-key") == []


FAKE_HOST = """\
import json, pathlib, sys
here = pathlib.Path(__file__).parent
if sys.argv[1] == "--version":
    sys.exit(print("OpenClaw", (here / "version").read_text()))
(here / "argv").write_text(json.dumps(sys.argv[1:]))
if not (here / "reply").exists():
    sys.exit(f"rejected: {sys.argv}")
print("[plugins] loaded")
print(json.dumps({"ok": True, "outputs": [{"text": (here / "reply").read_text()}]}))
"""


@pytest.fixture
def host(ws, monkeypatch):
    folder = ws.folder / "bin"
    folder.mkdir()
    (folder / "openclaw").write_text(f"#!{sys.executable}\n{FAKE_HOST}")
    (folder / "openclaw").chmod(0o700)
    (folder / "version").write_text("2026.9.6")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    ws.run("config", "decider", "host")
    ws.run("install", "--yes", "--standalone")
    return folder


def test_the_hosts_model_decides_through_infer(ws, host):
    (host / "reply").write_text(reply(decision("create", "I keep bees", "User keeps bees")))

    assert tell(ws, "I keep bees.")["decider"] == "host"
    assert ws.contents() == ["User keeps bees"]
    assert json.loads((host / "argv").read_text())[:4] == ["infer", "model", "run", "--prompt"]


def test_a_failing_host_loses_nothing_and_its_message_is_not_repeated(ws, host):
    report = tell(ws, "I keep bees.", code=1)

    assert report["waiting"] == 1
    assert "rejected" not in report["errors"][0]


def test_a_host_without_infer_is_an_error_that_names_the_way_out(ws, host):
    (host / "version").write_text("2026.2.12")
    ws.run("import", ws.write_chat("I keep bees."))

    assert "config decider rules" in ws.run("encode", code=2).err
