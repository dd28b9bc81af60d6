"""A sender that knows only the documented format."""

import hmac
import json
from datetime import UTC, datetime, timedelta
from itertools import count

_NUMBERS = count(1)


class Sender:
    def __init__(self, ws, name="hermes"):
        self.ws, self.name = ws, name
        self.key = ws.run("senders", "add", name).out.strip()

    def event(self, content="The user keeps bees", *, hours_ago=0, **fields):
        return {
            "event_id": f"e{next(_NUMBERS)}",
            "type": "observation",
            "content": content,
            "confidence": 0.9,
            "time": (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(),
            "sender": self.name,
        } | fields

    def mac(self, text):
        return hmac.new(self.key.encode(), text.encode(), "sha256").hexdigest()

    def signed(self, event, field="signature"):
        return event | {field: self.mac(json.dumps(event, sort_keys=True, ensure_ascii=False))}

    def drop(self, event, *, name=None, data=None):
        path = self.ws.home / "inbox" / f"{name or event['event_id']}.json"
        path.write_bytes(data or json.dumps(event).encode())
        return path

    def send(self, *args, **fields):
        return self.drop(self.signed(self.event(*args, **fields)))

    def answer(self, path):
        """Runs the job, and gives the reason on the receipt, or "accepted"."""
        self.ws.run("inbox")
        receipt = json.loads((self.ws.home / "receipts" / path.name).read_text())
        return receipt["reason"] or receipt["status"]


def audit_entries(ws, action):
    entries = map(json.loads, (ws.home / "audit.jsonl").read_text().splitlines())
    return [entry for entry in entries if entry["action"] == action]
