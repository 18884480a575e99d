"""Wiring memskill into clients, a scheduler and git, checking that it works, and taking it out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from memskill.adapters import targets
from memskill.adapters.targets import TARGETS, USER, ClientTarget
from memskill.errors import MemskillError, NoVaultError
from memskill.reports.setup import Check, SkillUpgrade, WiredClient, Wiring
from memskill.results import Notice
from memskill.setup import merge_driver, pieces, program, skills, sweeps, wiring
from memskill.setup.edits import EditPlan, Ledger, planning
from memskill.storage import files, places, repository, user_folders
from memskill.write.access import Access


class Clients:
    """A scope, here and in the modules below, is a project's folder or `USER`."""

    names = tuple(TARGETS)

    def __init__(self, access: Access) -> None:
        self._access = access
        self._place = None if access.fallback else access.place
        if self._place and self._place.kind != "personal":
            folder = self._place.project
        else:
            folder = places.real(access.folder or ".")
            if repo := repository.around(folder):
                folder = repo.root
        # The home is no project: its `.claude` is the user's own.
        self._project = USER if folder == places.real("~") else folder

    def _scope(self) -> str:
        """Memory that is the user's alone must leave the project as it is."""
        is_own = self._place.kind != "project" if self._place else os.path.isdir(places.personal().root)
        return USER if is_own else self._project

    def check_names(self, names: Sequence[str]) -> None:
        targets.named(names)

    def detected(self) -> tuple[list[str], list[str]]:
        """The names of the clients that are here and need wiring, and the titles of those that have our plugin."""
        project = USER if self._access.place.kind == "personal" else self._project
        found = targets.detected(project)
        served = [target for target in found if wiring.has_plugin(target, project)]
        return [target.name for target in found if target not in served], [target.title for target in served]

    def install(self, names: Sequence[str], *, user_wide: bool = False, dry_run: bool) -> Wiring:
        """Wire all of these clients, or none."""
        scope = USER if user_wide else self._scope()
        chosen = [(target, targets.level(target, scope)) for target in targets.named(names)]
        with planning(dry_run=dry_run) as plan:
            for target, level in chosen:
                _add(plan, target, level)
        if scope and self._place is None:
            plan.warn(Notice(code="no-vault", message="This project has no vault yet. Make one with `memskill init`."))
        return Wiring(clients=[_reported(*each) for each in chosen], edits=plan.edits, notices=plan.notices)

    def install_each(self, names: Sequence[str], *, dry_run: bool) -> Wiring:
        """A client that cannot be wired is a warning, and holds up no other."""
        done = Wiring()
        for target in targets.named(names):
            try:
                one = self.install([target.name], dry_run=dry_run)
            except (MemskillError, OSError) as error:
                message = f"{target.title} was not wired. {error} Then run `memskill install {target.name}`."
                done.notices.append(Notice(code="not-wired", message=message))
                continue
            done.clients += one.clients
            done.edits += [edit for edit in one.edits if all(edit.path != each.path for each in done.edits)]
            done.notices += [notice for notice in one.notices if notice not in done.notices]
        return done

    def uninstall(self, names: Sequence[str], *, user_wide: bool, dry_run: bool) -> Wiring:
        """Take each client out of the project, or out of the user's own settings if only those have it."""
        project = USER if user_wide else self._project
        chosen, wired, done = targets.named(names), wiring.around(project, Ledger()), Wiring()
        leaving: dict[str, list[ClientTarget]] = {}
        for target in chosen:
            # Where the hooks are gone, the rest may still be there to remove.
            scopes = [scope for each, scope in wired if each == target] or [targets.level(target, project)]
            leaving.setdefault(scopes[0], []).append(target)
            if len(scopes) > 1:
                message = f"{target.title} is also wired at user level: memskill uninstall {target.name} --user"
                done.notices.append(Notice(code="also-wired", message=message))
        for scope, clients in leaving.items():
            _take_out(done, clients, scope, dry_run)
        done.notices += _plugin_stays(chosen, project)
        return done

    def uninstall_all(self, *, user_wide: bool, dry_run: bool) -> Wiring:
        scopes = [USER] if user_wide else list(dict.fromkeys([self._project, *Ledger().wired, USER]))
        done = Wiring()
        for scope in scopes:
            _take_out(done, wiring.wired(scope, Ledger()), scope, dry_run)
        done.notices += _plugin_stays(TARGETS.values(), scopes[0])
        done.remaining = _remaining(scopes)
        return done

    def install_sweep(self, *, dry_run: bool) -> Wiring:
        root = self._access.place.root
        if not (os.path.isdir(root) and self._access.settings.trusted):
            raise NoVaultError(
                "No vault was set up here on this machine, so there is none to sweep. Run `memskill init`."
            )
        return sweeps.schedule(root, dry_run=dry_run)

    def uninstall_sweeps(self, vault: str | None, *, everywhere: bool, dry_run: bool) -> Wiring:
        """The vault is given by its path, since it may have gone."""
        roots = list(sweeps.jobs()) if everywhere else [sweeps.root_of(vault)]
        return sweeps.unschedule(roots, dry_run=dry_run)

    def install_driver(self, *, dry_run: bool) -> Wiring:
        return Wiring(edits=merge_driver.install(self._place, dry_run=dry_run))

    def uninstall_drivers(self, folder: str | None, *, everywhere: bool, dry_run: bool) -> Wiring:
        if everywhere:
            directories = merge_driver.clones()
        else:
            repo = repository.around(places.real(folder or "."))
            directories = [repo.common] if repo else []
        return Wiring(edits=merge_driver.uninstall(directories, dry_run=dry_run) if directories else [])

    def lacks_driver(self) -> bool:
        return bool(merge_driver.git_directory(self._place) and merge_driver.install(self._place, dry_run=True))

    def has_remote(self) -> bool:
        config = os.path.join(merge_driver.git_directory(self._place), "config")
        return b'[remote "' in (files.read(config) or b"")

    def upgrade_skills(self, *, dry_run: bool, force: bool = False) -> SkillUpgrade:
        return skills.upgrade(self._project, dry_run=dry_run, force=force)

    def examine(self) -> list[Check]:
        from memskill.setup import doctor

        return doctor.examine(self._access, self._project)

    def mend(self) -> tuple[list[str], list[Notice]]:
        from memskill.setup import doctor

        return doctor.mend(self._access, self._project)


