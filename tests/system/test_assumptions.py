"""Behaviour of freezegun and the model hub that is easy to get wrong."""

import datetime
import json

import msgspec
import pytest
from freezegun import freeze_time
from huggingface_hub.errors import EntryNotFoundError

from hippocampus.models import model_files


def test_freezegun_cannot_stop_the_clock_because_its_times_cannot_be_saved():
    """Once this fails, tests/support/clock.py can give way to freezegun."""
    with freeze_time("2030-01-01"), pytest.raises(TypeError, match="FakeDatetime"):
        msgspec.json.encode(datetime.datetime.now(datetime.UTC))


def test_a_model_that_is_not_bert_is_fetched_as_its_own_graph(tmp_path, monkeypatch):
    published = {
        "tokenizer.json": "{}",
        "config.json": json.dumps({"model_type": "mpnet"}),
        "onnx/model.onnx": "the graph",
    }

    def download(name, filename, revision):
        if filename not in published:
            raise EntryNotFoundError(filename)
        path = tmp_path / filename.replace("/", "-")
        path.write_text(published[filename])
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(model_files, "_prepare", lambda staged: None)

    model_files.fetch("someone/mpnet", tmp_path / "models")

    weights, _ = model_files.locate("someone/mpnet", tmp_path / "models")
    assert weights.read_text() == "the graph"
