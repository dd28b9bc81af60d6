"""Calls a chat model through litellm or through OpenClaw, with one request for each call."""

import math
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol
from urllib.parse import urlsplit

from hippocampus.models import telemetry, transport
from hippocampus.models.destination import variables_naming
from hippocampus.models.transport import Address, Stopped
from hippocampus.openclaw.command import HostError, HostTimeoutError, OpenClaw
from hippocampus.records.errors import ModelError
from hippocampus.records.settings import Settings

_MAX_REPLY_TOKENS = 4096
# Beyond `model_timeout`, so that the client's own time-out comes first where it applies.
_GRACE_SECONDS = 5.0
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_NOT_ABOUT_THE_BATCH = (401, 402, 403, 404, 429)
_REMEDIES = {
    401: "check the API key (`api_key_env`)",
    403: "check the API key (`api_key_env`)",
    404: "check `model` and `api_base`",
    400: "check `model`, or lower `batch_chars`",
}


class UnavailableError(ModelError):
    """The model could not be used at all, which says nothing against the batch."""


class NoAnswerError(ModelError):
    """The time ran out. The model may be down, or the batch too much for it."""


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int = 0


class Model(Protocol):
    def ask(self, instructions: str, task: str, room: int) -> Answer:
        """Ask once. `room` is the number of tokens that a full answer may need."""


def host_provider(host_model: str) -> str:
    return f"{host_model.partition('/')[0] or 'the default provider'} through OpenClaw"


class LiteLLM:
    """A model reached through litellm, which sends text to `address` and nowhere else.

    With no address, the provider's own server is used. `schema` is the reply's JSON schema.
    """

    def __init__(self, settings: Settings, address: Address | None, schema: dict[str, Any]) -> None:
        reply = {"name": "memory", "strict": True, "schema": schema}
        self._format = {"type": "json_schema", "json_schema": reply}
        self._settings = settings
        self._address = address
        self._plain = False

    def ask(self, instructions: str, task: str, room: int) -> Answer:
        try:
            with telemetry.applied():
                return self._ask(instructions, task, room)
        except Stopped as stopped:
            raise _unconsented(self._settings.model, stopped.address) from None

    def _ask(self, instructions: str, task: str, room: int) -> Answer:
        import litellm
        import openai

        litellm.suppress_debug_info = True
        settings = self._settings
        try:
            request = partial(
                self._checked,
                litellm.completion,
                model=settings.model,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": task},
                ],
                api_base=settings.api_base or None,
                api_key=self._key(),
                response_format=None if self._plain else self._format,
                max_tokens=min(_MAX_REPLY_TOKENS, room),
                temperature=None if self._plain else 0,
                timeout=settings.model_timeout,
                # With this, litellm's OpenAI client repeats a request that got a 422.
                drop_params=not settings.api_base,
                num_retries=0,
                max_retries=0,
                # A program that embeds us may have set litellm to log prompts to a service.
                **{"no-log": True},
            )
            response = _with_deadline(settings.model_timeout + _GRACE_SECONDS, request)
        except (TimeoutError, openai.APITimeoutError):
            raise NoAnswerError(
                f"{settings.model} gave a Timeout after {settings.model_timeout:g} s: it will be "
                "tried again; a slow model needs a higher `model_timeout`"
            ) from None
        except openai.OpenAIError as error:
            if getattr(error, "status_code", None) in (400, 422):
                self._plain = True  # It may take no schema, or no temperature.
            raise _failure(settings.model, error) from None
        text = response.choices[0].message.content if response.choices else ""
        return Answer(text or "", getattr(getattr(response, "usage", None), "total_tokens", 0))

    def _checked(self, completion: Callable[..., Any], **arguments: Any) -> Any:
        with transport.checked(self._require_consented):
            return completion(**arguments)

    def _require_consented(self, address: Address) -> None:
        if not self._address and not self._settings.api_base and not variables_naming(address):
            self._address = address  # The provider's own, which may not pass the text on either.
        if address != self._address:
            raise Stopped(address)

    def _key(self) -> str | None:
        if self._settings.api_key_env:
            if not (key := os.environ.get(self._settings.api_key_env)):
                raise UnavailableError(f"the variable {self._settings.api_key_env} is not set")
            return key
        # A local server needs no key, but the client insists on one.
        return "none" if urlsplit(self._settings.api_base).hostname in _LOCAL_HOSTS else None


class HostModel:
    def __init__(self, host: OpenClaw, agent: str, model: str, timeout: float) -> None:
        self._host = host
        self._flags = ["--agent", agent, *(["--model", model] if model else [])]
        self._timeout = timeout

    def ask(self, instructions: str, task: str, room: int) -> Answer:
        command = ["infer", "model", "run", "--prompt", f"{instructions}\n{task}", *self._flags]
        try:
            result = self._host.json(*command, timeout=self._timeout)
        except HostError as error:
            # The rest is the provider's message, which can repeat the prompt.
            cause = str(error).partition(" failed: ")[0]
            kind = NoAnswerError if isinstance(error, HostTimeoutError) else ModelError
            raise kind(
                f"{cause} gave no answer; try `openclaw infer model run --prompt hi`", retry_after=1
            ) from None
        return Answer("".join(output.get("text") or "" for output in result.get("outputs") or []))


def _with_deadline(seconds: float, request: Callable[[], Any]) -> Any:
    """Run a request under a total time limit; the client's own applies only to each read."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(request())
        except BaseException as error:  # noqa: BLE001 - raised again by `result`
            outcome.set_exception(error)

    # Not a pool, whose threads are waited for at exit.
    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)


def _unconsented(model: str, address: Address) -> ModelError:
    named = " or ".join(variables_naming(address))
    undo = f"unset {named}, or" if named else "if you want that,"
    return UnavailableError(
        f"text for {model} was being redirected to {address}, which you have not consented to, so "
        f"none went there: {undo} set `api_base` to that server's URL and run "
        "`hippocampus consent grant model`",
        retry_after=math.inf,
    )


def _failure(model: str, error: Exception) -> ModelError:
    """Build the error for a failed call, less the provider's text, which can quote the prompt."""
    if _never_connected(error):
        return UnavailableError(f"{model} could not be reached: check `api_base`", retry_after=1)
    status = getattr(error, "status_code", None)
    remedy = _REMEDIES.get(status or 0, "it will be tried again")
    kind = UnavailableError if status in _NOT_ABOUT_THE_BATCH else ModelError
    return kind(
        f"{model} gave {type(error).__name__} ({status}): {remedy}",
        retry_after=_retry_after(error, status),
    )


def _never_connected(error: BaseException | None) -> bool:
    """Say whether the connection itself failed, which litellm reports as a 500."""
    while error and not isinstance(error, ConnectionRefusedError | socket.gaierror):
        error = error.__context__
    return error is not None


def _retry_after(error: Exception, status: int | None) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    asked = str(headers.get("retry-after", ""))
    if asked.isdigit():
        return float(asked)
    return 1.0 if status == 429 or (status or 0) >= 500 else 0.0
