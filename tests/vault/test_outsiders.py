"""What outsiders get: noisy counts, a signed digest, and a revocation's receipt."""

import hashlib
import json
import math
import random
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hypothesis import given
from hypothesis import strategies as st

import hippocampus.vault
from hippocampus.memories import tamper_events
from hippocampus.records.errors import RefusedError
from hippocampus.records.memory import DOMAINS, Memory, Source
from hippocampus.records.turn import Turn
from hippocampus.sharing.clients import gate
from hippocampus.sharing.clients.client import Client
from hippocampus.storage.store import WorkspaceStore
from hippocampus.vault import noise, public_stats
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)


@pytest.mark.parametrize("scale", [Fraction(3), Fraction(30, 7), Fraction(1, 2)])
def test_the_noise_is_discrete_laplace(scale):
    generator, draws = random.Random(7), 20_000
    seen = Counter(noise.laplace(scale, generator) for _ in range(draws))
    ratio = math.exp(-1 / scale)
    expected = {k: draws * (1 - ratio) / (1 + ratio) * ratio ** abs(k) for k in range(-60, 61)}
    cells = [(seen[k], times) for k, times in expected.items() if times >= 10]
    cells.append(tuple(draws - sum(column) for column in zip(*cells, strict=True)))
    chi_squared = sum((found - due) ** 2 / due for found, due in cells)
    assert chi_squared < len(cells) + 4 * math.sqrt(2 * len(cells))


def test_no_seed_decides_the_noise():
    def drawn():
        random.seed(1)
        return [noise.laplace(Fraction(1000)) for _ in range(10)]

    assert drawn() != drawn()


def counted(rows):
    turns, memories = [], []
    for session, day, domain, status in rows:
        at = NOON + timedelta(day)
        turns.append(Turn("key", "id", session, at, "owner", "text"))
        memories.append(Memory.fresh("id", "text", 0.5, at.date(), domain=domain))
        memories[-1].status, memories[-1].sources = status, [Source("id", session, at)]
    return public_stats.clipped_counts(turns, memories)


STATUSES = st.sampled_from(["active", "superseded", "proposed"])
ROW = st.tuples(st.sampled_from("ab"), st.integers(0, 1), st.sampled_from(DOMAINS), STATUSES)


@given(st.lists(ROW, max_size=30))
def test_one_conversation_moves_all_the_counts_by_at_most_the_sensitivity(rows):
    without = counted(row for row in rows if row[:2] != ("a", 0))
    assert sum(abs(a - b) for a, b in zip(counted(rows), without, strict=True)) <= 3


def test_the_bound_is_reached_and_is_the_one_that_the_noise_uses():
    assert counted([("a", 0, "user", "active")] * 9) == [1, 2, 0, 0, 0]
    assert public_stats.SENSITIVITY == 3


def test_sensitive_memories_and_other_peoples_words_are_not_counted():
    kinds = [{"sensitive": True}, {"voice": "guest"}, {"voice": "peer"}, {}]
    memories = [Memory.fresh("id", "text", 0.5, NOON.date() + timedelta(n)) for n in range(4)]
    for memory, fields in zip(memories, kinds, strict=True):
        for name, value in fields.items():
            setattr(memory, name, value)
    guest = Turn("key", "id", "group", NOON, "guest", "text")
    assert public_stats.clipped_counts([guest], memories) == [0, 1, 0, 0, 0]


@pytest.fixture
def quiet(monkeypatch):
    """The scales at which noise was asked for. It is always 0."""
    scales = []
    monkeypatch.setattr(noise, "laplace", lambda scale: scales.append(scale) or 0)
    return scales


def public(ws, code=0):
    return ws.run("stats", "--public", "--json", code=code)


def test_the_answer_has_one_shape_and_needs_no_vault(ws, quiet):
    ws.run("policy", "set", "public_group_size", 2)
    ws.chat("I keep bees.", speaker="Marit")
    ws.chat("I love jazz.", speaker="Marit")
    groups = dict.fromkeys(["self_memories", "relationship_memories", "world_memories"])
    assert json.loads(public(ws).out) == {
        "epsilon": 1.0,
        "suppressed_under": 2,
        "counts": {"conversations": 2, "user_memories": 2, **groups},
    }
    assert quiet == [3] * 5
    assert "about 2" in ws.run("stats", "--public").out
    assert "turns" in ws.json("stats")