def _reported(target: ClientTarget, scope: str) -> WiredClient:
    in_repository = bool(scope and repository.around(scope))
    return WiredClient(
        name=target.name, title=target.title, project=scope, in_repository=in_repository, approve=target.approve
    )


def _add(plan: EditPlan, target: ClientTarget, scope: str) -> None:
    wiring.add(plan, target, scope)
    skills.add(plan, pieces.skills_folder(target, scope))
    plan.warn(*program.doubts(scope))
    if wiring.has_plugin(target, scope):
        message = f"{target.title} also has the memskill plugin, so it lists each tool twice. Remove one of the two."
        plan.warn(Notice(code="plugin", message=message))


def _remove(plan: EditPlan, leaving: list[ClientTarget], scope: str) -> None:
    """What another client in the scope uses stays."""
    staying = [target for target in wiring.wired(scope, plan.ledger) if target not in leaving]
    used = {os.path.realpath(pieces.skills_folder(target, scope)) for target in staying}
    for target in leaving:
        wiring.remove(plan, target, scope, staying)
        folder = pieces.skills_folder(target, scope)
        if os.path.realpath(folder) not in used:
            skills.remove(plan, folder)


def _take_out(done: Wiring, clients: list[ClientTarget], scope: str, dry_run: bool) -> None:
    """A client whose file is broken stays wired, and holds up no other."""
    leaving = []
    for target in clients:
        try:
            _remove(EditPlan(), [target], scope)
            leaving.append(target)
        except (MemskillError, OSError) as error:
            done.failures.append(f"{target.title} is still wired. {error}")
    if not leaving:
        return
    try:
        with planning(dry_run=dry_run) as plan:
            wired = wiring.wired(scope, plan.ledger)
            _remove(plan, leaving, scope)
    except (MemskillError, OSError) as error:
        done.failures.append(str(error))
        return
    done.clients += [_reported(target, scope) for target in leaving if target in wired or plan.edits]
    done.edits += plan.edits
    done.notices += plan.notices


def _plugin_stays(clients: Iterable[ClientTarget], project: str) -> list[Notice]:
    if not any(wiring.has_plugin(target, project) for target in clients):
        return []
    message = "Claude Code still has the memskill plugin. To remove it: claude plugin uninstall memskill"
    return [Notice(code="plugin", message=message)]


def _remaining(scopes: list[str]) -> dict[str, str]:
    from huggingface_hub.constants import HF_HUB_CACHE

    from memskill.adapters.local_models import KNOWN

    found = {}
    for place in (places.of_project(scope) for scope in scopes if scope):
        if place and place.root == place.project:
            found[place.root] = "a vault, beside your other files"
        elif place:
            found[place.root] = f"the vault of {place.project}"
    found[places.personal().root] = "the personal vault"
    found[user_folders.data()] = "private vaults, history, the inbox, conversations and backups"
    found[user_folders.config()] = "your settings"
    found[user_folders.cache()] = "indexes and converted models, which can be made again"
    for name in KNOWN:
        folder = os.path.join(HF_HUB_CACHE, "models--" + name.replace("/", "--"))
        found[folder] = "a model, which other programs may use too"
    return {path: what for path, what in found.items() if os.path.isdir(path)}
