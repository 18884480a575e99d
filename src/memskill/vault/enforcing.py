"""Holding an agent to the table in `permissions`."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from memskill.errors import RefusedError
from memskill.results import Proposal
from memskill.storage import layout, places, repository, states
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.vault import permissions
from memskill.vault.core import Vault
from memskill.vault.permissions import Limit, Rights
from memskill.write.access import Access

Given = Mapping[str, Any]


def _refusal(what: str, command: str = "this command") -> RefusedError:
    return RefusedError(f"Only the user can {what}, so nothing was done. Ask them to run {command} in their terminal.")


def request(table: Mapping[str, Rights], name: str, given: Given, open_vault: Callable[[], Vault]) -> None:
    """Refuse an agent's command or call, before any of it runs. `given` has its words, as the table spells them."""
    for limit in permissions.limits(table, name, given.keys()):
        if not limit.takes_word:
            if not (limit.unless and _HOLDS[limit.unless](open_vault(), given)):
                raise _refusal(limit.what)
        elif not given.keys() & {"--dry-run", "dry_run", "dryRun"}:
            _require_word(open_vault(), limit, given)


def _require_word(vault: Vault, limit: Limit, given: Given) -> None:
    from memskill.write import review, screen

    quote = screen.line(given.get("--quote") or given.get("quote") or "", "The quote")
    writers = [vault.access.writer(place) for place in _changed(vault, limit, given)]
    asking = next((writer for writer in writers if writer.actor.policy != "auto"), None)
    if asking is None or (limit.unless and _HOLDS[limit.unless](vault, given)):
        return
    review.require_word(asking, quote, limit.what, takes_no=limit.takes_no)


def _changed(vault: Vault, limit: Limit, given: Given) -> list[Place]:
    """The vaults whose policy decides. Where there is none, the command itself says so."""
    if limit.unless == permissions.OWN_PROPOSALS:
        return [place for place, _ in _proposals(vault, given)]
    return [] if vault.access.fallback else [vault.access.place]


def _proposals(vault: Vault, given: Given) -> Iterator[tuple[Place, Proposal]]:
    from memskill.search import conflicts

    named = given.get("IDS") or [given.get("id")]
    for shelf in vault.access.library().shelves:
        for proposal in conflicts.with_proposals(shelf):
            if proposal.id in named or ("--all" in given and proposal.op != conflicts.OP):
                yield shelf.place, proposal


def _are_own(vault: Vault, given: Given) -> bool:
    """Not a conflict, a question whether an entry is replaced, what was extracted, or what the user put there."""
    from memskill.search import conflicts
    from memskill.write import policy, proposing

    def is_own(place: Place, proposal: Proposal) -> bool:
        entry, base = proposal.entry, proposal.base
        if proposal.op in (conflicts.OP, proposing.REPLACE):
            return False
        if proposal.caller != vault.access.writer(place).actor.caller:
            return False
        if proposal.op in proposing.ACTIONS:
            return True
        # An entry keeps the mark of whoever wrote its text, and only an agent's other changes are ever held.
        return (entry.by == policy.AGENT and entry.confidence != "unverified") or bool(base and base.text == entry.text)

    return all(is_own(place, proposal) for place, proposal in _proposals(vault, given))


def _are_mechanical(vault: Vault, given: Given) -> bool:
    from memskill.curate import curating
    from memskill.curate.lint import report

    picks = given.get("FINDINGS") or given["pick"].replace(",", " ").split()
    if list(picks) == ["safe"]:
        return True
    chosen = report.picked(curating.lint(vault.access, given.get("--check", ())), picks)
    return all(fix.safe or not finding.entries for finding, n in chosen for fix in finding.fixes[n - 1 : n])


def _is_known_remote(vault: Vault, given: Given) -> bool:
    from memskill.sharing import remote
    from memskill.sharing.autosync import REMOTE, remote_of

    access = vault.access
    known = access.settings.get(REMOTE, below="vault") if "--all" in given else remote_of(access.place)
    return bool(remote.address(given["REMOTE"]) == known)


def _is_this_project(vault: Vault, given: Given) -> bool:
    from memskill.conversation.imports import past_work

    return past_work.is_of(vault.access.place, past_work.named(given["PATHS"]))