def test_suppression_is_decided_on_the_noisy_count(ws):
    draws = iter([20, 19, -5, 0, 0])
    counts = public_stats.answer(open_workspace(), lambda scale: next(draws)).counts
    assert list(counts.values()) == [20, None, None, None, None]


def test_a_day_has_one_answer_whatever_changes_in_the_store(ws, vault, quiet):
    ws.run("policy", "set", "public_group_size", 1)
    first = public(ws)
    ws.chat("I keep bees.")
    assert (public(ws), len(quiet)) == (first, 5)
    vault.wait(days=1)
    assert public(ws).out != first.out


def test_tighter_terms_apply_at_once(ws, quiet):
    public(ws)
    ws.run("consent", "retention", "--strict")
    answer = json.loads(public(ws).out)
    assert (answer["epsilon"], answer["suppressed_under"], quiet[-1]) == (0.5, 40, 6)


def test_the_budget_is_added_up_exactly(ws, vault):
    ws.run("policy", "set", "public_epsilon", 0.1)
    ws.run("policy", "set", "public_budget", 0.3)
    for code in (0, 0, 0, 3):
        vault.wait(days=1)
        refusal = public(ws, code)
    assert (refusal.out, "budget" in refusal.err) == ("", True)


def delete_every_ledger(ws, vault):
    ledgers = list(ws.folder.rglob("public-ledger.json"))
    assert len(ledgers) == 2
    for path in ledgers:
        path.unlink()


def restore(ws, vault):
    vault.as_owner("restore", ws.folder / "before.age", "--yes")


def lock_and_unlock(ws, vault):
    ws.run("vault", "lock")
    assert "locked" in public(ws, 3).err
    vault.as_owner("vault", "unlock")


REFILLS = {
    "deleting": lambda ws, vault: (ws.home / "public-ledger.json").unlink(),
    "editing": lambda ws, vault: (ws.home / "public-ledger.json").write_text("{}"),
    "losing the id": lambda ws, vault: (ws.home / "store-id").unlink(),
    "the clock": lambda ws, vault: vault.wait(days=-3),
    "a restore": restore,
    "locking": lock_and_unlock,
}


@pytest.mark.parametrize("attempt", REFILLS.values(), ids=REFILLS)
def test_nothing_refills_the_days_queries_or_the_budget(ws, vault, attempt):
    ws.run("policy", "set", "public_budget", 1)
    ws.run("policy", "set", "public_queries_per_day", 1)
    ws.run("backup", ws.folder / "before.age")
    public(ws)
    attempt(ws, vault)
    assert "1 public query a day" in public(ws, 3).err
    vault.wait(days=9)
    assert "budget" in public(ws, 3).err


def test_the_audit_log_knows_what_was_spent(ws, vault):
    ws.run("policy", "set", "public_budget", 1)
    public(ws)
    delete_every_ledger(ws, vault)
    assert "budget" in public(ws, 3).err


def test_a_damaged_ledger_is_named_and_gives_no_answer(ws):
    public(ws)
    (believed,) = (ws.folder / "keys").rglob("public-ledger.json")
    for damage in ("{", '{"spent": "NaN"}'):
        believed.write_text(damage)
        assert str(believed) in public(ws, 2).err


def test_calls_at_once_share_one_answer_and_one_limit(ws, vault):
    ws.run("policy", "set", "public_queries_per_day", 3)
    draws = iter(range(100, 200))

    def ask(_):
        try:
            return public_stats.answer(open_workspace(), lambda scale: next(draws)).counts[
                "self_memories"
            ]
        except RefusedError:
            return "refused"

    with ThreadPoolExecutor(6) as pool:
        assert Counter(pool.map(ask, range(6))) == {102: 3, "refused": 3}


def test_an_answer_that_cannot_be_charged_is_not_printed(ws, monkeypatch):
    def full(*args):
        raise OSError("No space left on device")

    monkeypatch.setattr(WorkspaceStore, "save_files", full)
    assert public(ws, 1).out == ""


