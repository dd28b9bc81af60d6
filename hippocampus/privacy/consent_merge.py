"""The consent of two stores that become one."""

from copy import deepcopy
from typing import TypeVar

from hippocampus.privacy.consent import Consent, Exclusion, Gap

Period = TypeVar("Period", Gap, Exclusion)


def merged(shared: Consent, joining: Consent) -> Consent:
    """Return what either granted, less what either has withdrawn. The shared terms stay.

    A withdrawal that both know of is over if either has ended it.
    """
    result, joining = deepcopy(shared), deepcopy(joining)
    for scope, theirs in joining.scopes.items():
        ours = result.scopes.setdefault(scope, theirs)
        ours.gaps = _union(ours.gaps, theirs.gaps)
        if not result.is_revoked(scope):
            ours.granted = ours.granted or theirs.granted
            ours.providers = list(dict.fromkeys([*ours.providers, *theirs.providers]))
        elif not shared.is_revoked(scope):
            ours.granted, ours.at, ours.providers = False, theirs.at, []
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


def _union(one: list[Period], other: list[Period]) -> list[Period]:
    """Return the periods of both, less the open copy of one that has ended."""
    both = one + [period for period in other if period not in one]
    ended = [opened for period in both if (opened := _opened(period)) != period]
    return [period for period in both if period not in ended]


def _opened(period: Gap | Exclusion) -> Gap | Exclusion:
    if isinstance(period, Gap):
        return Gap(period.start)
    return Exclusion(period.place, period.direction, Gap(period.during.start))
