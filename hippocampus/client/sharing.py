"""The facade's operations on consent, and on what other agents read and propose."""

from collections.abc import Sequence
from typing import get_args

from hippocampus.client import public, support
from hippocampus.client.handle import Handle
from hippocampus.client.support import copied, one_of
from hippocampus.memories import consent_changes
from hippocampus.privacy.consent import Scope
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import DOMAINS, Domain
from hippocampus.records.proposals import ProposalType
from hippocampus.sharing.proposals import answers, inbox, senders


class Sharing(Handle):
    def consent(self) -> public.Consent:
        with self._using() as context:
            return support.consent(context)

    def grant(self, scope: Scope) -> None:
        with self._using() as context:
            consent_changes.grant(context, one_of(get_args(Scope), scope, "scope"))

    def revoke(self, scope: Scope) -> None:
        """Withdraw a scope. What it admitted stays until it is forgotten."""
        with self._using() as context:
            consent_changes.revoke(context, one_of(get_args(Scope), scope, "scope"))

    def grant_client(
        self,
        name: str,
        *,
        domains: Sequence[Domain] | None = None,
        sensitive: bool = False,
        trusted: bool = False,
    ) -> None:
        """Let one program read the store over MCP: every domain, unless some are named."""
        chosen = [one_of(DOMAINS, one, "domains") for one in support.several(domains or ())]
        if domains is not None and not chosen:
            raise BadInputError("`domains` is empty. Name some, or pass None to share them all.")
        with self._using() as context:
            consent_changes.grant_client(
                context, name, chosen, sensitive=sensitive, trusted=trusted
            )

    def revoke_client(self, name: str) -> None:
        with self._using() as context:
            consent_changes.revoke_client(context, name)

    def add_sender(self, name: str) -> str:
        """Add a sender and return its key, which is given only this once."""
        with self._using() as context:
            return senders.add(context, name).key

    def rotate_sender(self, name: str) -> str:
        """Return a sender's new key. The old one stops working at once."""
        with self._using() as context:
            return senders.rotate(context, name).key

    def revoke_sender(self, name: str) -> None:
        with self._using() as context:
            senders.revoke(context, name)

    def propose(
        self,
        text: str,
        *,
        sender: str,
        type: ProposalType = "observation",
        confidence: float = 0.8,
        key: str | None = None,
    ) -> str:
        """Sign an event, leave it for `inbox`, and return its id."""
        with self._using() as context:
            return answers.send(context, sender, type, text, confidence, key=key or "").stem

    def inbox(self) -> list[public.Receipt]:
        """Verify the signed proposals that wait."""
        with self._using() as context:
            return copied(inbox.run(context).receipts, list[public.Receipt])

    def proposals(self) -> list[public.Proposal]:
        """Return the proposals that wait for the owner's answer."""
        with self._using() as context:
            return [
                copied(one, public.Proposal, proposers=one.memory.proposers)
                for one in answers.listing(context)
            ]

    def accept(self, id: str) -> public.Memory:
        with self._using() as context:
            return copied(answers.accept(context, [id])[0], public.Memory)

    def reject(self, id: str) -> None:
        """Erase a proposal, and refuse the same statement from now on."""
        with self._using() as context:
            answers.reject(context, [id])
