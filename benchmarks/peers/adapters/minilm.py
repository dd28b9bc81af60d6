"""The shared model files, run by fastembed."""

from importlib import import_module
from typing import Any

from benchmarks.peers.adapters.protocol import model_folder

NAME, DIMENSIONS = "sentence-transformers/all-MiniLM-L6-v2", 384


def load(model_name: str = NAME) -> Any:
    embedding = import_module("fastembed").TextEmbedding
    return embedding(model_name, specific_model_path=str(model_folder()))
