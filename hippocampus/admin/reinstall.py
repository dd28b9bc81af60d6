"""Keeps out what was said between `uninstall` and the next `install`, unless the owner wants it."""

from hippocampus.openclaw import plugin_setup, skill
from hippocampus.openclaw.command import OpenClaw
from hippocampus.openclaw.config import HostConfig
from hippocampus.privacy import consent as consents
from hippocampus.privacy.consent import Gap
from hippocampus.records.errors import HippocampusError
from hippocampus.workspace import Context
from hippocampus.writer import changing


def note_uninstall(context: Context) -> None:
    """Record that we are uninstalled from now on. A store that cannot be written stops nothing."""
    consent = context.consent()
    if not consent.scopes or consent.uninstalled_since:
        return
    try:
        with changing(context) as transaction:
            consent = context.editable_consent()
            consent.uninstalled.append(Gap(transaction.now))
            consents.write(transaction, consent)
    except (HippocampusError, OSError) as error:
        context.console.notify(f"The time of this uninstall was not recorded: {error}")


def note_unrecorded_uninstall(context: Context, host: OpenClaw | None, config: HostConfig) -> None:
    """Record an uninstall that left no record, as in release 4.1.0 or with the vault locked.

    It shows in a store that has read this host, which now has neither our skill nor our plugin.
    The last run of `encode` stands in for its time.
    """
    settings, consent = context.settings(), context.consent()
    workspace, last_run = context.layout.workspace, context.store.state().jobs.get("encode")
    if settings.standalone or not settings.state_dir or not last_run or not consent.scopes:
        return
    is_recorded = any(not gap.end or gap.end > last_run.at for gap in consent.uninstalled)
    # A checkout in the skills folder outlives `uninstall`, so then only the plugin can tell.
    lost_plugin = host and settings.host_command and not plugin_setup.serves(host, config)
    lost_skill = not skill.folder(workspace).exists()
    has_ours = skill.plan_removal(workspace) or (host and plugin_setup.serves(host, config))
    if (lost_plugin or lost_skill) and not has_ours and not is_recorded:
        with changing(context) as transaction:
            consent = context.editable_consent()
            consent.uninstalled.append(Gap(last_run.at))
            consents.write(transaction, consent)


def resume(context: Context, *, may_ask: bool, catch_up: bool) -> None:
    """End the time uninstalled. With `catch_up`, or a yes, what was said in it is read too."""
    consent = context.consent()
    since = consent.uninstalled_since
    if not since and not (catch_up and consent.uninstalled):
        return
    wants_latest = False
    if since and not catch_up:
        uninstalled = f"Hippocampus has been uninstalled since {since.astimezone():%Y-%m-%d %H:%M}."
        question = f"{uninstalled} Also read and remember what was said since then?"
        wants_latest = may_ask and bool(context.console.confirm(question))
        if not wants_latest:
            context.console.notify(
                f"{uninstalled} What was said since then is left out; "
                "`hippocampus install --catch-up` reads it."
            )
    with changing(context) as transaction:
        consent = context.editable_consent()
        ended = [gap for gap in consent.uninstalled if gap.end]
        if catch_up or wants_latest:
            consent.uninstalled = [] if catch_up else ended
            # An `encode` by hand may have passed over those turns.
            transaction.state.cursors.clear()
            transaction.state.followed.clear()
        for gap in consent.uninstalled:
            gap.end = gap.end or max(transaction.now, gap.start)
        consents.write(transaction, consent)
