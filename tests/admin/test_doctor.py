import json
import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from hippocampus.memories import expiry
from hippocampus.records.errors import HippocampusError
from hippocampus.storage import outbox
from hippocampus.storage.freshness import fresh_core
from hippocampus.storage.search_index.sqlite import database
from tests.support import stored
from tests.support.clock import stopped_at
from tests.support.fake_openclaw import FakeHost
from tests.support.transcripts import SqliteHost

ONLY_ADA = {"telegram": {"dmPolicy": "allowlist", "allowFrom": ["1001"]}}
ANYONE = {"telegram": {"dmPolicy": "open", "allowFrom": ["*"]}}


@pytest.fixture
def store(ws):
    ws.run("config", "embedding_model", "")
    ws.chat("I am allergic to quince.")
    return ws


@pytest.fixture
def site(bare, monkeypatch):
    host = FakeHost(bare.host, bare.root, monkeypatch)
    host.configure(channels=ONLY_ADA)
    bare.run("install", "--yes", "--decider", "rules")
    bare.run("config", "embedding_model", "")
    return SimpleNamespace(ws=bare, host=host, plugin=bare.host / "hippocampus-plugin")


def found(ws, *flags, code=None):
    return {f["code"]: f for f in ws.json("doctor", *flags, code=code)["findings"]}


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def configure(site, **changes):
    edit(site.host.state / "openclaw.json", **changes)


def tear(path):
    path.write_bytes(b'{"torn": \n' + path.read_bytes())


def break_chain(ws):
    log = ws.home / "audit.jsonl"
    log.write_text(log.read_text().replace("capture", "guests"))


def set_state(**changes):
    return lambda ws: stored.set_state(ws, **changes)


def failing(times):
    run = {"at": datetime.now(UTC).isoformat(), "failures_in_a_row": times, "error": "no disk"}
    return set_state(jobs={"encode": run})


def duplicate_a_memory(ws):
    edit(ws.index, memories=json.loads(ws.index.read_text())["memories"] * 2)


def alter_a_note(ws):
    path = ws.root / "hippocampus-notes" / f"{ws.json('seal', 'My boat is Tern.')['name']}.md"
    path.write_text(path.read_text().replace("Tern", "Gull"))


def use_a_model(ws):
    ws.run("config", "model", "openai/stub")
    ws.run("config", "api_key_env", "HIPPOCAMPUS_UNSET_KEY")


def overwrite_search_cache(ws):
    (ws.home / "cache" / "search.sqlite").write_bytes(b"not a database" * 100)


def change_plugin_entry(**changes):
    def plant(site):
        path = site.plugin / "agents.json"
        edit(path, agents={"main": json.loads(path.read_text())["agents"]["main"] | changes})

    return plant


def change_jobs(**changes):
    return lambda site: site.host.behave(jobs=[job | changes for job in site.host.jobs])


def disable_plugin(site):
    entries = {"hippocampus": {"enabled": False}}
    configure(site, plugins=site.host.config["plugins"] | {"entries": entries})


def forget_the_owner(site):
    config = site.ws.home / "config.toml"
    config.write_text(config.read_text().replace('"telegram:1001"', ""))
    configure(site, channels=ANYONE)


def withhold_a_turn(site, days_ago=0):
    at = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
    (notes := site.host.state / "hippocampus-plugin-notes").mkdir()
    note = {"at": at, "channel": "slack", "unknown": "chat"}
    (notes / "withheld-main.json").write_text(json.dumps(note))


def merge_groups(site):
    channels = {"telegram": ONLY_ADA["telegram"] | {"groupPolicy": "open"}}
    configure(site, channels=channels, session={"groupScope": "main"}, memory={})


