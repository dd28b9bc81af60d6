"""The consent of two stores that become one."""

from copy import deepcopy
from typing import TypeVar

from hippocampus.privacy.consent import Consent

T = TypeVar("T")


def merged(shared: Consent, joining: Consent) -> Consent:
    """Return what either granted, less what either has withdrawn. The shared terms stay."""
    result, joining = deepcopy(shared), deepcopy(joining)
    for scope, theirs in joining.scopes.items():
        ours = result.scopes.setdefault(scope, theirs)
        if joining.is_revoked(scope) and not shared.is_revoked(scope):
            ours.granted, ours.at, ours.providers = False, theirs.at, []
        elif ours.granted:
            ours.providers = _union(ours.providers, theirs.providers)
        ours.gaps = _union(ours.gaps, theirs.gaps)
    for name, client in joining.clients.items():
        if name not in result.clients or not client.granted:
            result.clients[name] = client
    result.exclusions = _union(result.exclusions, joining.exclusions)
    result.rests = _union(result.rests, joining.rests)
    result.uninstalled = _union(result.uninstalled, joining.uninstalled)
    # Only the last rest may be under way, since `wake` ends only that.
    ongoing = sorted((rest for rest in result.rests if not rest.end), key=lambda rest: rest.start)
    result.rests = [rest for rest in result.rests if rest.end] + ongoing[:1]
    return result


def _union(one: list[T], other: list[T]) -> list[T]:
    return one + [item for item in other if item not in one]
