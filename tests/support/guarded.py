"""A store with a vault, and guardians who answer as they would from their own machines."""

import json
from datetime import timedelta
from unittest.mock import patch

COUNCIL = {
    "cai": ("custodian", "NO"),
    "sol": ("safety", "DE"),
    "pia": ("privacy", "CA"),
    "omar": ("ombud", "JP"),
}


class Guarded:
    def __init__(self, ws, clock):
        self.ws, self.clock = ws, clock
        self.key = ws.folder / "owner.key"
        self._papers = 0

    def as_owner(self, *args, **options):
        return self.ws.run(*args, "--key", self.key, **options)

    def key_of(self, name):
        return self.ws.folder / f"{name}.key"

    def card(self, name):
        return self.ws.run("guardians", "keygen", self.key_of(name)).out.strip()

    def add(self, name, role, place, **options):
        flags = ["--role", role, "--jurisdiction", place]
        return self.as_owner("guardians", "add", name, self.card(name), *flags, **options)

    def convene(self, council=COUNCIL, quorum=2):
        for name, (role, place) in council.items():
            self.add(name, role, place)
        self.as_owner("guardians", "deal", "--quorum", quorum)
        self.wait(days=7)

    def wait(self, **period):
        self.clock.tick(timedelta(**period))

    def status(self):
        return self.ws.json("vault", "status")

    def saved(self, ran):
        self._papers += 1
        path = self.ws.folder / f"paper{self._papers}.json"
        path.write_text(ran.out)
        return path

    def ask(self, kind, *flags):
        return self.saved(self.ws.run("guardians", "request", kind, "--reason", "a test", *flags))

    def answer(self, paper, name, flag="--agree-freely", *, code=0, their_time=None):
        with patch("hippocampus.cli.guardians.datetime") as their_clock:
            their_clock.now.return_value = their_time or self.clock.now
            ran = self.ws.run(
                "guardians", "answer", paper, "--key", self.key_of(name), flag, code=code
            )
        return ran if code else self.saved(ran)

    def agree(self, paper, *names):
        """How that request stands afterwards."""
        return self.submit(*(self.answer(paper, name) for name in names))

    def submit(self, *answers):
        case_id = json.loads(answers[-1].read_text())["statement"]["request"][:20]
        return self.ws.json("guardians", "submit", *answers)[case_id]

    def open_id(self):
        return self.status()["requests"][-1]["id"]

    def token(self, **options):
        """Consent as the owner gives it at a terminal, without their key."""
        with patch("hippocampus.cli.terminal.Terminal.confirm", return_value=True):
            ran = self.ws.run("guardians", "token", self.open_id(), **options)
        return ran if ran.code else self.saved(ran)

    def ripe_recovery(self, *names):
        self.agree(self.ask("recovery", "--to", self.card("heir")), *names)
        self.wait(hours=72)

    def audited(self):
        return [json.loads(line)["action"] for line in (self.ws.home / "audit.jsonl").open()]