# The finding's code: how to plant it, its class, and doctor's exit code.
IN_THE_STORE = {
    "index-unreadable": (lambda ws: tear(ws.index), "safety", 1),
    "index-needs-repair": (duplicate_a_memory, "quality", 0),
    "config-unreadable": (lambda ws: tear(ws.home / "config.toml"), "availability", 1),
    "state-unreadable": (stored.damage_state, "availability", 1),
    "erasure-unfinished": (lambda ws: (ws.home / "erasing").touch(0o600), "privacy", 1),
    "note-altered": (alter_a_note, "safety", 0),
    "consent-unreadable": (lambda ws: tear(ws.home / "consent.json"), "safety", 1),
    "no-consent": (lambda ws: (ws.home / "consent.json").unlink(), "availability", 0),
    "audit-broken": (break_chain, "safety", 1),
    "cache-damaged": (overwrite_search_cache, "availability", 0),
    "core-file-stale": (lambda ws: (ws.root / "HIPPOCAMPUS_CORE.md").unlink(), "quality", 0),
    "permissions-open": (lambda ws: ws.index.chmod(0o644), "privacy", 0),
    "job-failing": (failing(3), "availability", 1),
    "signals-set-aside": (set_state(waiting={"d/k": {"set_aside": "it failed"}}), "quality", 0),
    "decider-unusable": (lambda ws: ws.run("config", "decider", "litellm"), "availability", 1),
    "embedding-missing": (lambda ws: ws.run("config", "embedding_model", "a/b"), "quality", 0),
}
ON_THE_HOST = {
    "host-old": (lambda s: s.host.behave(version="2026.2.12"), "quality", None),
    "host-missing": (lambda s: (s.host.state / "bin/openclaw").unlink(), "availability", 0),
    "host-broken": (lambda s: s.host.behave(failing="--version"), "availability", 1),
    "host-config-unreadable": (lambda s: tear(s.host.state / "openclaw.json"), "availability", 1),
    "jobs-unlisted": (lambda s: s.host.behave(failing="cron"), "availability", 0),
    "job-missing": (lambda s: s.host.behave(jobs=[]), "availability", 0),
    "job-outdated": (change_jobs(payload={"argv": ["old"]}), "availability", 0),
    "job-disabled": (change_jobs(enabled=False), "availability", 0),
    "hook-missing": (lambda s: (s.plugin / "agents.json").unlink(), "availability", 1),
    "hook-disabled": (disable_plugin, "availability", 1),
    "hook-broken": (change_plugin_entry(command=["/gone/python"]), "availability", 1),
    "hook-elsewhere": (change_plugin_entry(workspace="/another"), "privacy", 1),
    "hook-outdated": (lambda s: (s.plugin / "index.js").write_text("// old"), "safety", 0),
    "core-shared": (lambda s: configure(s, channels=ANYONE), "privacy", 1),
    "dms-shared": (lambda s: configure(s, channels=ANYONE, memory={}), "privacy", 0),
    "groups-shared": (merge_groups, "privacy", 0),
    "turn-withheld": (withhold_a_turn, "availability", 0),
    "owner-ignored": (
        lambda s: configure(s, commands={"ownerAllowFrom": ["accessGroup:family"]}),
        "availability",
        0,
    ),
    "forwards-unmarked": (
        lambda s: configure(s, hooks={"internal": {"enabled": False}}),
        "quality",
        0,
    ),
    "no-owner": (forget_the_owner, "availability", None),
    "bootstrap-too-large": (
        lambda s: (s.ws.root / "MEMORY.md").write_text("x" * 20_001),
        "quality",
        0,
    ),
}
SAFE_TO_FIX = {
    *("index-needs-repair", "erasure-unfinished", "cache-damaged", "core-file-stale"),
    *("permissions-open", "hook-outdated", "core-shared"),
}


def assert_named_and_fixed_only_if_safe(ws, code, concern, exit_code):
    finding = found(ws, code=exit_code)[code]
    assert (finding["class"], bool(finding["fix"])) == (concern, True)
    assert code in found(ws), "looking must mend nothing"

    after = ws.json("doctor", "--fix", code=None)

    assert (code in after["fixed"]) == (code in SAFE_TO_FIX)
    assert (code in [f["code"] for f in after["findings"]]) == (code not in SAFE_TO_FIX)


