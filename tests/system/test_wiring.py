"""What a workspace hands out: its hooks, and the consent and settings in force."""

import pytest

from hippocampus.memories import consent_changes, encode
from hippocampus.privacy import consent
from hippocampus.storage import config
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context


def calls_of(monkeypatch, module):
    calls, read = [], module.read
    monkeypatch.setattr(module, "read", lambda *args: calls.append(args) or read(*args))
    return calls


def test_one_encode_parses_consent_and_settings_once(ws, monkeypatch):
    ws.chat("I own a kayak.")
    consents, settings = calls_of(monkeypatch, consent), calls_of(monkeypatch, config)

    report = encode.encode(open_workspace(), no_llm=True)

    assert report.total == 1
    assert (len(consents), len(settings)) == (1, 1)


def test_an_open_workspace_sees_a_revocation_made_elsewhere(ws):
    running = open_workspace()
    assert running.is_capturing()

    consent_changes.revoke(open_workspace(), "capture")

    assert not running.is_capturing()


def test_a_change_of_consent_that_fails_grants_nothing(ws):
    context = open_workspace()

    with pytest.raises(OSError), consent_changes.changing_consent(context) as (transaction, draft):
        draft.grant("share", transaction.now)
        raise OSError("disk full")

    assert not context.consent().allows("share")


def test_a_workspace_without_hooks_does_not_skip_a_followed_folder(ws, tmp_path):
    ws.run("sources", "add", str(tmp_path))

    with pytest.raises(RuntimeError, match="open_workspace"):
        encode.encode(Context())