def test_outsiders_get_nothing_while_sharing_is_paused_or_limited(ws, vault):
    tamper_events.note(open_workspace(), "bulk read")
    assert "paused" in public(ws, 3).err
    vault.wait(hours=1)
    (ws.home / "audit.head").write_text("1 0\n")
    assert "limited mode" in public(ws, 3).err
    assert ws.run("audit", "digest", code=3).out == ""


def card_of(ws):
    return ws.run("audit", "card").out.strip()


def saved_digest(ws):
    path = ws.folder / "digest.json"
    path.write_text(ws.run("audit", "digest").out)
    return path


def test_an_outsider_checks_a_digest_with_no_store(ws, monkeypatch):
    path, card = saved_digest(ws), card_of(ws)
    entries, head = (ws.home / "audit.head").read_text().split()
    rows = sorted((row["name"], row["value"]) for row in ws.json("policy", "show"))
    policy = "".join(f"{name}={value:g}\n" for name, value in rows)
    assert ws.holding("AGE-SECRET-KEY") == []
    shutil.rmtree(ws.root)
    shutil.rmtree(ws.folder / "keys")

    said = ws.json("audit", "check", path, "--card", card)

    assert (said["audit_entries"], said["audit_head"]) == (int(entries), head)
    assert said["policy_sha256"] == hashlib.sha256(policy.encode()).hexdigest()
    assert not ws.root.exists()
    reformatted = json.dumps(json.loads(path.read_text()), sort_keys=True, indent=1)
    path.write_text(reformatted.replace("\n", "\r\n"), "utf-16")
    assert ws.json("audit", "check", path, "--card", f" {card.upper()}\n") == said


def test_the_documented_format_is_enough_to_check_a_signature(ws):
    signed = ws.json("audit", "digest")
    statement = json.dumps(signed["statement"], sort_keys=True, separators=(",", ":"))
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(card_of(ws).partition(":")[2]))
    message = f"hippocampus attestation\n{statement}".encode()
    assert key.verify(bytes.fromhex(signed["signature"]), message) is None  # Or it raises.


def test_a_changed_or_foreign_digest_does_not_check(ws):
    path, card = saved_digest(ws), card_of(ws)
    other = ws.run("guardians", "keygen", ws.folder / "other.key").out.strip()
    assert "not from the store" in ws.run("audit", "check", path, "--card", other, code=1).err
    assert "audit card" in ws.run("audit", "check", path, "--card", "age1", code=2).err
    signed = json.loads(path.read_text())
    for change, code in [({"audit_entries": 1}, 1), ({"strict": True}, 1), ({"note": "ok"}, 2)]:
        path.write_text(json.dumps(signed | {"statement": signed["statement"] | change}))
        assert ws.run("audit", "check", path, "--card", card, code=code).out == ""
    path.write_text(json.dumps(signed | {"card": other}))
    ws.run("audit", "check", path, "--card", other, code=1)


def test_a_digest_shows_a_log_that_was_set_back_though_its_chain_is_whole(ws):
    before = {path: path.read_bytes() for path in ws.home.glob("audit.*")}
    path = saved_digest(ws)
    ws.run("consent", "grant", "guests")
    ws.run("audit", "verify", "--digest", path)
    for file, data in before.items():
        file.write_bytes(data)
    for copy in (ws.home / "database", *ws.folder.glob("keys/*/latest")):  # They would undo that.
        shutil.rmtree(copy)
    ws.run("consent", "revoke", "guests")
    ws.run("audit", "verify")
    assert "rewritten" in ws.run("audit", "verify", "--digest", path, code=1).err


def test_the_card_lasts_and_its_loss_is_announced(ws, vault):
    first = ws.run("audit", "card")
    lock_and_unlock(ws, vault)
    assert (ws.run("audit", "card"), first.err) == (first, "")
    next((ws.folder / "keys").rglob("signing.key")).unlink()
    second = ws.run("audit", "card")
    assert second.out != first.out
    assert "new card" in second.err


def client_of(ws, *flags):
    ws.run("consent", "grant", "share", "--client", "editor", *flags)
    return Client(open_workspace(), "editor")