def test_a_healthy_standalone_store_has_no_findings(store):
    assert found(store, code=0) == {}
    assert "All is well" in store.run("doctor").out


def test_a_healthy_host_install_has_no_findings(site):
    assert found(site.ws, code=0) == {}


def test_a_deadline_that_the_owner_changed_is_no_finding(site):
    change_plugin_entry(deadlineMs=9_000)(site)
    assert found(site.ws) == {}


def test_a_turn_that_was_withheld_long_ago_is_no_finding(site):
    withhold_a_turn(site, days_ago=8)
    assert found(site.ws) == {}


def test_without_a_store_doctor_says_to_install(bare):
    assert "install" in bare.run("doctor", code=2).err


@pytest.mark.server
@pytest.mark.parametrize(
    ("code", "concern"), [("provider-not-agreed", "quality"), ("key-missing", "availability")]
)
def test_a_fault_with_the_model_is_named(store, forked_rehearsals, code, concern):
    use_a_model(store)
    assert_named_and_fixed_only_if_safe(store, code, concern, 0)


@pytest.mark.parametrize("code", IN_THE_STORE)
def test_a_fault_in_the_store_is_named(store, code):
    plant, concern, exit_code = IN_THE_STORE[code]
    plant(store)
    assert_named_and_fixed_only_if_safe(store, code, concern, exit_code)


@pytest.mark.parametrize("code", ON_THE_HOST)
def test_a_fault_on_the_host_is_named(site, code):
    plant, concern, exit_code = ON_THE_HOST[code]
    plant(site)
    assert_named_and_fixed_only_if_safe(site.ws, code, concern, exit_code)


def test_a_check_that_crashes_hides_no_other_and_quotes_nothing(store, monkeypatch):
    monkeypatch.setattr(database, "is_damaged", lambda path: {}["quince"])
    failing(1)(store)

    ran = store.run("doctor", code=1)

    assert "The cache check could not finish" in ran.out
    assert "no disk" in ran.out
    assert "quince" not in ran.out


def test_one_unreadable_file_is_one_finding(store):
    tear(store.home / "config.toml")
    assert list(found(store)) == ["config-unreadable"]


def test_a_fix_that_fails_is_reported_and_the_others_are_applied(site):
    configure(site, channels=ANYONE)
    site.host.behave(failing="config")
    site.ws.index.chmod(0o644)

    report = site.ws.json("doctor", "--fix", code=1)

    assert report["fixed"] == ["permissions-open"]
    assert "core-shared" in report["failed_fixes"][0]


def test_a_core_that_the_owner_chose_to_share_only_warns_and_stays_shared(site):
    site.ws.run("config", "share_core", "true")
    configure(site, channels=ANYONE, session={"dmScope": "per-channel-peer"})

    assert list(found(site.ws, "--fix", code=0)) == ["core-shared"]


def test_other_bootstrap_files_can_crowd_out_a_small_memory_file(site):
    (site.ws.root / "MEMORY.md").write_text("The fuses are in the blue tin.")
    assert found(site.ws) == {}
    for name in ("AGENTS", "SOUL", "USER"):
        (site.ws.root / f"{name}.md").write_text("x" * 20_000)

    assert "bootstrapTotalMaxChars" in found(site.ws)["bootstrap-too-large"]["fix"]


def test_silent_jobs_and_an_old_backlog_are_named(site):
    site.ws.run("import", site.ws.write_chat("I keep bees.", days_ago=400))
    assert found(site.ws) == {}

    with stopped_at(datetime.now(UTC) + timedelta(days=4)):
        assert set(found(site.ws, code=0)) == {"job-overdue", "backlog"}


