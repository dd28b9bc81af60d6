"""MemPalace, with one drawer for each message. PEERS_TUNED chooses its strongest options."""

import json
import os
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.peers.adapters.protocol import TOP, Adapter, Message, main, model_folder, spoken

# A drawer's id holds its session's. Sessions play no part in the search.
_SESSION = "chat"
_DRAWER = f"sweep_{_SESSION}_"
_BATCH = 64  # As in `sweep`.


class MemPalace(Adapter):
    """As it comes: `sweep` and the default search."""

    candidates = "vector"

    def __init__(self) -> None:
        self._palace = os.environ["MEMPALACE_PALACE_PATH"] = str(Path("palace").resolve())

    def create(self) -> None:
        # Chroma downloads its own copy of the model unless it finds one here.
        expected = Path.home() / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
        expected.parent.mkdir(parents=True)
        expected.symlink_to(model_folder())
        import_module("mempalace.palace").get_collection(self._palace, create=True)

    def ingest(self, messages: list[Message]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            transcript = Path(folder, "chat.jsonl")
            transcript.write_text("".join(json.dumps(_event(one)) + "\n" for one in messages))
            swept = import_module("mempalace.sweeper").sweep(str(transcript), self._palace)
        if swept["drawers_added"] != len(messages):
            raise SystemExit(f"{swept['drawers_added']} of {len(messages)} messages were kept.")

    def search(self, question: str) -> list[str]:
        found = import_module("mempalace.searcher").search_memories(
            question,
            self._palace,
            n_results=TOP,
            candidate_strategy=self.candidates,
        )
        return [hit["drawer_id"].removeprefix(_DRAWER) for hit in _checked(found)["results"]]

    def delete(self, ids: list[str]) -> None:
        server = import_module("mempalace.mcp_server")
        for id in ids:
            call = {"name": "mempalace_delete_drawer", "arguments": {"drawer_id": _DRAWER + id}}
            request = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}
            reply = _checked(server.handle_request(request))
            _checked(json.loads(reply["result"]["content"][0]["text"]))


class TunedMemPalace(MemPalace):
    """Keyword hits join the candidates. It drops those that share a source with another, as all of
    a sweep's do, so drawers are filed as `add_drawer` would, each with its own, but in batches."""

    candidates = "union"

    def ingest(self, messages: list[Message]) -> None:
        drawers = import_module("mempalace.palace").get_collection(self._palace)
        place = {"wing": _SESSION, "room": _SESSION, "chunk_index": 0}
        for start in range(0, len(messages), _BATCH):
            batch = messages[start : start + _BATCH]
            drawers.upsert(
                ids=[_DRAWER + message["id"] for message in batch],
                documents=[spoken(message) for message in batch],
                metadatas=[place | {"source_file": message["id"]} for message in batch],
            )


def _event(message: Message) -> dict[str, Any]:
    """A line of a Claude Code transcript, which is what `sweep` reads."""
    return {
        "type": message["role"],
        "uuid": message["id"],
        "sessionId": _SESSION,
        "timestamp": message["timestamp"],
        "message": {"role": message["role"], "content": spoken(message)},
    }


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise SystemExit(f"MemPalace failed: {reply['error']}")
    return reply


if __name__ == "__main__":
    main(TunedMemPalace if "PEERS_TUNED" in os.environ else MemPalace)
