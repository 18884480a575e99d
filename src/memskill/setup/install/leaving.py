"""Taking wiring out, and finding the data that stays."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from memskill.adapters import targets
from memskill.adapters.targets import TARGETS, USER, ClientTarget
from memskill.errors import MemskillError
from memskill.results import Notice
from memskill.setup.install import approval, presence, wiring
from memskill.setup.install.ledger import Ledger
from memskill.setup.install.plan import Plan, planning
from memskill.storage import files, places


@dataclass
class Removal(wiring.Outcome):
    failures: list[str] = field(default_factory=list)

    def _remove(self, clients: list[ClientTarget], scope: str, dry_run: bool) -> None:
        with planning(dry_run=dry_run) as plan:
            known = presence.wired(scope, plan.ledger)
            wiring.remove(plan, clients, scope)
        self.clients += [(target, scope) for target in clients if target in known or plan.edits]
        self.edits += plan.edits
        self.notices += plan.notices

    def take_out(self, clients: list[ClientTarget], scope: str, *, dry_run: bool) -> None:
        """A client whose file is broken stays wired, and holds up no other."""
        able = []
        for target in clients:
            try:
                wiring.remove(Plan(), [target], scope)
                able.append(target)
            except (MemskillError, OSError) as error:
                self.failures.append(f"{target.title} is still wired. {error}")
        try:
            if able:
                self._remove(able, scope, dry_run)
        except (MemskillError, OSError) as error:
            self.failures.append(str(error))


def _finished(removal: Removal, clients: Iterable[ClientTarget], project: str) -> Removal:
    if any(approval.has_plugin(target, project) for target in clients):
        message = "Claude Code still has the memskill plugin. To remove it: claude plugin uninstall memskill"
        removal.notices.append(Notice(code="plugin", message=message))
    return removal


def remove_named(clients: list[ClientTarget], project: str, *, dry_run: bool) -> Removal:
    """Take each client out of the project, or out of the user's own settings if only those have it."""
    removal, wired = Removal(), presence.around(project, Ledger())
    leaving: dict[str, list[ClientTarget]] = {}
    for target in clients:
        # Where the hooks are gone, the rest may still be there to remove.
        scopes = [scope for each, scope in wired if each == target] or [targets.level(target, project)]
        leaving.setdefault(scopes[0], []).append(target)
        if scopes[1:]:
            message = f"{target.title} is also wired at user level: memskill uninstall {target.name} --user"
            removal.notices.append(Notice(code="also-wired", message=message))
    for scope, chosen in leaving.items():
        removal.take_out(chosen, scope, dry_run=dry_run)
    return _finished(removal, clients, project)


def every_scope(project: str) -> list[str]:
    return list(dict.fromkeys([project, *Ledger().wired, USER]))


def remove_all(scopes: list[str], *, dry_run: bool) -> Removal:
    removal = Removal()
    for scope in scopes:
        removal.take_out(presence.wired(scope, Ledger()), scope, dry_run=dry_run)
    return _finished(removal, TARGETS.values(), scopes[0])


def _models() -> list[str]:
    from huggingface_hub import constants

    from memskill.adapters import local_models

    return [os.path.join(constants.HF_HUB_CACHE, "models--" + name.replace("/", "--")) for name in local_models.KNOWN]


def remaining(scopes: list[str]) -> list[tuple[str, str]]:
    """Each folder that still holds the user's data, and what that is."""
    vaults = (places.of_project(scope) for scope in scopes if scope)
    found = {
        place.root: "a vault, beside your other files"
        if place.root == place.project
        else f"the vault of {place.project}"
        for place in vaults
        if place
    }
    found[places.personal().root] = "the personal vault"
    found[files.data_folder()] = "private vaults, history, the inbox, conversations and backups"
    found[files.config_folder()] = "your settings"
    found[files.cache_folder()] = "indexes and converted models, which can be made again"
    found |= dict.fromkeys(_models(), "a model, which other programs may use too")
    return [(path, what) for path, what in found.items() if os.path.isdir(path)]