def _has_tokens(vault: Vault, given: Given) -> bool:
    from memskill.storage.tokens import Tokens
    from memskill.vault import remote

    place = remote.servable(None if vault.access.fallback else vault.access.place.root)
    return Tokens(place, given.get("--tokens")).exists


_HOLDS: dict[str, Callable[[Vault, Given], bool]] = {
    permissions.OWN_PROPOSALS: _are_own,
    permissions.MECHANICAL: _are_mechanical,
    permissions.KNOWN_REMOTE: _is_known_remote,
    permissions.THIS_PROJECT: _is_this_project,
    permissions.HAS_TOKENS: _has_tokens,
    permissions.REMOVING: lambda _, given: "--remove" in given,
}


def setting(access: Access, name: str, value: object, level: str) -> bool:
    """Refuse an agent's change of a setting, which None removes, or say whether there is anything to store."""
    own, direction = access.settings, permissions.direction(name)
    # The value for all vaults is judged by itself, as some vault has none of its own to hide it.
    before = own.get(name, below="vault" if level == "user" else "")
    after = own.get(name, below=level) if value is None else value
    if (
        value is None
        and (name, level, access.place.kind) == ("policy", "vault", "personal")
        and own.stored(name, level)
    ):
        # With no policy of its own, the personal vault follows that of each project.
        after = "auto"
    if not direction.may(before, after):
        if after != before:
            raise _refusal(direction.what)
        # Stored, a value that holds already would outlast the user's later change of the wider setting.
        return value is None
    if name == "capture.days" and _has_older_conversations(access.place, level, after):
        raise _refusal(permissions.SHORTEN.what)
    return True


def _has_older_conversations(place: Place, level: str, days: Any) -> bool:
    own = [glob.escape(each.state()) for each in (place, places.beside(place)) if each]
    folders = [os.path.join(glob.escape(states.base()), "*")] if level == "user" else own
    logs = (path for folder in folders for path in glob.iglob(os.path.join(folder, "conversations", "*", "*")))
    return any(time.time() - os.path.getmtime(path) > days * 86400 for path in logs)


def init(access: Access, policy: str | None) -> dict[str, Any]:
    """Refuse an agent's `init`, or give the settings that the vault then gets, its policy among them.

    A new vault may hide another from part of a project, so it is no way around what the user chose for that one.
    """
    place, own = access.place, access.settings
    vaults = [place] if own.initialised or place.kind == "personal" else _of_project(place)
    if any(_holds_memory(each) and not Settings(each).trusted for each in vaults):
        raise _refusal(permissions.TRUST.what, "`memskill init`")
    earlier = {each: Settings(each) for each in vaults if _was_there(each)}
    if place.kind == "project" and {each.kind for each in earlier} == {"private"}:
        raise _refusal(permissions.SHARE.what, "`memskill init --shared`")
    if policy == "auto" and any(theirs.get("policy") != "auto" for theirs in earlier.values()):
        raise _refusal(permissions.direction("policy").what, "`memskill init --policy auto`")
    stricter = {
        name: theirs.get(name)
        for theirs in earlier.values()
        for name, direction in permissions.SETTINGS.items()
        if direction is not permissions.ANY and theirs.get(name) != own.get(name)
        if direction.may(own.get(name), theirs.get(name))
    }
    holds_already = bool(earlier) and policy == own.get("policy") == "auto"
    return stricter | ({"policy": policy} if policy and not holds_already else {})


def _of_project(place: Place) -> list[Place]:
    """A vault and the others of its project, with those that were set up where one usually is and have gone since."""
    folder = place.project if place.kind == "private" else place.root
    repo = repository.around(folder)
    top = repo.root if repo else place.project
    usual = filter(_was_there, (places.at(top), places.at(os.path.join(top, places.SHARED))))
    others = (places.nearest(folder), places.private(folder), *usual)
    return [place, *(each for each in others if each and each.root != place.root and each.kind != "personal")]


def _was_there(place: Place) -> bool:
    """Its settings outlast its files. The personal vault is every project's, even before its first entry."""
    return place.kind == "personal" or layout.is_marked(place.root) or bool(Settings(place).stored("vault", "vault"))


def _holds_memory(place: Place) -> bool:
    """A shared vault counts even without the files that mark it."""
    is_shared = os.path.basename(place.root) == places.SHARED
    return layout.is_vault(place.root) or (is_shared and bool(glob.glob("*", root_dir=place.root)))
