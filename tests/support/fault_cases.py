"""Every command that changes the store, with what it needs in order to have work to do.

A case's name starts with its command. It is given a small store.
"""

import json
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import pytest

from hippocampus.storage.layout import Layout
from tests.support import stored
from tests.support.clock import stopped_at
from tests.support.fault_trial import Case, Trial
from tests.support.faults import Disk, make_repeatable
from tests.support.guarded import COUNCIL, Guarded
from tests.support.histories import chatgpt, save
from tests.support.signing import Sender
from tests.support.transcripts import JsonlHost

MEMORIES, CONTROLS, VAULT = {}, {}, {}
# These change no source file, which a test checks by running each with these arguments.
READ_ONLY = {
    **dict.fromkeys(["audit verify", "consent show", "list", "load-core", "policy show"], ()),
    **dict.fromkeys(["proposals list", "reflect", "senders list", "sources list", "stats"], ()),
    **dict.fromkeys(["agenda", "diary", "status", "vault status"], ()),
    **dict.fromkeys(["history", "show", "why"], ("mem_001",)),
    "about": ("quince",),
}
ELSEWHERE = {
    "guardians answer": "prints, on a guardian's machine",
    "guardians keygen": "writes one key file there, as `vault setup` does",
    "audit check": "reads a paper, on an outsider's machine",
    "conformance": "works in scratch stores of its own",
    "ui": "its pages call what the other commands do",
    "mcp": "its tools call what `remember`, `forget` and `inbox` do",
    "store connect": "needs a server, with which tests/shared_store kills it at each step",
    "store disconnect": "needs a server; after one commit it deletes two files",
    "update": "replaces the program through uv, then runs `install`",
    "uninstall": "changes the host, through the host's own commands",
}


def case(group, name):
    return lambda prepare: group.setdefault(name, prepare)


def plain(group, name, *args, given=(), **expected):
    def prepare(ws):
        for command in given:
            ws.run(*command)
        return Case([*name.partition(",")[0].split(), *args], **expected)

    group[name] = prepare


# Later than every file's own time by more than the inbox gives a sender to finish writing.
NOW = datetime.now(UTC) + timedelta(hours=1)
_READY = {}


@pytest.fixture
def empty(bare, monkeypatch):
    make_repeatable(monkeypatch)
    monkeypatch.setattr("hippocampus.storage.store.Layout", cache(Layout))
    bare.monkeypatch = monkeypatch
    with stopped_at(NOW) as bare.clock:
        yield bare


@pytest.fixture
def store(empty):
    def fill():
        empty.run("install", "--yes", "--standalone")
        empty.chat("I keep bees.", "I am allergic to quince.", days_ago=2).unlink()

    _once(empty, "store", fill)
    return empty


def _once(ws, name, prepare):
    """The disk as `prepare` leaves it, which is the same for every test."""
    if name not in _READY:
        prepare()
        for claim in ws.folder.glob("keys/*/workspace"):  # Each test's is a move, not a copy.
            claim.unlink()
        _READY[name] = Disk(ws.folder).snapshot(), ws.clock.now
    Disk(ws.folder).restore(_READY[name][0])
    ws.clock.now = _READY[name][1]


def survives(ws, case):
    trial = Trial(ws, case)
    assert trial.survives_crashes() and trial.survives_full_disks()


# Memories

SEAL = ["seal", "The cellar stays at nine degrees", "--now"]
plain(MEMORIES, "remember", "I live in Cork")
plain(MEMORIES, "edit", "mem_001", "User keeps wasps")
plain(MEMORIES, "pin", "mem_001")
plain(MEMORIES, "topic", "hobbies", "mem_001")
plain(MEMORIES, "unpin", "mem_002")
plain(MEMORIES, "learn", "Tag every release", "--why", "an outage", "--when", "always")
plain(MEMORIES, "forget", "--match", "quince", "--yes", given=[["dashboard"]], gone="quince")
plain(MEMORIES, "amend", "cellar-stays-nine-degrees", "It is warm", "--why", "x", given=[SEAL])
plain(MEMORIES, "recall", "bees")
plain(MEMORIES, "log-event", "note", "n=1")
plain(MEMORIES, "sync-core", "--threshold", "0.1")


