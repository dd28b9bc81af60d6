"""The quick look never passes a text in which the full search finds something."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hippocampus.privacy import secrets, sensitive
from hippocampus.privacy.secret_prefilter import may_hold_biometrics, may_hold_secret
from tests.privacy.test_secrets import KEYS, STATED

PROSE = "It rained for the whole of that week, so we stayed in. " * 12
SAID = [
    *KEYS,
    *(template.format(value) for template, value in STATED),
    'The secret = "' + "many words " * 40 + '"',
    "The password I use for the old blue shed door lock has been changed to just Otter-88x",
    "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEowIBAAKCAQEA0123456789\n",
    " ".join(f"{n}. zoo" for n in range(1, 12)) + " 12. wrong",
]
PIECES = sorted({word for text in SAID for word in text.split()})


@pytest.mark.parametrize("around", ["\n", " ", " keyboards and a keyboard "])
def test_every_known_secret_is_noticed_alone_and_in_a_long_text(around):
    texts = [around.join([PROSE, said, PROSE]) for said in SAID] + SAID
    holding = list(filter(secrets.find, texts))

    assert len(holding) > len(texts) / 2
    assert [text.replace(PROSE, "") for text in holding if not may_hold_secret(text)] == []


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from([" ", "\n", "", ": "]))
def test_so_is_any_that_their_words_make_by_chance(words, joint):
    text = f"{PROSE}{joint.join(words)} {PROSE}"

    assert may_hold_secret(text) or not secrets.find(text)


def test_talk_about_code_is_spared_the_full_search():
    assert not may_hold_secret(f"{PROSE}Keep the token out of the code in 2026. {PROSE}")


@pytest.mark.parametrize(
    "name",
    ["fingerprint", "IRIS SCAN", "retinal pattern", "face template", "facial geometry",
     "face embedding", "biometric id", "DNA profile", "genome"],
)  # fmt: skip
def test_biometric_data_is_noticed(name):
    text = f"My {name} is 4f2a."

    assert sensitive.without_biometrics(text) == ""
    assert may_hold_biometrics(text)
