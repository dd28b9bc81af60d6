"""Builds an int8 ONNX graph from a BERT or RoBERTa checkpoint, for models published without one.

The usual exporters need PyTorch, which is a hundred times the size of the models that we run.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_FUSED = "com.microsoft"
# Seven bits: with eight, CPUs that lack VNNI overflow while they add up products.
_WEIGHT_LEVELS = 63
CONVERTIBLE = ("bert", "roberta")
# A larger table of word vectors would be most of the model, so it is kept in eight bits.
_LARGE_TABLE_BYTES = 64 * 2**20


class _Graph:
    def __init__(self, weights: dict[str, NDArray[Any]], epsilon: float) -> None:
        self.weights = weights
        self.epsilon = epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weight(self, name: str) -> str:
        return self.constant(self.weights[name].astype(np.float32))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def dense(self, x: str, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].astype(np.float32).T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / _WEIGHT_LEVELS
        levels = self.constant(np.round(matrix / scale).astype(np.int8))
        inputs = (x, levels, self.constant(scale), "", self.weight(f"{name}.bias"))
        return self.op("DynamicQuantizeMatMul", *inputs, domain=_FUSED)

    def add_and_norm(self, x: str, residual: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        summed = self.op("Add", x, residual)
        return self.op("LayerNormalization", summed, scale, bias, epsilon=self.epsilon)

    def look_up(self, name: str, ids: str) -> str:
        table = self.weights[f"embeddings.{name}_embeddings.weight"].astype(np.float32)
        if table.nbytes <= _LARGE_TABLE_BYTES:
            return self.op("Gather", self.constant(table), ids)
        scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-8) / 127
        rows = self.op("Gather", self.constant(np.round(table / scales).astype(np.int8)), ids)
        floats = self.op("Cast", rows, to=TensorProto.FLOAT)
        return self.op("Mul", floats, self.op("Gather", self.constant(scales), ids))

    def embeddings(self) -> str:
        zero, one = (self.constant(np.array(n, np.int64)) for n in (0, 1))
        length = self.op("Gather", self.op("Shape", "input_ids"), one)
        positions = self.look_up("position", self.op("Range", zero, length, one))
        tokens = self.op(
            "Add", self.look_up("word", "input_ids"), self.look_up("token_type", "token_type_ids")
        )
        return self.add_and_norm(tokens, positions, "embeddings.LayerNorm")

    def layer(self, x: str, name: str, heads: int) -> str:
        projected = [self.dense(x, f"{name}.attention.self.{p}") for p in ("query", "key", "value")]
        attended = self.op("MultiHeadAttention", *projected, num_heads=heads, domain=_FUSED)
        mixed = self.dense(attended, f"{name}.attention.output.dense")
        x = self.add_and_norm(mixed, x, f"{name}.attention.output.LayerNorm")
        wide = self.op("Gelu", self.dense(x, f"{name}.intermediate.dense"), domain=_FUSED)
        narrow = self.dense(wide, f"{name}.output.dense")
        return self.add_and_norm(narrow, x, f"{name}.output.LayerNorm")


def _named_as_bert(
    weights: dict[str, NDArray[Any]], config: dict[str, Any]
) -> dict[str, NDArray[Any]]:
    """Rename a checkpoint's weights. RoBERTa differs only in its head and its first position."""
    named = {name.removeprefix(f"{config['model_type']}."): w for name, w in weights.items()}
    if config["model_type"] == "bert":
        return named
    positions = "embeddings.position_embeddings.weight"
    named[positions] = named[positions][config["pad_token_id"] + 1 :]
    for theirs, ours in (
        ("classifier.dense", "pooler.dense"),
        ("classifier.out_proj", "classifier"),
    ):
        for part in ("weight", "bias"):
            if f"{theirs}.{part}" in named:
                named[f"{ours}.{part}"] = named.pop(f"{theirs}.{part}")
    return named


def convert(config_path: Path, checkpoint: Path, target: Path) -> None:
    """Write a graph that maps unpadded texts to their token vectors or a classifier's logits."""
    config = json.loads(config_path.read_bytes())
    if config["model_type"] not in CONVERTIBLE or config["hidden_act"] != "gelu":
        raise ValueError("only BERT and RoBERTa models can be converted")
    weights = _named_as_bert(load_file(checkpoint), config)
    graph = _Graph(weights, config["layer_norm_eps"])
    x = graph.embeddings()
    for number in range(config["num_hidden_layers"]):
        x = graph.layer(x, f"encoder.layer.{number}", config["num_attention_heads"])
    if "classifier.weight" in weights:
        first = graph.op("Gather", x, graph.constant(np.array(0, np.int64)), axis=1)
        x = graph.dense(graph.op("Tanh", graph.dense(first, "pooler.dense")), "classifier")
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    target.write_bytes(model.SerializeToString())
