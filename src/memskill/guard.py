"""Holding an agent to the table in `write/permissions.py`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memskill.results import Proposal
from memskill.storage.places import Place
from memskill.write import permissions
from memskill.write.access import Access
from memskill.write.permissions import Limit, Rights, refusal

Given = Mapping[str, Any]


def check_command(name: str, given: Given, open_access: Callable[[], Access]) -> None:
    _check(permissions.COMMANDS, name, given, open_access)


def check_tool(name: str, given: Given, access: Access) -> None:
    _check(permissions.TOOLS, name, given, lambda: access)


def _check(table: Mapping[str, Rights], name: str, given: Given, open_access: Callable[[], Access]) -> None:
    """Refuse an agent's command or call, before any of it runs. `given` has its words, as the table spells them."""
    for limit in permissions.limits(table, name, given.keys()):
        if not limit.takes_word:
            if not (limit.unless and _HOLDS[limit.unless](open_access(), given)):
                raise refusal(limit.what)
        elif not given.keys() & {"--dry-run", "dry_run", "dryRun"}:
            _require_word(open_access(), limit, given)


def _require_word(access: Access, limit: Limit, given: Given) -> None:
    from memskill.write import policy, screen

    quote = screen.line(given.get("--quote") or given.get("quote") or "", "The quote")
    writers = [access.writer(place) for place in _changed(access, limit, given)]
    asking = next((writer for writer in writers if writer.actor.policy != "auto"), None)
    if asking is None or (limit.unless and _HOLDS[limit.unless](access, given)):
        return
    policy.require_word(asking.actor, quote, limit.what, takes_no=limit.takes_no)


def _changed(access: Access, limit: Limit, given: Given) -> list[Place]:
    """The vaults whose policy decides. Where there is none, the command itself says so."""
    if limit.unless == permissions.OWN_PROPOSALS:
        return [place for place, _ in _proposals(access, given)]
    return [] if access.fallback else [access.place]


def _proposals(access: Access, given: Given) -> Iterator[tuple[Place, Proposal]]:
    from memskill.search import conflicts

    named = given.get("IDS") or [given.get("id")]
    for shelf in access.library().shelves:
        for proposal in conflicts.with_proposals(shelf):
            if proposal.id in named or ("--all" in given and proposal.op != conflicts.OP):
                yield shelf.place, proposal


def _are_own(access: Access, given: Given) -> bool:
    """Not a conflict, a question whether an entry is replaced, what was extracted, or what the user put there."""
    from memskill.search import conflicts
    from memskill.write import policy, proposals

    def is_own(place: Place, proposal: Proposal) -> bool:
        entry, base = proposal.entry, proposal.base
        if proposal.op in (conflicts.OP, proposals.REPLACE):
            return False
        if proposal.caller != access.writer(place).actor.caller:
            return False
        if proposal.op in proposals.ACTIONS:
            return True
        # An entry keeps the mark of whoever wrote its text, and only an agent's other changes are ever held.
        return (entry.by == policy.AGENT and entry.confidence != "unverified") or bool(base and base.text == entry.text)

    return all(is_own(place, proposal) for place, proposal in _proposals(access, given))


def _are_mechanical(access: Access, given: Given) -> bool:
    from memskill.curate.upkeep import Upkeep

    picks = given.get("FINDINGS") or given["pick"].replace(",", " ").split()
    if list(picks) == ["safe"]:
        return True
    chosen = Upkeep(access).lint(given.get("--check", ())).picked(picks)
    return all(fix.safe or not finding.entries for finding, n in chosen for fix in finding.fixes[n - 1 : n])


def _is_known_remote(access: Access, given: Given) -> bool:
    from memskill.sharing import remote
    from memskill.sharing.autosync import REMOTE, remote_of

    known = access.settings.get(REMOTE, below="vault") if "--all" in given else remote_of(access.place)
    return bool(remote.address(given["REMOTE"]) == known)


def _is_this_project(access: Access, given: Given) -> bool:
    from memskill.conversation.past import Importer

    return Importer(access).named(given["PATHS"]).is_of_project


def _has_tokens(access: Access, given: Given) -> bool:
    from memskill.sharing.serving import Hosting

    return Hosting(access).tokens(given.get("--tokens")).exists


_HOLDS: dict[str, Callable[[Access, Given], bool]] = {
    permissions.OWN_PROPOSALS: _are_own,
    permissions.MECHANICAL: _are_mechanical,
    permissions.KNOWN_REMOTE: _is_known_remote,
    permissions.THIS_PROJECT: _is_this_project,
    permissions.HAS_TOKENS: _has_tokens,
    permissions.REMOVING: lambda _, given: "--remove" in given,
}
