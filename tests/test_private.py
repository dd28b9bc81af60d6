"""Text in private tags reaches no file and no model, by any way in."""

import pytest

from hippocampus.core import private


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("One. <private>Two.</private> Three.", "One. Three."),
        ("One. <PRIVATE>two</Private>", "One."),
        ("<private>One.</private> Two. <private>Three.</private> Four.", "Two. Four."),
        ("One. <private>a <private>b</private> c.</private> Two.", "One. Two."),
        ("One\n<private>\na\n\nb\n</private>\nTwo", "One\n\nTwo"),
        ("One. <private>never closed.\n\nStill so.", "One."),
        ("One. <private>a <private>b</private> c", "One."),
        ("began in the last message.</private> One.", "One."),
        ("One. &lt;private&gt;Two.&lt;/private&gt; Three.", "One. Three."),
        ("One. &amp;lt;private&amp;gt;Two.&amp;lt;/private&amp;gt; Three.", "One. Three."),
        ("One. &#60;private&#62;Two.&#x3C;&#x2F;private&#x3E; Three.", "One. Three."),
        (r"One. \<private\>Two.\</private\> Three.", "One. Three."),
        ('One. < private why="money" >Two.</ private > Three.', "One. Three."),
        ("一。＜private＞二。＜/private＞三。", "一。三。"),
        ("I live in <private>Bergen</private> with Jo.", "I live in [redacted] with Jo."),
        ("<private>Jo</private> is my sister.", "[redacted] is my sister."),
        ("<private>All of it</private>", ""),
    ],
)
def test_private_passages_are_cut_and_the_rest_is_kept(said, kept):
    assert private.cut(said) == kept


@pytest.mark.parametrize(
    "said",
    [
        "Keep my private life private.",
        "Write to Jo <private@example.com>.",
        "Run ssh -i <private-key> or <private key file>, as in <privateKey>.",
    ],
)
def test_what_only_looks_like_a_tag_stays(said):
    assert private.cut(said) == said


def test_a_chat_keeps_the_rest_of_the_message_and_loses_the_reply(ws):
    chat = ws.chat(
        "I keep bees. <private>I owe Torvald money.</private> I live in Porto.",
        "> I will not mention Torvald.",
        "<private>Torvald again</private>",
        "> Torvald, yes.",
        "Suggest a walk.",
        "> Try the river path.",
    )
    ws.run("import", chat)

    assert ws.holding("Torvald") == []
    assert ws.holding("river path")
    assert ws.contents() == ["User keeps bees", "User lives in Porto"]


def test_a_secret_in_private_tags_is_redacted_where_it_is_repeated(ws):
    ws.chat("<private>My password is xk4-Tr0ut9</private>", "> Fine.", "Try xk4-Tr0ut9 again.")

    assert ws.holding("again")
    assert ws.holding("xk4-Tr0ut9") == []