REVOKE = ("consent", "revoke", "share", "--client", "editor")


@pytest.mark.parametrize(
    ("args", "scope", "client"),
    [
        (REVOKE, "share", "editor"),
        (REVOKE[:3], "share", None),
        (("consent", "revoke", "sensitive", "--client", "editor"), "sensitive", "editor"),
    ],
)
def test_a_revocation_gives_a_receipt_that_an_outsider_can_check(ws, vault, args, scope, client):
    client_of(ws, "--sensitive")
    ws.run("policy", "set", "revocation_seconds", 30)
    printed = ws.json(*args)
    (path,) = (ws.home / "revocations").iterdir()
    assert printed.pop("receipt") == json.loads(path.read_text())
    assert printed == ws.json("consent", "show")
    said = ws.json("audit", "check", path, "--card", card_of(ws))
    at, deadline = (datetime.fromisoformat(said.pop(name)) for name in ("at", "deadline"))
    assert (at, deadline - at) == (vault.clock.now, timedelta(seconds=30))
    assert said == {"kind": "revocation", "scope": scope, "client": client}


def test_without_a_vault_a_revocation_is_as_it_was(ws):
    client_of(ws)
    ran = ws.run(*REVOKE, "--json")
    assert ("receipt" in ran.out, ran.err) == (False, "")
    assert not (ws.home / "revocations").exists()
    assert list((ws.folder / "keys").rglob("signing.key")) == []


@pytest.mark.parametrize("lacking", ["the extra", "the key"])
def test_a_revocation_stands_when_no_receipt_can_be_made(ws, vault, monkeypatch, lacking):
    client_of(ws)
    card_of(ws)
    if lacking == "the key":
        next((ws.folder / "keys").rglob("signing.key")).write_text("damaged")
    else:
        monkeypatch.delattr(hippocampus.vault, "attesting")
        for name in ("vault.attesting", "vault.keys"):
            monkeypatch.delitem(sys.modules, f"hippocampus.{name}")
        monkeypatch.setitem(sys.modules, "pyrage", None)
    ran = ws.run(*REVOKE)
    assert "client editor: revoked" in ran.out
    assert ("signing.key" if lacking == "the key" else "[vault]") in ran.err


CALLS = {
    "status": lambda client: client.status(),
    "verify": lambda client: client.verify(),
    "context": lambda client: client.context(),
    "propose": lambda client: client.propose("User keeps bees", 0.9),
    "remember": lambda client: client.remember("User keeps bees"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_no_call_that_was_let_in_outlives_a_revocation(ws, monkeypatch, call):
    client = client_of(ws, "--trusted")
    monkeypatch.setattr(tamper_events, "slowed", lambda context: ws.run(*REVOKE) and "")
    with pytest.raises(RefusedError, match="revoked"):
        call(client)
    assert ws.holding("bees") == []


def test_a_reply_that_waited_to_be_counted_is_checked_again(ws, monkeypatch):
    ws.chat("I keep bees.")
    client, real, turns = client_of(ws), gate.counting, iter(range(9))

    @contextmanager
    def slow(*args):
        if next(turns) == 1:
            ws.run(*REVOKE)
        with real(*args) as counting:
            yield counting

    monkeypatch.setattr(gate, "counting", slow)
    with pytest.raises(RefusedError, match="revoked"):
        client.list()


def test_a_look_at_the_grant_that_outlasts_the_deadline_counts_for_nothing(ws, vault, monkeypatch):
    client, real = client_of(ws), Context.require

    def stalling(seconds):
        monkeypatch.setattr(Context, "require", lambda *a: real(*a) or vault.wait(seconds=seconds))

    stalling(119)
    client.list()
    stalling(120)
    with pytest.raises(RefusedError, match="in time"):
        client.list()


def test_a_restore_keeps_later_receipts(ws, vault):
    client_of(ws)
    ws.run("backup", ws.folder / "before.age")
    receipt = ws.json(*REVOKE)["receipt"]
    restore(ws, vault)
    assert [json.loads(p.read_text()) for p in (ws.home / "revocations").iterdir()] == [receipt]
