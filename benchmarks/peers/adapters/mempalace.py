"""MemPalace, with one drawer for each message."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.peers.adapters.protocol import TOP, Adapter, Message, main, model_folder, spoken

_PLACE = {"wing": "chat", "room": "general", "chunk_index": 0}
_BATCH = 64  # As in its `sweep`.


class MemPalace(Adapter):
    def __init__(self) -> None:
        self._palace = os.environ["MEMPALACE_PALACE_PATH"] = str(Path("palace").resolve())

    def create(self) -> None:
        # Chroma downloads its own copy of the model unless it finds one here.
        expected = Path.home() / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
        expected.parent.mkdir(parents=True)
        expected.symlink_to(model_folder())
        import_module("mempalace.palace").get_collection(self._palace, create=True)

    def ingest(self, messages: list[Message]) -> None:
        """Files what its `add_drawer` tool would, but in batches. Its `sweep` recalls less: that
        starts each drawer with the role, and gives all one source, so keyword hits are dropped."""
        drawers = import_module("mempalace.palace").get_collection(self._palace)
        for start in range(0, len(messages), _BATCH):
            batch = messages[start : start + _BATCH]
            drawers.upsert(
                ids=[message["id"] for message in batch],
                documents=[spoken(message) for message in batch],
                metadatas=[_PLACE | {"source_file": message["id"]} for message in batch],
            )

    def search(self, question: str) -> list[str]:
        found = import_module("mempalace.searcher").search_memories(
            question,
            self._palace,
            n_results=TOP,
            candidate_strategy="union" if "PEERS_TUNED" in os.environ else "vector",
        )
        return [hit["drawer_id"] for hit in _checked(found)["results"]]

    def delete(self, ids: list[str]) -> None:
        server = import_module("mempalace.mcp_server")
        for id in ids:
            call = {"name": "mempalace_delete_drawer", "arguments": {"drawer_id": id}}
            request = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}
            reply = _checked(server.handle_request(request))
            _checked(json.loads(reply["result"]["content"][0]["text"]))


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise SystemExit(f"MemPalace failed: {reply['error']}")
    return reply


if __name__ == "__main__":
    main(MemPalace)
