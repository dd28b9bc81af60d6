"""A scripted OpenAI-compatible chat server on loopback."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# As a step: no answer until `release()` or the end of the test.
HOLD = object()


@dataclass
class Status:
    """As a step: a raw HTTP response."""

    code: int
    headers: dict = field(default_factory=dict)
    body: str = '{"error": {"message": "scripted failure"}}'


@dataclass
class Request:
    body: dict
    authorization: str

    @property
    def task(self):
        return json.loads(self.body["messages"][-1]["content"])

    @property
    def turns(self):
        """Every turn that was shown, by its number."""
        return {t["turn"]: t for one in self.task["conversations"] for t in one["turns"]}

    @property
    def texts(self):
        return [self.turns[number]["text"] for number in self.task["signals"]]


def decision(action, quote="", fact="", signal=1, **more):
    """An item of the reply that release 4.1.0 asked for."""
    return {"signal": signal, "action": action, "quote": quote, "fact": fact, **more}


def reply(*decisions):
    return json.dumps({"decisions": decisions}, ensure_ascii=False)


def fact(text, *quotes, **more):
    """An item of today's reply. A quote is (turn, words), or words alone for the first turn."""
    cited = [quote if isinstance(quote, tuple) else (1, quote) for quote in quotes]
    return {"fact": text, "evidence": [{"turn": n, "quote": words} for n, words in cited], **more}


def line(kind, text, *turns):
    return {"kind": kind, "text": text, "turns": turns}


def answer(*facts, diary=(), labels=()):
    return json.dumps({"facts": facts, "diary": diary, "labels": labels}, ensure_ascii=False)


def knowing(facts):
    """A step that creates `facts[quote]` wherever it meets the quote, and skips the rest."""

    def respond(request):
        signals = zip(request.task["signals"], request.texts, strict=True)
        return answer(*(fact(facts[q], (n, q)) for n, text in signals for q in facts if q in text))

    return respond


class StubModel:
    """Takes one step for each request, and repeats the last. Use it in a `with` block.

    A step is the reply's text, a `Status`, `HOLD`, or a function from the `Request` to a step.
    """

    def __init__(self, *steps):
        self.requests = []
        self.holding = threading.Event()
        self._released = threading.Event()
        self._failures = []
        self.script(*steps or [knowing({})])
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        self._server.shutdown()
        self._server.server_close()
        if self._failures:
            raise self._failures[0]

    def script(self, *steps):
        self._steps = list(steps)

    def release(self):
        """A held request goes on to the next step, or is dropped if there is none."""
        self._released.set()

    def install(self, workspace, **settings):
        model = ["--model", "openai/x", "--api-base", self.url]
        workspace.run("install", "--yes", "--standalone", *model)
        for name, value in settings.items():
            workspace.run("config", name, value)

    @property
    def received(self):
        return json.dumps([request.body for request in self.requests], ensure_ascii=False)

    def _answer(self, request):
        self.requests.append(request)
        step = self._next_step(request)
        if step is HOLD:
            self.holding.set()
            self._released.wait()
            step = self._next_step(request)
        return _completion(step) if isinstance(step, str) else step

    def _next_step(self, request):
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        try:
            return step(request) if callable(step) else step
        except Exception as failure:
            self._failures.append(failure)  # The server's thread cannot fail the test itself.
            raise


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.stub._answer(Request(body, self.headers.get("Authorization", "")))
        if response is HOLD:
            return
        data = response.body.encode()
        self.send_response(response.code)
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        """Quiet: the product's stderr is under test."""


def _completion(text):
    message = {"role": "assistant", "content": text}
    body = {
        "id": "stub",
        "object": "chat.completion",
        "created": 0,
        "model": "x",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
    }
    return Status(200, body=json.dumps(body))
