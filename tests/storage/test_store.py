import json
import os
import shutil
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import Memory
from hippocampus.storage import index_file, index_repair
from hippocampus.storage.parsing import parse_json
from hippocampus.storage.store import WorkspaceStore
from tests.support import stored
from tests.support.clock import stopped_at

TODAY = date(2026, 4, 15)
VALUES = st.sampled_from(
    [
        *(None, True, 0, -3, 0.5, 10**30, float("nan"), "", "0,5", "active", "mem_001", "\ud83d"),
        *("2026-04-01", "2026-04-01T09:00", "0001-01-01", "9999-12-31"),
        *([], [None], ["a", 1], {}, {"a": [1]}),
        [{"message": "m", "session": "s", "timestamp": "2026-04-01"}],
    ]
)


@pytest.fixture
def key(ws):
    return ws.json("remember", "The spare key is with Runa")[0]


def edit(ws, **fields):
    document = json.loads(ws.index.read_bytes())
    document["memories"][0] |= fields
    ws.index.write_text(json.dumps(document, indent=2))


def after_decay(ws):
    ws.run("decay")
    return json.loads(ws.index.read_bytes())["memories"][0]


def test_unknown_fields_survive_a_rewrite(ws, key):
    document = json.loads(ws.index.read_bytes()) | {"sibling": {"mood": [1, None]}}
    ws.index.write_text(json.dumps(document))
    edit(ws, colour="teal")

    ws.run("remember", "I keep bees")

    assert after_decay(ws)["colour"] == "teal"
    assert json.loads(ws.index.read_bytes())["sibling"] == {"mood": [1, None]}


def test_content_edited_by_hand_is_loaded_and_recalled(ws, key):
    edit(ws, content="The spare key is under the gnome")

    assert "gnome" in ws.run("load-core").out
    assert "gnome" in ws.json("recall", "gnome")["results"][0]["content"]
    assert after_decay(ws)["content"] == "The spare key is under the gnome"


@pytest.mark.parametrize(
    ("typed", "importance"), [(0.3, 0.3), (1, 1), (0, 0), ("0.3", 0.3), ("30%", 0.3), ("low", 0.3)]
)
def test_importance_edited_by_hand_holds_and_fades_from_there(ws, key, typed, importance):
    with stopped_at(datetime.now(UTC) + timedelta(days=10)) as clock:
        edit(ws, importance=typed)
        assert after_decay(ws)["importance"] == importance
        clock.tick(timedelta(days=30))
        assert after_decay(ws)["importance"] == round(importance * 0.99**30, 3)


def test_an_edited_importance_holds_when_another_field_needs_mending(ws, key):
    edit(ws, importance=0.5)
    ws.run("decay")
    edit(ws, importance=0.8, keywords="spare, key")

    assert after_decay(ws)["importance"] == 0.8


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d %B %Y"])
def test_last_accessed_edited_by_hand_moves_the_decay_clock(ws, key, form):
    edit(ws, lastAccessed=(datetime.now(UTC) - timedelta(days=30)).strftime(form))

    assert after_decay(ws)["importance"] == 0.666


def test_a_value_that_cannot_be_read_is_named_and_left_in_the_backup(ws, key):
    edit(ws, lastAccessed="01/02/2026")

    assert f"{key['id']}: mended lastAccessed" in ws.run("decay").err
    assert any(name.startswith("index.before-repair") for name in ws.holding("01/02/2026"))


def test_an_id_is_not_reused_after_its_memory_is_deleted_by_hand(ws, key):
    ws.index.write_text('{"version": 1, "memories": []}')

    assert ws.json("remember", "I keep bees")[0]["id"] != key["id"]


def test_an_id_is_not_reused_after_a_restore_of_an_older_copy(ws, key):
    older = ws.index.read_bytes()
    used = {key["id"], ws.json("remember", "I keep bees")[0]["id"]}
    ws.index.write_bytes(older)

    assert ws.json("remember", "I love herring")[0]["id"] not in used


@pytest.mark.parametrize(
    "command", ["decay", "encode", "remember bees", "repair", "list", "install --yes --standalone"]
)
def test_a_corrupt_index_is_never_overwritten(ws, key, command):
    lines = ws.index.read_text().splitlines()
    broken = "\n".join([*lines[:4], "<<<<<<< HEAD", *lines[4:]])
    ws.index.write_text(broken)

    message = ws.run(*command.split(), code=2).err

    assert "line 5" in message
    assert "repair --restore" in message
    assert ws.index.read_text() == broken


@pytest.mark.parametrize("damage", [b"", b'{"memories": [{"id', b"\0" * 64, b"\xff\xfe\xfd"])
def test_restore_brings_back_the_last_good_copy_and_keeps_the_damaged_one(ws, key, damage):
    ws.index.write_bytes(damage)
    assert "repair --restore" in ws.run("list", code=2).err

    ws.run("repair", "--restore")

    assert ws.json("list") == [key]
    kept = [path.read_bytes() for path in ws.home.glob("backups/*before-restore*")]
    assert kept == [damage]