def test_a_hook_that_misses_the_owners_turn_is_named_until_it_handles_one(site):
    config = site.host.config
    chats = SqliteHost(site.host.state)
    configure(site, **config)
    long_ago = (datetime.now(UTC) - timedelta(days=1)).timestamp()
    os.utime(site.plugin / "agents.json", (long_ago, long_ago))
    site.ws.chat("I live in Tartu.")
    site.ws.run("remember", "I play the cello")
    assert found(site.ws) == {}

    chats.say("I keep bees.")
    site.ws.run("encode")
    assert list(found(site.ws)) == ["hook-silent"]

    site.ws.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "hello"}\n')
    assert found(site.ws) == {}


@pytest.mark.parametrize("name", ["audit.jsonl", "consent.json"])
def test_limited_mode_stops_capture_and_is_announced_until_it_is_resolved(store, name):
    store.chat("My cat is called Pretzel.")
    chats = SqliteHost(store.host)
    core, path = store.run("load-core").out, store.home / name
    whole = path.read_bytes()
    chats.say("I keep bees.")

    tear(path)

    assert fresh_core(str(store.root)) is None
    assert "limited mode" in store.run("load-core").out
    assert "limited mode" in store.run("encode").err
    assert "limited mode" in store.run("decay").err
    assert "limited mode" in (store.root / "HIPPOCAMPUS_CORE.md").read_text()
    assert store.json("doctor", "--fix", code=1)["limited"]
    store.run("remember", "I keep bees", code=3)
    store.run("seal", "I keep bees", code=3)
    store.run("import", store.write_chat("I keep bees."), code=3)
    assert "Pretzel" in store.run("recall", "cat", "--peek").out
    assert store.holding("bees") == []

    path.write_bytes(whole)

    assert store.run("load-core").out == core
    store.run("encode")
    assert any("bees" in content for content in store.contents())


def test_erasure_works_in_limited_mode(store):
    break_chain(store)
    assert store.holding("quince")

    store.run("forget", "--match", "quince", "--yes")

    assert store.holding("quince") == []
    assert "audit-broken" in found(store)


def test_a_crash_between_the_log_and_its_head_is_not_a_broken_chain(store, monkeypatch):
    write = outbox.write

    def crash_at_the_head(target, data):
        if target.name == "audit.jsonl":
            raise OSError("power cut")
        write(target, data)

    with monkeypatch.context() as patched:
        patched.setattr(outbox, "write", crash_at_the_head)
        store.run("consent", "grant", "guests", code=1)

    assert "bees" in store.run("remember", "I keep bees").out


def test_restarting_the_chain_is_deliberate_and_keeps_the_old_log_and_the_notes(store):
    note = store.json("seal", "My boat is called Tern.")["name"]
    assert "is whole" in store.run("audit", "restart", "--yes", code=3).err
    break_chain(store)
    broken = (store.home / "audit.jsonl").read_bytes()
    assert note in store.run("audit", "restart", code=3).err
    assert "audit-broken" in found(store)

    store.run("audit", "restart", "--yes")

    [kept] = store.home.glob("backups/*audit.jsonl")
    assert kept.read_bytes() == broken
    first = json.loads((store.home / "audit.jsonl").read_text().splitlines()[0])
    assert (first["action"], first["problem"]) == ("restart", "entry 1 was edited")
    assert found(store) == {}
    store.run("remember", "I keep bees")
    assert note in store.run("notes").out


@pytest.mark.parametrize("error", [HippocampusError("no luck"), OSError("no disk")])
def test_the_third_failure_in_a_row_reaches_the_core_block(store, monkeypatch, error):
    def fail(context):
        raise error

    healthy, blocks = store.run("load-core").out, []
    with monkeypatch.context() as patched:
        patched.setattr(expiry, "check_clock", fail)
        for _ in range(4):
            store.run("decay", code=1)
            blocks.append(fresh_core(str(store.root)).decode())

    assert blocks[:2] == [healthy, healthy]
    assert "`decay` job keeps failing" in blocks[2]
    assert blocks[3] == blocks[2]
    store.run("decay")
    assert store.run("load-core").out == healthy
