"""Rehearse litellm's calls in forks of one process, which imports litellm only once."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from functools import cache

import msgspec

from hippocampus.models.rehearsal import Rehearsed, rehearse
from tests.support.workspace import ROOT


@contextmanager
def rehearser():
    """Yield a stand-in for the function that starts a new process for each rehearsal."""
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        @cache
        def rehearsed(model, variables):
            print(json.dumps([model, dict(variables)]), file=server.stdin, flush=True)
            return msgspec.json.decode(server.stdout.readline(), type=Rehearsed)

        yield rehearsed


def _rehearse_quietly(model, variables):
    os.environ.clear()
    os.environ.update(variables)
    with redirect_stdout(sys.stderr):
        return rehearse(model)


def _serve():
    _rehearse_quietly("openai/x", {})
    for line in sys.stdin:
        if not os.fork():
            print(msgspec.json.encode(_rehearse_quietly(*json.loads(line))).decode(), flush=True)
            os._exit(0)
        if os.wait()[1]:
            sys.exit("A rehearsal failed.")


if __name__ == "__main__":
    _serve()
