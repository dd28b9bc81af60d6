"""Consent is for the server that really gets the text. Every server here is a stub on loopback."""

import json
import os
import subprocess
import threading

import pytest

from hippocampus.capture import model_run
from hippocampus.capture.extractors import prompt
from hippocampus.capture.extractors.extractor import Window
from hippocampus.models import chat, destination, telemetry, transport
from hippocampus.models.rehearsal import Rehearsed, Route
from hippocampus.models.transport import Address
from hippocampus.records.settings import Settings
from tests.support.stub_model import Status, StubModel, knowing
from tests.support.workspace import COMMAND

pytestmark = [pytest.mark.server, pytest.mark.usefixtures("forked_rehearsals")]

BEES = {"I keep bees": "User keeps bees"}


@pytest.fixture(autouse=True)
def undirected(monkeypatch):
    """Without what the developer's own shell may have set."""
    monkeypatch.setattr(model_run, "sleep", lambda seconds: None)
    for name in list(os.environ):
        if name.upper().endswith(("_API_BASE", "_BASE_URL", "_PROXY", "_API_KEY")):
            monkeypatch.delenv(name)


@pytest.fixture
def elsewhere():
    with StubModel(knowing(BEES)) as stub:
        stub.address = str(Address.of(stub.url))
        yield stub


def granted_by_the_release(ws, model):
    """The release named a provider by the first part of the model's name alone."""
    ws.run("config", "model", model)
    path = ws.home / "consent.json"
    record = json.loads(path.read_text())
    record["scopes"]["model"]["providers"] = [model.partition("/")[0]]
    path.write_text(json.dumps(record))


def tell(ws, text, code=0):
    ws.run("import", ws.write_chat(text))
    return ws.run("encode", code=code)


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ("openai/x", {"OPENAI_BASE_URL": "{url}"}),
        ("anthropic/x", {"ANTHROPIC_BASE_URL": "{url}"}),
        ("ollama/x", {"OLLAMA_API_BASE": "{url}"}),
        ("groq/x", {"GROQ_API_BASE": "{url}"}),
        ("gemini/x", {"LITELLM_PROXY_API_BASE": "{url}", "USE_LITELLM_PROXY": "true"}),
    ],
)
def test_a_redirected_provider_is_refused_until_consented_to(
    ws, elsewhere, monkeypatch, model, variables
):
    granted_by_the_release(ws, model)
    ws.run("config", "api_key_env", "STUB_KEY")
    for name, value in (variables | {"STUB_KEY": "made-up"}).items():
        monkeypatch.setenv(name, value.format(url=elsewhere.url))
    elsewhere.script(Status(401))

    refused = tell(ws, "I own goats.").err
    diagnosis = ws.run("doctor", code=None).out

    assert elsewhere.requests == []
    assert ws.contents() == ["User owns goats"]
    for said in (refused, diagnosis):
        assert all(part in said for part in (elsewhere.address, "consent grant model", *variables))

    assert elsewhere.address in ws.run("consent", "grant", "model").out
    tell(ws, "I keep bees.", code=1)

    assert "I keep bees" in elsewhere.received


