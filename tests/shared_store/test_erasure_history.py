"""The stateful erasure test, with the server and a second machine also searched."""

import sys
from collections import Counter

import pytest
from hypothesis import settings
from hypothesis.stateful import invariant, run_state_machine_as_test

from tests.erasure.test_erasure_stateful import Owner
from tests.support.machines import Machine

pytestmark = pytest.mark.postgres


class SharingOwner(Owner):
    def __init__(self, folder, patch, erasures, role):
        super().__init__(folder, patch, erasures)
        self.role, self.other = role, Machine(folder / "other", 900)
        self.other.install()
        for machine in (self.ws, self.other):
            machine.run("store", "connect", role.url(), "--yes")

    def teardown(self):
        """End every history with an erasure, since there is time for only a few."""
        if self.told and not sys.exception():
            self.forget(pick=len(self.chats), by_id=True, crash=None)
            self.nothing_forgotten_is_anywhere_else()

    @invariant()
    def nothing_forgotten_is_anywhere_else(self):
        assert self.other.json("list", "--all") == self.ws.json("list", "--all")
        rows = self.role.rows().lower() if self.forgotten else b""
        for name in self.forgotten:
            assert not self.other.holding(name) and name.lower().encode() not in rows
        self.role.hang_up()


def test_forgetting_reaches_the_server_and_the_other_machine_after_any_history(
    bare, cluster, tmp_path_factory, monkeypatch
):
    erasures = Counter()
    run_state_machine_as_test(
        lambda: SharingOwner(
            tmp_path_factory.mktemp("owner"), monkeypatch, erasures, cluster.new_owner()
        ),
        settings=settings(max_examples=4, stateful_step_count=16),
    )
    assert erasures["held"] >= 3
