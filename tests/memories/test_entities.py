"""Names, roles and `about`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hippocampus.language import entities, roles
from hippocampus.memories.entities import about
from hippocampus.wiring import open_workspace
from tests.search.test_recall_chain import JOB, SISTER, store


def facts(name, **options):
    return {record.content for record in about(open_workspace(), name, **options).facts}


@pytest.mark.parametrize(
    ("sentence", "role", "name"),
    [
        ("My sister’s name is Runa.", "sister", "Runa"),
        ("Runa is my little sister", "little sister", "Runa"),
        ("Runa, my sister, lives in Bergen", "sister", "Runa"),
        ("I had lunch with my sister, Runa.", "sister", "Runa"),
        ("My mum Mia van der Berg rang", "mother", "Mia van der Berg"),
        ("Mia is my niece", "niece", "Mia"),
        ("my daughter is April", "daughter", "April"),
        ("my cat is called tofu", "cat", "tofu"),
        ("Meine Schwester heißt Käthe.", "schwester", "Käthe"),
        ("Mi hermana se llama Inés", "hermana", "Inés"),
        ("我妹妹叫小红。", "妹妹", "小红"),
    ],
)
def test_an_introduction_gives_a_name_to_a_role(sentence, role, name):
    assert roles.introductions(sentence) == [((), tuple(role.split()), name, True)]


@pytest.mark.parametrize(
    "sentence",
    [
        "My sister called Olav",
        "My sister is tall",
        "My former boss is Per",
        "My boss was Per",
        "My birthday is April",
        "The boss of my sister is Per",
        "I invited Olav, my sister, and Per",
        "I invited my sister, Olav and Per",
        "Check my work Slack",
    ],
)
def test_a_name_beside_a_role_is_no_introduction(sentence):
    assert [one for one in roles.introductions(sentence) if one.is_sure] == []


@given(
    st.lists(st.sampled_from([*"@,()-ǅﬁ½小", "My", "'s", " ", " is ", "User", "Ab", "son", "@1"]))
)
def test_any_text_can_be_read_for_names(parts):
    text = "".join(parts)
    found = [one.name for one in roles.introductions(text)]
    found += entities.names_in(text, is_ordinary=lambda word: False)
    assert all(name and name in text for name in found)


def test_about_gives_facts_then_notes_then_history_with_dates_and_sources(ws):
    ws.chat("My sister is Runa.", "Runa works at Equinor.", "I keep bees.", days_ago=50)
    ws.chat("Runa works at Aker now.", "Seal this: the boat key is with Runa", days_ago=2)
    store("Runa owns a yacht", status="proposed", voice="peer")
    before = ws.json("list", "--all")
    known = ws.json("about", "Runa")
    assert [fact["id"] for fact in known["facts"]] == ["mem_004", "mem_001"]
    assert known["facts"][1]["sources"][0]["message"] == "c1m0"
    assert [(old["content"], old["superseded_by"]) for old in known["history"]] == [
        (JOB, "mem_004")
    ]
    assert [note["content"] for note in known["notes"]] == ["the boat key is with Runa"]
    assert [claim["content"] for claim in known["proposed"]] == ["Runa owns a yacht"]
    assert known["linked"] == [{"name": "Aker", "shared": ["mem_004"]}]
    text = ws.run("about", "Runa").out
    marks = ("Aker", "boat key", "SUPERSEDED by mem_004", "PROPOSED", "Linked: Aker")
    assert sorted(marks, key=text.index) == list(marks)
    assert ws.json("list", "--all") == before


def test_a_name_is_known_however_it_is_typed(ws):
    typed = {
        "Žofka's cat is grey": ["zofka", "ŽOFKA", "Žofka’s", " Žofka? "],
        "User met Jean-Luc O'Brien": ["jean luc o'brien", "O’Brien's"],
        "User's dentist is Dr. Okafor": ["dr okafor", "Okafor", "my dentist"],
        "Heron is written in Rust": ["Project Heron"],
        "小红在华为工作": ["小红"],
        "민수는 서울에 산다": ["민수"],
        "أختي ليلى طبيبة": ["ليلى"],
        "मेरी बहन प्रिया है": ["प्रिया"],
        "priya drives a volvo": ["Priya"],
    }
    store(*typed)
    for content, names in typed.items():
        assert [facts(name) for name in names] == [{content}] * len(names)


def test_a_name_is_not_a_word_or_part_of_another(ws):
    store("Mark plays chess", "The wall has a mark", "User will travel", "Marko is tall")
    assert facts("mark") == {"Mark plays chess"}
    assert facts("Will") == set()


def test_a_first_name_counts_for_a_full_one_until_there_are_two(ws):
    store("User's sister is Runa Berg", JOB)
    assert JOB in facts("Runa Berg")
    store("User's plumber is Runa Dahl")
    assert facts("Runa Berg") == {"User's sister is Runa Berg"}


def test_what_is_said_of_a_role_counts_for_its_only_holder(ws):
    store(SISTER, "User's sister plays the cello", "User's sister Edda is a vet")
    assert facts("Runa") == {SISTER}
    ws.run("forget", "--match", "Edda", "--yes")
    assert facts("Runa") == {SISTER, "User's sister plays the cello"}


def test_an_unknown_name_says_so_and_suggests_near_spellings(ws):
    store(SISTER, JOB)
    assert ws.run("about", "Runna").out == "There is no record of Runna. Did you mean Runa?\n"
    assert ws.json("about", "Bartholomew")["known"] is False
    assert "Give the name" in ws.run("about", "?!", code=2).err
    assert "at most 200" in ws.run("about", "x" * 201, code=2).err


def test_what_is_hidden_is_neither_listed_linked_nor_suggested(ws):
    store(SISTER)
    store("Runa sees Quillfeather on Mondays", sensitive=True)
    assert about(open_workspace(), "Quillfether").suggestions == ["Quillfeather"]
    assert facts("Runa", only=lambda document: not document.sensitive) == {SISTER}
    ws.run("consent", "revoke", "sensitive")
    assert "Quillfeather" not in ws.run("about", "Runa").out + ws.run("about", "Quillfether").out


def test_a_forgotten_name_leaves_no_trace(ws):
    ws.chat("My sister is Runa.", "Runa works at Equinor.")
    assert ws.json("about", "Runa")["known"]
    ws.run("recall", "where does my sister work?")
    ws.run("forget", "--match", "Runa", "--yes")
    assert ws.holding("Runa") == []
    assert ws.json("about", "Runna")["suggestions"] == []
    assert ws.json("recall", "c1m0")["results"] == []