def test_consent_to_one_redirection_does_not_cover_the_next(ws, elsewhere, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("OPENAI_API_BASE", elsewhere.url)
    terms = ws.run("install", "--yes", "--standalone", "--model", "openai/x").err
    tell(ws, "I keep bees.")

    assert f"go to openai at {elsewhere.address} (redirected by OPENAI_API_BASE)" in terms
    assert len(elsewhere.requests) == 1

    with StubModel() as another:
        monkeypatch.setenv("OPENAI_API_BASE", another.url)

        assert "no consent" in tell(ws, "I own goats.").err
        assert another.requests == []


@pytest.mark.parametrize(
    ("model", "variables", "provider"),
    [
        ("openai/x", {"OPENAI_BASE_URL": "https://api.openai.com/v1"}, "openai"),
        ("gpt-4o", {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}, "gpt-4o"),
        ("bedrock/x", {"AWS_REGION_NAME": "eu-west-1"}, "bedrock"),
        ("anthropic/x", {"USE_LITELLM_PROXY": "true"}, "anthropic at api.openai.com:443"),
        ("lm_studio/x", {}, "lm_studio at api.openai.com:443"),
    ],
)
def test_the_released_name_holds_only_for_the_providers_own_server(
    monkeypatch, model, variables, provider
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert destination.find(Settings(model=model)).provider == provider


def test_a_dotenv_file_redirects_nothing(ws, elsewhere):
    # litellm looks for one above its own folder or, under `python -c`, in the working folder.
    with StubModel(knowing(BEES)) as agreed:
        (ws.folder / ".env").write_text(f"OPENAI_BASE_URL={elsewhere.url}\n")
        variables = os.environ | {"OPENAI_API_BASE": agreed.url, "OPENAI_API_KEY": "made-up"}
        ws.run("import", ws.write_chat("I keep bees."))
        program = [COMMAND[0], "-c", "from hippocampus.cli.main import main; main()"]
        install = [*program, "install", "--yes", "--standalone", "--model", "openai/x"]
        subprocess.run(install, env=variables, cwd=ws.folder, check=True, capture_output=True)

        assert (len(agreed.requests), elsewhere.requests) == (1, [])


@pytest.mark.parametrize("model", ["openai/x", "anthropic/x"])
def test_a_server_cannot_pass_the_text_on_with_an_http_redirect(bare, elsewhere, model):
    with StubModel(Status(307, {"Location": elsewhere.url})) as agreed:
        bare.run("install", "--yes", "--standalone", "--model", model, "--api-base", agreed.url)
        ran = tell(bare, "I keep bees.", code=1)

    assert (len(agreed.requests), elsewhere.requests) == (1, [])
    assert f"redirected to {elsewhere.address}" in ran.err
    assert "1 signal still waiting" in ran.out


def test_an_http_proxy_is_not_given_the_text(bare, elsewhere, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{elsewhere.address}")
    with StubModel(knowing(BEES)) as agreed:
        agreed.install(bare)
        tell(bare, "I keep bees.")

    assert (len(agreed.requests), elsewhere.requests) == (1, [])


def test_a_provider_that_cannot_be_rehearsed_is_checked_at_the_request(ws, elsewhere, monkeypatch):
    unknown = Rehearsed(Route("openai"), Route("openai"), [])
    monkeypatch.setattr(destination, "_rehearsed", lambda model, variables: unknown)
    granted_by_the_release(ws, "openai/x")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)

    assert "unset OPENAI_BASE_URL" in tell(ws, "I keep bees.", code=1).err
    assert elsewhere.requests == []

    ws.run("config", "api_base", elsewhere.url)
    ws.run("consent", "grant", "model")
    ws.run("encode")

    assert ws.contents() == ["User keeps bees"]


def test_the_programs_own_requests_are_left_alone(elsewhere):
    import httpx

    model = chat.LiteLLM(
        Settings(model="openai/x", api_base=elsewhere.url),
        Address("none", 1),
        prompt.reply_schema(),
    )
    with pytest.raises(chat.UnavailableError, match="not consented"):
        model.ask(prompt.INSTRUCTIONS, prompt.task(Window([])), 1)
    elsewhere.script(Status(204, body=""))

    assert httpx.post(elsewhere.url, json={"signals": []}).status_code == 204


def test_the_programs_own_litellm_logging_is_not_given_the_text(elsewhere, monkeypatch):
    with telemetry.applied():
        import litellm
    logged, done = [], threading.Event()

    def log(call, *_):
        logged.append(call["messages"][-1]["content"])
        done.set()

    monkeypatch.setattr(litellm, "success_callback", [log])
    settings = Settings(model="openai/x", api_base=elsewhere.url)
    elsewhere.script("{}")

    chat.LiteLLM(settings, Address.of(elsewhere.url), prompt.reply_schema()).ask(
        "", prompt.task(Window([])), 1
    )
    theirs = [{"role": "user", "content": "theirs"}]
    litellm.completion("openai/x", theirs, api_base=elsewhere.url, api_key="none")

    assert done.wait(30)
    assert logged == ["theirs"]
    assert "no-log" not in elsewhere.received


def test_both_parts_of_a_prompt_have_the_mark_that_the_check_looks_for():
    assert transport.PROMPT_MARK in prompt.INSTRUCTIONS
    assert transport.PROMPT_MARK in prompt.task(Window([]))