@case(MEMORIES, "install")
def _(ws):
    Disk(ws.folder).restore({})
    return Case(["install", "--yes", "--standalone"], stages=1)


@case(MEMORIES, "dashboard")
def _(ws):
    ws.clock.tick(timedelta(days=1))
    return Case(["dashboard"])


@case(MEMORIES, "status, of format 1")
def _(ws):
    stored.as_format_1(ws)
    return Case(["status"], catches_up=True)


@case(MEMORIES, "list, after a checkout")
def _(ws):
    before = Disk(ws.root).snapshot()
    ws.run("forget", "--match", "quince", "--yes")
    ws.run("consent", "revoke", "model")
    ws.run("remember", "I live in Cork")
    for name in ("index.json", "consent.json", "audit.jsonl", "audit.head"):
        path = ws.index if name == ws.index.name else ws.home / name
        path.write_bytes(before[path.relative_to(ws.root).as_posix()])
    return Case(["list"], gone="quince", catches_up=True)


@case(MEMORIES, "renew")
def _(ws):
    ws.clock.tick(timedelta(days=3))
    return Case(["renew", "mem_001"])


@case(MEMORIES, "seal")
def _(ws):
    return Case([*SEAL, "--canonical", ws.folder / "copies"], stages=2, resumes=True)


@case(MEMORIES, "notes")
def _(ws):
    ws.run(*SEAL)
    (ws.root / "hippocampus-notes" / "cellar-stays-nine-degrees.md").write_text("edited")
    return Case(["notes"])


@case(MEMORIES, "import, a chat")
def _(ws):
    return Case(["import", ws.write_chat("I live in Cork.", "> Noted.", days_ago=1)])


@case(MEMORIES, "import, another product's file")
def _(ws):
    chats = [chatgpt("home", "I live in Cork."), chatgpt("boat", "I own a kayak.", day=1)]
    return Case(["import", save(ws, chats, "conversations.json")])


@case(MEMORIES, "import, our export")
def _(ws):
    ws.run(*SEAL)
    ws.run("export", ws.folder / "all.json")
    ws.root.rename(ws.folder / "old")
    ws.run("install", "--yes", "--standalone")
    return Case(["import", ws.folder / "all.json"], stages=1, may_differ=("audit.jsonl",))


@case(MEMORIES, "export")
def _(ws):
    return Case(["export", ws.folder / "all.json"])


def _with_new_turns(ws, *args, **expected):
    """One memory to reinforce and one to create: a turn decided twice shows in either."""
    host = JsonlHost(ws.host)
    host.say("I keep bees.")
    host.say("I love herring.")
    return Case(list(args), **expected)


MEMORIES["encode"] = lambda ws: _with_new_turns(ws, "encode", "--no-llm", stages=1, resumes=True)
MEMORIES["preprocess"] = lambda ws: _with_new_turns(ws, "preprocess")


@case(MEMORIES, "summarize-pending")
def _(ws):
    ws.run("import", ws.write_chat("I live in Cork."))
    return Case(["summarize-pending"])


@case(MEMORIES, "reread")
def _(ws):
    ws.run("config", "decider", "agent")
    ws.run("consent", "grant", "model")
    return Case(["reread"])


@case(MEMORIES, "decay, with retention due")
def _(ws):
    ws.run("consent", "retention", "--strict", "--days", "3")
    for _ in range(14):
        ws.run("decay")
        if ws.holding("quince") == []:
            break
        ready = Disk(ws.folder).snapshot()
        ws.clock.tick(timedelta(days=1))
    Disk(ws.folder).restore(ready)
    return Case(["decay"], stages=1, gone="quince")


def _with_a_duplicate(ws):
    index = json.loads(ws.index.read_bytes())
    index["memories"].append(index["memories"][0] | {"id": "mem_009"})
    ws.index.write_text(json.dumps(index))
    ws.run("repair")


@case(MEMORIES, "consolidate")
def _(ws):
    _with_a_duplicate(ws)
    return Case(["consolidate", "--yes"])


@case(MEMORIES, "review")
def _(ws):
    _propose(ws)
    ws.monkeypatch.setattr("hippocampus.cli.tending.is_attended", lambda: True)
    ws.monkeypatch.setattr("typer.getchar", lambda: "a")
    return Case(["review"])


