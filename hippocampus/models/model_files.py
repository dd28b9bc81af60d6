"""Finds, downloads and prepares the local models. Only `fetch` uses the network."""

import json
import os
import re
import shutil
import tempfile
import zlib
from pathlib import Path

from hippocampus.models import runtime, telemetry
from hippocampus.records.errors import HippocampusError
from hippocampus.storage import files

WEIGHTS, TOKENIZER = "model.onnx", "tokenizer.json"
# With its graph optimised once, when it is fetched, rather than at every start.
PREPARED = "prepared.onnx"
_ONNX_NAMES = ("onnx/model_quantized.onnx", "onnx/model.onnx", WEIGHTS)
# The commits of the default models, so that a publisher's change cannot reach an owner untested.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
}
_SMALL_TENSOR_BYTES = 4096
_SAMPLES, _SAMPLE_BYTES = 256, 4096


class FetchError(HippocampusError):
    """A model could not be downloaded or prepared."""


def models_dir(remembered: str = "") -> Path:
    """Return the models' folder. `remembered` is the one `install` used, as HOME may differ."""
    if chosen := os.environ.get("HIPPOCAMPUS_MODELS"):
        return Path(chosen).expanduser()
    if remembered and Path(remembered).is_dir():
        return Path(remembered)
    import platformdirs  # Slow to import, and an installed store does not get this far.

    return platformdirs.user_cache_path("hippocampus", appauthor=False, opinion=False) / "models"


def locate(name: str, root: Path) -> tuple[Path, Path] | None:
    """Return the weights and tokenizer of a fetched model, or of the folder that `name` gives."""
    if not runtime.is_installed():
        return None
    for folder in (_folder(name, root), Path(name).expanduser()) if name else ():
        for weights in (PREPARED, *_ONNX_NAMES):
            if (folder / weights).is_file() and (folder / TOKENIZER).is_file():
                return folder / weights, folder / TOKENIZER
    return None


def identity_of(name: str, weights: Path) -> str:
    """Return the hub's name for a model, or for a folder of the user's a sample of its bytes.

    A fetched model's bytes would not do: they depend on the runtime that prepared them.
    """
    if name and not Path(name).expanduser().is_dir():
        return name
    size, checksum = weights.stat().st_size, 0
    with weights.open("rb") as file:
        for offset in range(0, size, size // _SAMPLES + 1):
            file.seek(offset)
            checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return f"{size}:{checksum:08x}"


def fetch(name: str, root: Path) -> None:
    if not runtime.is_installed():
        raise FetchError(runtime.MISSING)
    if name and not locate(name, root):
        _download(name, root)
    weights = _folder(name, root) / PREPARED
    is_ours = weights.is_file() and os.access(weights.parent, os.W_OK)
    if is_ours and not outline_of(weights).exists():
        _outline(weights)


def outline_of(weights: Path) -> Path:
    """Return the path of a small copy of the graph that maps its large tensors from `weights`.

    It loads faster. Its name holds the size of the weights, so that it fits no other file.
    """
    return weights.with_name(f"outline-{weights.stat().st_size}.onnx")


def _outline(weights: Path) -> None:
    import onnx

    data = weights.read_bytes()
    try:
        model = onnx.load_from_string(data)
    except Exception as error:  # protobuf's own.
        raise FetchError(
            f"The model in {weights.parent} is damaged: delete that folder."
        ) from error
    offset, tables = 0, {node.input[0] for node in model.graph.node if node.op_type == "Gather"}
    for tensor in model.graph.initializer:
        # Neither single bytes nor rows that are only copied out need to be aligned.
        is_bytes = tensor.data_type in (onnx.TensorProto.INT8, onnx.TensorProto.UINT8)
        raw = tensor.raw_data
        if (is_bytes or tensor.name in tables) and len(raw) > _SMALL_TENSOR_BYTES:
            offset = data.index(raw, offset)
            onnx.external_data_helper.set_external_data(tensor, weights.name, offset, len(raw))
            tensor.ClearField("raw_data")
    files.save(outline_of(weights), model.SerializeToString())


def _download(name: str, root: Path) -> None:
    files.make_folder(root)
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        staged = Path(scratch, "model")
        staged.mkdir()
        try:
            with telemetry.applied():
                _stage(name, staged)
            _prepare(staged)
        except Exception as error:  # The hub, its HTTP client and the converter share no base.
            raise FetchError(
                f"The model {name} could not be fetched ({type(error).__name__})."
            ) from error
        try:
            staged.rename(_folder(name, root))
        except OSError:
            if not locate(name, root):  # Otherwise another install got there first.
                raise


def _stage(name: str, staged: Path) -> None:
    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    # It read the variable when it was first imported, perhaps by a program that embeds us.
    constants.HF_HUB_DISABLE_TELEMETRY = True

    def get(filename: str) -> Path:
        if Path(name).expanduser().is_dir():
            return Path(name).expanduser() / filename
        return Path(hf_hub_download(name, filename, revision=REVISIONS.get(name)))

    shutil.copyfile(get(TOKENIZER), staged / TOKENIZER)
    try:
        shutil.copyfile(get(_ONNX_NAMES[0]), staged / WEIGHTS)
    except (OSError, EntryNotFoundError):
        from hippocampus.models.bert_graph import CONVERTIBLE, convert

        config = get("config.json")
        if json.loads(config.read_bytes()).get("model_type") in CONVERTIBLE:
            convert(config, get("model.safetensors"), staged / WEIGHTS)
        else:  # Most others come with a graph of their own.
            shutil.copyfile(get(_ONNX_NAMES[1]), staged / WEIGHTS)


def _prepare(staged: Path) -> None:
    onnxruntime = runtime.load()
    options = onnxruntime.SessionOptions()
    # The highest level that does not depend on this machine's processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(staged / PREPARED)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(str(staged / WEIGHTS), options, providers=["CPUExecutionProvider"])
    (staged / WEIGHTS).unlink()


def _folder(name: str, root: Path) -> Path:
    return root / re.sub(r"[^\w.-]+", "--", name)