def test_two_backups_in_one_second_are_both_kept(ws, key):
    with stopped_at(datetime.now(UTC)):
        for word in ("first", "second"):
            edit(ws, timesReinforced=word)
            ws.run("repair")

    assert len(list(ws.home.glob("backups/*before-repair*"))) == 2


def test_an_index_of_a_later_release_is_left_alone(ws):
    ws.index.write_text('{"hippocampusFormat": 3, "memories": []}')

    assert "later hippocampus" in ws.run("decay", code=2).err


def test_an_entry_without_content_is_kept_aside(ws, key):
    document = json.loads(ws.index.read_bytes())
    document["memories"].append({"id": "mem_900", "note": "ask Runa"})
    ws.index.write_text(json.dumps(document))

    assert "entry 2" in ws.run("repair").err
    assert json.loads(ws.index.read_bytes())["unreadable"] == [document["memories"][1]]


def test_an_edit_made_during_a_write_is_kept_and_so_is_the_write(ws, key):
    today = datetime.now(UTC).date()
    with WorkspaceStore(ws.root).transaction(datetime.now(UTC), today) as transaction:
        transaction.index.add(Memory.fresh(transaction.index.new_id(), "Keeps bees", 0.8, today))
        edit(ws, content="The key is lost")

    published = json.loads(ws.index.read_bytes())["memories"]
    assert (
        [one["content"] for one in published] == ws.contents() == ["The key is lost", "Keeps bees"]
    )


def test_a_missing_index_is_written_again(ws, key):
    ws.index.unlink()

    assert "forget --all" in ws.run("list").err
    assert json.loads(ws.index.read_bytes())["memories"][0]["content"] == key["content"]


def test_an_unreadable_state_is_rebuilt_without_doubling(ws):
    ws.chat("I keep bees.")
    before = ws.json("list")
    stored.damage_state(ws)
    assert "hippocampus repair" in ws.run("encode", code=2).err

    ws.run("repair")
    ws.run("encode", "--no-llm")

    assert ws.json("list") == before


def test_deleting_every_cache_loses_nothing(ws):
    ws.run("import", ws.write_chat("I keep bees."))
    ws.run("preprocess")
    for path in list(WorkspaceStore(ws.root).layout.files("cache")):
        path.unlink()

    ws.run("encode", "--no-llm")

    assert "bees" in ws.json("recall", "bees")["results"][0]["content"]
    assert len(ws.contents()) == 1


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_every_file_is_private_and_in_the_registry(ws, key):
    ws.chat("I keep bees.")
    ws.run("recall", "bees")
    layout = WorkspaceStore(ws.root).layout
    paths = list(ws.root.rglob("*"))

    assert {(p.is_dir(), p.stat().st_mode & 0o777) for p in paths} == {
        (True, 0o700),
        (False, 0o600),
    }
    unlisted = {path for path in paths if path.is_file()} - set(layout.files())
    assert unlisted <= {layout.lock, layout.memory / ".gitignore"}


def test_an_index_that_is_a_link_stays_one(ws, key):
    real = Path(shutil.move(ws.index, ws.folder / "synced.json"))
    ws.index.symlink_to(real)

    ws.run("remember", "I keep bees")

    assert ws.index.is_symlink()
    assert "bees" in real.read_text()


@given(
    st.lists(
        st.dictionaries(st.sampled_from([*sorted(index_repair.FIELDS), "unknown", "x"]), VALUES),
        max_size=3,
    )
)
def test_any_record_with_content_is_kept_and_needs_mending_only_once(records):
    records = [record | {"content": f"fact {n}"} for n, record in enumerate(records)]
    index = index_file.parse(json.dumps({"memories": records}).encode(), Path("i"), TODAY)

    again = index_file.parse(index_file.dump(index, TODAY, datetime.now(UTC)), Path("i"), TODAY)

    assert [memory.content for memory in again.memories] == [r["content"] for r in records]
    assert len({memory.id for memory in again.memories}) == len(records)
    assert again.repairs == []


@given(st.text(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_comments_and_trailing_commas_go_and_strings_stay(text, encoding):
    value = f'{text} // , ] /* "'
    source = f"[ // note\r\n{json.dumps(value, ensure_ascii=False)}, /* note */ ]"

    assert parse_json(source.encode(encoding), "file") == [value]


@given(st.binary(max_size=30))
def test_bytes_that_are_no_index_are_refused_by_name(data):
    with pytest.raises(BadInputError, match=r"index\.json"):
        index_file.parse(data, Path("index.json"), TODAY)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_is_read_as_people_type_it(ws, encoding):
    typed = 'Daily-Calls = "12"\r\nowners = "irc:ada, irc:žofka"\r\nagent = ""\r\n'
    (ws.home / "config.toml").write_bytes(typed.encode(encoding))

    settings = ws.json("config")

    assert (settings["daily_calls"], settings["agent"]) == (12, "main")
    assert settings["owners"] == ["irc:ada", "irc:žofka"]


@pytest.mark.parametrize(
    ("typed", "cause"), [("dailycalls = 3", "dailycalls"), ("\ndecider = rules", "line 2")]
)
def test_a_mistake_in_the_config_is_named(ws, typed, cause):
    (ws.home / "config.toml").write_text(typed)

    assert cause in ws.run("config", code=2).err