# Controls

GRANT = ["consent", "grant", "share", "--client", "editor"]
plain(CONTROLS, "consent grant", *GRANT[2:])
plain(CONTROLS, "consent revoke", "sensitive", "--keep")
plain(CONTROLS, "consent revoke, and erase", "sensitive", "--yes", stages=1, gone="quince")
plain(CONTROLS, "consent exclude", "main")
plain(CONTROLS, "consent retention", "--days", "30")
plain(CONTROLS, "rest")
plain(CONTROLS, "config", "daily_calls", "20")
plain(CONTROLS, "policy set", "proposals_per_day", "5")
ADD = ["senders", "add", "hermes"]
plain(CONTROLS, "senders add", "hermes")
plain(CONTROLS, "senders rotate", "hermes", given=[ADD])
plain(CONTROLS, "senders revoke", "hermes", given=[ADD])
plain(
    CONTROLS, "propose", "The user owns a kayak", "--sender", "hermes", given=[ADD], job=["inbox"]
)


@case(CONTROLS, "wake")
def _(ws):
    ws.run("rest")
    ws.clock.tick(timedelta(days=3))
    return Case(["wake"])


@case(CONTROLS, "repair")
def _(ws):
    ws.index.write_text("{")
    stored.damage_state(ws)
    return Case(["repair", "--restore"], stages=1, damaged=True)


@case(CONTROLS, "doctor")
def _(ws):
    ws.index.write_text(ws.index.read_text().replace('"mem_002"', '"mem_001"'))
    return Case(["doctor", "--fix"], stages=1)  # The edit is read in before the file is tidied.


@case(CONTROLS, "audit restart")
def _(ws):
    ws.run(*SEAL)
    log = ws.home / "audit.jsonl"
    log.write_bytes(log.read_bytes().replace(b"grant", b"x"))
    return Case(["audit", "restart", "--yes"], damaged=True)


@case(CONTROLS, "sources add")
def _(ws):
    (ws.folder / "chats").mkdir()
    return Case(["sources", "add", ws.folder / "chats"])


@case(CONTROLS, "sources remove")
def _(ws):
    ws.run(*CONTROLS["sources add"](ws).args)
    return Case(["sources", "remove", ws.folder / "chats"])


@case(CONTROLS, "inbox")
def _(ws):
    hermes = Sender(ws)
    hermes.send("The user owns a kayak")
    hermes.send("The user owns a canoe", confidence=0.1)
    return Case(["inbox"], stages=2, resumes=True, job=["inbox"])


def _propose(ws):
    Sender(ws).send("The user owns a kayak")
    return ws.json("inbox")["proposed"][0]


CONTROLS["proposals accept"] = lambda ws: Case(["proposals", "accept", _propose(ws)])


@case(CONTROLS, "proposals reject")
def _(ws):
    # The key that rejections are hashed with comes first.
    return Case(["proposals", "reject", _propose(ws)], stages=1, gone="kayak")


# The vault


def _vault(ws, *, council=False, locked=False):
    vault = Guarded(ws, ws.clock)
    vault.as_owner("vault", "setup")
    if council:
        _once(ws, "council", vault.convene)
    if locked:
        ws.run("vault", "lock")
    vault.keyed = ["--key", vault.key]
    vault.unlock = ("vault", "unlock", *vault.keyed)
    return vault


@case(VAULT, "backup")
def _(ws):
    (ws.folder / "safe").mkdir()
    archive, keyed = ws.folder / "safe" / "all.age", _vault(ws).keyed
    return Case(["backup", archive], then=("restore", archive, *keyed, "--yes"))


@case(VAULT, "restore")
def _(ws):
    archive, keyed = ws.folder / "all.age", ["--key", ws.folder / "owner.key"]
    ws.run("backup", archive, *keyed)
    ws.run("forget", "--match", "quince", "--yes")
    ws.run("remember", "I live in Cork")
    return Case(["restore", archive, *keyed, "--yes"], stages=2, resumes=True, gone="quince")


@case(VAULT, "vault setup")
def _(ws):
    # The key file comes first, and is used if it is there.
    return Case(["vault", "setup", "--key", ws.folder / "owner.key"], stages=1)


