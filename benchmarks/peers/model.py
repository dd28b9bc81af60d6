"""Fetches our embedding model, and lays out the same files as the other systems expect them."""

import os
import shutil
import sys
from pathlib import Path

from hippocampus.models import model_files

NAME = "Xenova/all-MiniLM-L6-v2"
_TEXT = "config.json special_tokens_map.json tokenizer.json tokenizer_config.json vocab.txt".split()
_FILES = {name: name for name in _TEXT} | {"model.onnx": "onnx/model_quantized.onnx"}


def fetch(folder: Path) -> None:
    model_files.fetch(NAME, model_files.models_dir())
    if folder.exists():
        return
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    staged = folder.with_suffix(".partial")
    staged.mkdir(parents=True, exist_ok=True)
    for name, source in _FILES.items():
        shutil.copyfile(hf_hub_download(NAME, source), staged / name)
    staged.rename(folder)


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
