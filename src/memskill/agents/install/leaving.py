"""Taking out all wiring, and finding the data that stays."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from memskill.agents.install import presence, wiring
from memskill.agents.install.ledger import Ledger
from memskill.agents.install.plan import Edit, Plan, planning
from memskill.agents.install.targets import USER, Target
from memskill.errors import MemskillError
from memskill.results import Notice
from memskill.storage import folders, places


@dataclass
class Removal:
    clients: list[tuple[Target, str]] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def _remove(self, clients: list[Target], scope: str, dry_run: bool) -> None:
        with planning(dry_run=dry_run) as plan:
            known = presence.wired(scope, plan.ledger)
            wiring.remove(plan, clients, scope)
        self.clients += [(target, scope) for target in clients if target in known or plan.edits]
        self.edits += plan.edits
        self.notices += plan.notices

    def take_out(self, clients: list[Target], scope: str, *, dry_run: bool) -> None:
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


def every_scope(project: str) -> list[str]:
    return list(dict.fromkeys([project, *Ledger().wired, USER]))


def _models() -> list[str]:
    from huggingface_hub import constants

    from memskill.search.models import names

    return [os.path.join(constants.HF_HUB_CACHE, "models--" + name.replace("/", "--")) for name in names.KNOWN]


def remaining(scopes: list[str]) -> list[tuple[str, str]]:
    """Each folder that still holds the user's data, and what that is."""
    vaults = (places.of_project(scope) for scope in scopes if scope)
    found = {place.root: f"the vault of {place.project}" for place in vaults if place}
    found[places.personal().root] = "the personal vault"
    found[folders.data()] = "private vaults, history, the inbox, conversations and backups"
    found[folders.config()] = "your settings"
    found[folders.cache()] = "indexes and converted models, which can be made again"
    found |= dict.fromkeys(_models(), "a model, which other programs may use too")
    return [(path, what) for path, what in found.items() if os.path.isdir(path)]