@case(VAULT, "vault lock")
def _(ws):
    ws.run(*SEAL)
    return Case(["vault", "lock"], gone="quince", then=_vault(ws).unlock)


@case(VAULT, "vault unlock")
def _(ws):
    ws.run(*SEAL)
    return Case(_vault(ws, locked=True).unlock, stages=1)


def _rotation(ws, *, locked):
    vault, new = _vault(ws, council=True, locked=locked), ws.folder / "new.key"
    vault.card("new")
    command = ["vault", "rotate", *vault.keyed, "--new-key", new]
    return Case(command, then=("vault", "unlock", "--key", new))


VAULT["vault rotate"] = partial(_rotation, locked=False)
VAULT["vault rotate, while locked"] = partial(_rotation, locked=True)


# Each makes the store's signing key, the first time.
plain(VAULT, "audit card")
plain(VAULT, "audit digest")


@case(VAULT, "vault succession")
def _(ws):
    return Case(
        ["vault", "succession", "--after-days", "400", "--then", "erase", *_vault(ws).keyed]
    )


@case(VAULT, "vault erase")
def _(ws):
    _vault(ws)
    ws.monkeypatch.setattr("hippocampus.cli.vault.is_attended", lambda: True)
    ws.monkeypatch.setattr("hippocampus.cli.terminal.Terminal.confirm", lambda *_: True)
    return Case(
        ["vault", "erase"], stages=1, gone="quince", job=["install", "--yes", "--standalone"]
    )


@case(VAULT, "guardians add")
def _(ws):
    vault, flags = _vault(ws), ["--role", "ombud", "--jurisdiction", "NO"]
    return Case(["guardians", "add", "omar", vault.card("omar"), *flags, *vault.keyed])


@case(VAULT, "guardians deal")
def _(ws):
    vault = _vault(ws)
    for name, (role, place) in COUNCIL.items():
        vault.add(name, role, place)
    return Case(["guardians", "deal", "--quorum", "2", *vault.keyed])


@case(VAULT, "guardians revoke, while locked")
def _(ws):
    vault = _vault(ws, council=True, locked=True)
    return Case(["guardians", "revoke", "pia", *vault.keyed], then=vault.unlock)


@case(VAULT, "guardians request")
def _(ws):
    heir = _vault(ws, council=True).card("heir")
    return Case(["guardians", "request", "recovery", "--reason", "a test", "--to", heir])


@case(VAULT, "guardians cancel")
def _(ws):
    vault = _vault(ws, council=True)
    vault.ask("recovery", "--to", vault.card("heir"))
    return Case(["guardians", "cancel", vault.open_id()])


@case(VAULT, "guardians token")
def _(ws):
    vault = _vault(ws, council=True)
    vault.ripe_recovery("cai", "sol")
    return Case(["guardians", "token", vault.open_id(), *vault.keyed])


@case(VAULT, "guardians submit, a recovery")
def _(ws):
    vault = _vault(ws, council=True, locked=True)
    vault.ripe_recovery("cai", "sol")
    token = vault.token()
    answers = [vault.answer(token, name) for name in ("cai", "sol")]
    as_heir = ("vault", "unlock", "--key", vault.key_of("heir"))
    return Case(["guardians", "submit", *answers], stages=1, resumes=True, then=as_heir)


@case(VAULT, "guardians submit, a looser policy")
def _(ws):
    vault = _vault(ws, council=True)
    asked = vault.as_owner("policy", "set", "retention_days", "400", "--reason", "a test")
    paper = vault.saved(asked)
    vault.wait(days=2)
    ws.run("decay")
    answers = [vault.answer(paper, name) for name in COUNCIL]
    return Case(["guardians", "submit", *answers], stages=2, resumes=True)


@case(VAULT, "policy set, with guardians")
def _(ws):
    _vault(ws, council=True)
    ws.run("decay")
    return Case(["policy", "set", "retention_days", "100"])


@case(VAULT, "guardians review")
def _(ws):
    vault = _vault(ws, council=True)
    paper = vault.ask("freeze")
    request = vault.open_id()
    vault.agree(paper, *COUNCIL)
    return Case(["guardians", "review", request, *vault.keyed])
