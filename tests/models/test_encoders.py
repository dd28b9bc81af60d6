"""The short cuts that load the models quickly give what the long way gives."""

import os
import shutil
from contextlib import closing

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from hippocampus.memories.recall import Recaller
from hippocampus.models import encoders, model_files
from hippocampus.models.encoders import CentredEmbedder, Embedder
from hippocampus.models.tokenizing import Tokens
from hippocampus.records.errors import HippocampusError
from hippocampus.records.settings import Settings
from hippocampus.search.results import Options
from hippocampus.storage.search_index.sqlite import database
from hippocampus.wiring import open_workspace

NAME = Settings().embedding_model
TEXTS = [f"I keep {number} hives on the roof" for number in range(10)]


@pytest.fixture(scope="module")
def whole(models):
    tokenizer = Tokenizer.from_file(str(model_files.locate(NAME, models)[1]))
    tokenizer.no_padding()
    tokenizer.enable_truncation(192)
    return tokenizer


@pytest.fixture
def own(models, tmp_path):
    """The weights and tokenizer of a copy, as a release without outlines left it."""
    folder = model_files.locate(NAME, models)[0].parent
    extras = shutil.ignore_patterns("outline-*", "examples-*")
    shutil.copytree(folder, tmp_path / folder.name, ignore=extras)
    return model_files.locate(NAME, tmp_path)


@settings(max_examples=25)
@given(text=st.text(max_size=80))
@example(text="Who's Åse's UNBELIEVABLE dentist, 我对花生过敏 ##ing 🐝?")
@example(text=f"a [SEP] b[MASK] {'long' * 30}")
@example(text="hives " * 300)
def test_the_first_text_has_the_tokens_that_the_whole_vocabulary_gives(models, whole, text):
    assert Tokens(model_files.locate(NAME, models)[1])(text).ids == whole.encode(text).ids


def test_an_outline_changes_no_vector_and_no_identity(own, tmp_path):
    plain = Embedder(*own)
    identity, vectors = plain.identity, plain(TEXTS[:2])

    model_files.fetch(NAME, tmp_path)

    assert model_files.outline_of(own[0]).stat().st_size < own[0].stat().st_size / 20
    assert Embedder(*own).identity == identity
    assert np.array_equal(Embedder(*own)(TEXTS[:2]), vectors)


def test_a_models_identity_depends_on_neither_its_place_nor_its_files_times(own, models, tmp_path):
    original = model_files.locate(NAME, models)
    os.utime(own[0], (0, 0))
    assert Embedder(*own, NAME).identity == Embedder(*original, NAME).identity == NAME

    def as_a_folder(found):
        return Embedder(*found, str(found[0].parent)).identity

    assert as_a_folder(own) == as_a_folder(original)
    own[0].write_bytes(own[0].read_bytes()[::-1])
    assert as_a_folder(own) != as_a_folder(original)


def test_the_cross_encoder_scores_the_same_from_its_outline(models, monkeypatch):
    found = model_files.locate(Settings().rerank_model, models)
    assert model_files.outline_of(found[0]).stat().st_size < found[0].stat().st_size / 20
    scores = encoders.CrossEncoder(*found)("how many hives?", TEXTS[:2])

    monkeypatch.setattr(encoders, "outline_of", lambda weights: weights)

    assert encoders.CrossEncoder(*found)("how many hives?", TEXTS[:2]) == scores


def test_the_converted_entailment_model_tells_what_follows_from_what_does_not(models):
    found = model_files.locate(Settings().entailment_model, models)
    entails = encoders.EntailmentModel(*found)

    assert entails("A man is playing a violin on a stage.", "Someone is making music.") > 0.9
    assert entails("A man is playing a violin on a stage.", "Nobody is making music.") < 0.1
    assert found[0].stat().st_size < 100e6


def test_examples_are_embedded_once_and_again_if_their_file_is_damaged(own):
    vectors = Embedder(*own).of_examples(TEXTS)
    (kept,) = own[0].parent.glob("examples-*")
    intact = kept.read_bytes()
    kept.write_bytes(intact[:-4] + b"junk")
    assert np.array_equal(Embedder(*own).of_examples(TEXTS), vectors)

    own[1].write_text("no tokenizer")

    assert np.array_equal(Embedder(*own).of_examples(TEXTS), vectors)
    with pytest.raises(HippocampusError, match="cannot be loaded"):
        Embedder(*own).of_examples(TEXTS[1:])


@pytest.mark.embeddings
def test_a_warm_recall_follows_new_vectors_and_a_rebuilt_cache(ws):
    def best(question):
        return recaller.recall(question, Options(), peek=True).results[0].content

    ws.chat("I own a kayak.")
    with closing(Recaller(open_workspace(ws.root))) as recaller:
        assert [best("canoe"), best("canoe")] == ["User owns a kayak"] * 2
        ws.chat("I play the violin.", days_ago=3)
        assert "violin" in best("orchestra")
        ws.run("forget", "--match", "kayak", "--yes")
        database.remove(ws.home / "cache" / "search.sqlite")
        assert "violin" in best("orchestra")


def test_a_model_that_fails_to_load_in_the_background_is_reported_when_asked(own):
    own[0].write_bytes(b"no model")
    embedder = Embedder(*own)
    embedder.start_loading()
    embedder.prefetch(TEXTS[0])

    with pytest.raises(HippocampusError, match="cannot be loaded"):
        embedder(TEXTS[:1])


@pytest.mark.parametrize("multilingual", [False, True])
def test_batches_give_nearly_the_vectors_of_single_texts_in_their_order(models, multilingual):
    name = Settings().multilingual_model if multilingual else NAME
    kind, found = CentredEmbedder if multilingual else Embedder, model_files.locate(name, models)
    texts = [*TEXTS, "a kayak", "", "We sailed to Tromsø and back " * 9, "a violin", TEXTS[0]]

    cosines = kind(*found, name).start(texts).vectors() @ kind(*found, name)(texts).T

    assert [texts[best] for best in cosines.argmax(axis=1)] == texts
    assert cosines.diagonal().min() > 0.97


@pytest.mark.embeddings
def test_import_and_encode_embed_no_text_twice_and_many_at_a_time(ws, monkeypatch):
    said = [f"The ferry on line {number} was late again" for number in range(60)]
    runs, outputs = [], Embedder._outputs

    def recorded(self, feed):
        runs.append(list(map(tuple, feed["input_ids"])))
        return outputs(self, feed)

    monkeypatch.setattr(Embedder, "_outputs", recorded)
    ws.run("import", ws.write_chat(*said, *said[:5], "I own a kayak."))
    ws.run("encode", "--no-llm")

    texts = [text for run in runs for text in run]
    assert len(texts) == len(set(texts)) > len(said)
    assert max(map(len, runs)) > 10
    with closing(open_workspace().search_index()) as index:
        assert index.summary().unembedded == 0
