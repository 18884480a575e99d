"""Making a vault ready; its settings, mounts and index; and its status."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from memskill import messages
from memskill.adapters import local_models
from memskill.errors import ModelError, NoVaultError, ReadOnlyError, RefusedError, UsageError
from memskill.kinds import EXPERIENCE, KNOWLEDGE
from memskill.reports.setup import Initialised, SettingValue
from memskill.results import Notice, tilde
from memskill.search import conflicts
from memskill.search.engine import DEFAULT, POSTGRES, check_name
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.storage import files, git, places, repository, settings, usage
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.storage.scan import Scan
from memskill.storage.settings import NO_MODEL
from memskill.write import permissions
from memskill.write.access import NO_VAULT, Access

_NOUNS = {
    "project": ("entry", "entries"),
    "mount": ("mounted entry", "mounted entries"),
    "conversations": ("conversation turn", ""),
    "sections": ("ingested section", ""),
}
_LEVELS = ("vault", "user")
_MOST_OTHER_VAULTS = 3
_FEW_ENTRIES = 50


class Setup:
    def __init__(self, access: Access) -> None:
        self._access = access

    # These come before `init`, when there may be no vault yet, so they do not look at this one.

    @staticmethod
    def existing(folder: str, *, exactly: bool = False) -> Place | None:
        """The vault that `init` would set up again rather than make a second one beside it."""
        if exactly or not repository.around(folder):
            return places.of_project(folder)
        return places.nearest(folder, beyond_submodule=False)

    @staticmethod
    def may_be_shared(folder: str) -> bool:
        """Whether there is a choice of where the vault goes. Another tool's memory in the folder settles it."""
        return bool(repository.around(folder)) and not files.is_vault(folder)

    @staticmethod
    def place_for(folder: str, placement: str) -> Place:
        """Where a vault goes: `here`, `shared`, `private` or `personal`."""
        if placement == "personal":
            return places.personal()
        if placement == "here":
            return places.at(folder)
        if placement == "shared":
            repo = repository.around(folder)
            return places.at(os.path.join(repo.root if repo else folder, places.SHARED))
        found = Setup.existing(folder)
        if found and found.kind != "private":
            raise UsageError(
                f"This project has a vault at {found.root}. Set that up with `memskill init`: your private one comes "
                "with it, and `memskill remember --private` saves there."
            )
        if not os.path.isdir(folder):
            raise UsageError(f"There is no folder {folder}. A private vault belongs to a project that exists.")
        return found or places.new_private(folder)

    @staticmethod
    def check_engine(name: str) -> None:
        check_name(name)

    @staticmethod
    def take_private(folder: str, name: str) -> None:
        """Make a private vault that is there already this project's."""
        vault = _private_vaults().get(os.path.basename(name.rstrip("/\\")))
        if vault is None:
            raise UsageError(f"{places.private_base()} has no vault {name!r}. Give the name of one of its folders.")
        own = places.private(folder, above=False)
        if own and own.root != vault.root and _has_entries(own):
            raise RefusedError(
                "Nothing was changed: this project has private entries of its own. To recall the others too: "
                f"memskill mount {shlex.quote(vault.root)}"
            )
        places.new_private(folder, os.path.basename(vault.root))

    def init(
        self,
        *,
        policy: str | None = None,
        adopt: bool = False,
        model: bool | str = True,
        engine: Mapping[str, str] | None = None,
        ask: Callable[[str, str, tuple[str, ...]], str] | None = None,
    ) -> Initialised:
        """`engine` has its name under `engine`, and QMD's options. With `ask`, the missing ones are asked for."""
        from memskill.setup import engine_choice
        from memskill.write import new_vault

        access = self._access
        is_first = not access.settings.initialised
        if engine and engine["engine"] == "qmd":
            engine = engine_choice.for_qmd(access, engine, ask)
        inherited: dict[str, Any] = {}
        if access.by != "user":
            inherited = permissions.check_init(access, policy)
            policy = inherited.get("policy")
            if engine and not permissions.check_setting(access, "engine", engine["engine"], "vault"):
                engine = None
        shelf = access.shelf(access.place)
        made = new_vault.init(shelf, access.by, chosen=policy, adopt=adopt, progress=access.progress)
        access.close()
        access.settings.put("vault", inherited)
        if engine:
            engine_choice.keep(access, engine)
        if isinstance(model, str):
            self._store("model", model)
        elif not model:
            self._store("model", NO_MODEL)
        elif access.settings.stored("model", "vault") == NO_MODEL:
            self._store("model", None)
        _, notices = self._catch_up_after(self._fetch_model())
        return Initialised(made=made, notices=notices, is_first=is_first, is_shared=access.is_shared)

    def init_for_agent(self, placement: str | None, policy: str | None) -> tuple[str, list[Notice]]:
        """`init` with nobody to ask, giving the vault's folder. It is private, unless one is there or they chose."""
        folder = places.real(self._access.folder or ".")
        if placement:
            place = self.place_for(folder, placement)
        else:
            place = self.existing(folder) or self.place_for(folder, "private")
        access = Access(place, by="agent", personal=True, mounts=True)
        return place.root, Setup(access).init(policy=policy, model=access.settings.get("model") != NO_MODEL).notices

    def other_vaults(self) -> list[Notice]:
        """For a project with no private memory: the private vaults last seen at its path, its name, or nowhere.

        Their project cannot be found, as after a move to another host, and only the user can say whose one is.
        """
        place = self._access.place
        own = place if place.kind == "private" else places.beside(place)
        if place.kind == "personal" or (own and _has_entries(own)):
            return []
        last_seen = {project.vault: project.folder for project in reversed(repository.known_projects())}
        found = []
        for name, vault in _private_vaults().items():
            folder = last_seen.get(name) or str(places.sync_state(vault).get("project", ""))
            there = places.private(folder, above=False) if os.path.isdir(folder) else None
            is_namesake = os.path.basename(folder) == os.path.basename(place.project)
            if folder and (is_namesake or not there or there.root != vault.root) and _has_entries(vault):
                found.append((not is_namesake, -os.path.getmtime(vault.root), name, folder))
        return [
            Notice(
                code="other-vault",
                message=f"You have private memory for a project that was at {folder}. If that is this one, run: "
                f"memskill init --from {shlex.quote(name)}",
            )
            for _, _, name, folder in sorted(found)[:_MOST_OTHER_VAULTS]
        ]

    def reindex(self, *, rebuild: bool = False) -> tuple[int, list[Notice]]:
        """Return how many entries there are, and what the user should know."""
        access = self._access
        failures = self._fetch_model() if access.places() else []
        for shelf in map(access.shelf, access.places(turns=True)):
            # Another engine should not inherit what the default one left in the index.
            if rebuild or shelf.engines.name != DEFAULT:
                shelf.discard()
        return self._catch_up_after(failures)

    def catch_up(self, chosen: list[Place] | None = None) -> tuple[int, list[Notice]]:
        """Do all the indexing that is due, so that no later read has to."""
        count, notices = 0, []
        for shelf in self._access.library(chosen, turns=True).shelves:
            notices += shelf.catch_up(self._access.progress)
            count += shelf.read(Index.totals)[0]
        return count, list(dict.fromkeys(notices))

    def _catch_up_after(self, failures: list[Notice]) -> tuple[int, list[Notice]]:
        """Why the model could not be fetched says more than that it is not there."""
        count, notices = self.catch_up()
        if failures:
            notices = failures + [each for each in notices if each.code != "no-model"]
        return count, notices

    def _fetch_model(self) -> list[Notice]:
        chosen = self._access.settings.get("model")
        try:
            if chosen != NO_MODEL:
                local_models.fetch(local_models.embedder_name(chosen), progress=self._access.progress is not None)
        except ModelError as error:
            message = f"{error} Search works by keywords meanwhile, and `memskill reindex` tries again."
            return [Notice(code="no-model", message=message)]
        return []

    def settings(self, *chosen: str) -> list[SettingValue]:
        """The settings that are named, or all."""
        found, own = [], self._access.settings
        for name in chosen or settings.SETTINGS:
            setting, value = settings.describe(name), own.get(name)
            if name == "postgres.url" and value:
                value = "(set)"  # agents see this too, and the URL may hold a password
            choices = ("true", "false") if isinstance(value, bool) else setting.choices
            found.append(
                SettingValue(name=name, value=value, level=own.level(name), help=setting.help, choices=choices)
            )
        return found

    def configure(self, name: str, text: str | None, *, user_wide: bool = False) -> None:
        """Set a setting, or with no text remove it. The user hears of what an agent changed."""
        before = [self._access.settings.stored(name, level) for level in _LEVELS]
        self._store(name, text, user_wide)
        if before != [self._access.settings.stored(name, level) for level in _LEVELS]:
            what = f"removed the setting {name}" if text is None else f"set {name} to {text}"
            self._access.tell_user(
                f"An agent {what}{' for all your vaults' if user_wide else ''}. See: memskill config"
            )

    def _store(self, name: str, text: str | None, user_wide: bool = False) -> None:
        access, level = self._access, self._level(settings.describe(name).user_wide or user_wide)
        value = None if text is None else _parsed(name, text)
        if access.by == "user" or permissions.check_setting(access, name, value, level):
            access.settings.put(level, {name: value})
        access.close()

    def _level(self, user_wide: bool) -> str:
        if self._access.fallback and not user_wide:
            raise NoVaultError(f"{NO_VAULT} To change this for all your vaults, add --user.")
        return "user" if user_wide else "vault"

    @property
    def mounts(self) -> list[str]:
        return self._access.settings.mounts

    def _mounts_at(self, level: str) -> list[str]:
        return list(self._access.settings.stored("mounts", level) or [])

    def mount(self, root: str, *, user_wide: bool) -> tuple[int, list[Notice]]:
        """Mount a folder and index it. Return how many entries it has, and what the user should know."""
        access, level = self._access, self._level(user_wide)
        if not os.path.isdir(root):
            raise UsageError(f"There is no folder {root}. Mount a folder of Markdown notes.")
        if root in (access.place.root, places.personal().root):
            raise UsageError(f"{root} is searched already, so it needs no mount.")
        others = [each for each in self._mounts_at(level) if each != root]
        access.settings.put(level, {"mounts": [*others, root]})
        return self.catch_up([place for place in access.places() if place.root == root])

    def unmount(self, root: str) -> str:
        """Return the line that tells the user of it."""
        levels = [level for level in _LEVELS if root in self._mounts_at(level)]
        if not levels:
            raise UsageError(f"{root} is not mounted. `memskill mount` lists what is.")
        for level in levels:
            others = [each for each in self._mounts_at(level) if each != root]
            self._access.settings.put(level, {"mounts": others or None})
        line = f"Unmounted {tilde(root)}."
        self._access.tell_user(line)
        return line

    def status(self) -> dict[str, Any]:
        """With the keys that `status --json` prints."""
        access = self._access
        shelves = access.library().shelves
        logs = [place for place in access.places(turns=True) if place.kind == "conversations"]
        own, history = shelves[0], History(access.place)
        summary, costs = _summary(own), usage.costs(access.place)
        return summary | {
            "problems": [*summary["problems"], *(problem._asdict() for problem in access.settings.problems)],
            "initialised": access.settings.trusted,
            "read_only": own.layout.format > files.FORMAT,
            "policy": access.settings.get("policy"),
            "engine": access.settings.get("engine"),
            "model": self._model_status(),
            "turns": sum(shelf.read(Index.totals)[0] for shelf in access.library(logs).shelves),
            "history": history.path if history.exists else None,
            "git": git.available(),
            "proposals": conflicts.inbox_size(shelves),
            "uncommitted": _uncommitted(own),
            "others": [_summary(shelf) for shelf in shelves[1:]],
            "missing_mounts": [root for root in self.mounts if not os.path.isdir(root)],
            "cost": {"conversations": len(costs), "tokens": round(sum(costs) / len(costs)) if costs else None},
            "hook_error": usage.latest_fault(),
        }

    def _model_status(self) -> dict[str, Any]:
        chosen = self._access.settings.get("model")
        if chosen == NO_MODEL:
            return {"name": None, "ready": False, "backlog": 0, "waiting": ""}
        name, backlog = local_models.embedder_name(chosen), Counter[str]()
        if ready := local_models.ready(name):
            for shelf in self._access.library(turns=True).shelves:
                if shelf.engines.name != POSTGRES:
                    backlog[shelf.place.kind] += len(shelf.read(lambda index: index.without_vector(ready.fingerprint)))
        return {"name": name, "ready": ready is not None, "backlog": backlog.total(), "waiting": _in_words(backlog)}

    def indexed(self) -> str:
        """All that a search covers, counted by what it is."""
        counts = Counter[str]()
        for shelf in self._access.library(turns=True).shelves:
            counts[shelf.place.kind] += shelf.read(Index.totals)[0]
        return _in_words(counts)

    def outgrew_keywords(self, entries: int) -> bool:
        """True only once, for a vault with no model that has passed the size at which mem-skill suggests one."""
        path, own = self._access.place.state("suggested.json"), self._access.settings
        is_plain = own.get("model") == NO_MODEL and own.get("engine") == DEFAULT
        if entries <= _FEW_ENTRIES or not is_plain or files.read_state(path):
            return False
        try:
            files.write_state(path, {"semantic": True}, sync=False)
        except ReadOnlyError:
            return False
        return True


def _parsed(name: str, text: str) -> str | int | bool:
    value = settings.parse(name, text)
    if name == "engine":
        check_name(text)
    elif name in ("model", "reranker"):
        if not text.strip():
            raise UsageError(f"Name a {name}, or go back to the default with --unset.")
        if local_models.is_folder(text) or os.path.isfile(os.path.join(text, "tokenizer.json")):
            return places.real(text)
    elif name == "personal" and text:
        return places.real(text)
    return value


def _private_vaults() -> dict[str, Place]:
    return {os.path.basename(place.root): place for place in places.every_private()}


def _has_entries(place: Place) -> bool:
    layout = files.read_layout(place.root)
    return any(path.endswith(".md") and path != layout.log for path in Scan(layout).files)


def _in_words(counts: Mapping[str, int]) -> str:
    """By the kind of place, as `status` lists them, since their sum is a number that the user sees nowhere else."""
    parts = [
        messages.count(number, *_NOUNS.get(kind, (f"{kind} entry", f"{kind} entries")))
        for kind, number in counts.items()
        if number
    ]
    return ", ".join(parts) or "0 entries"


def _summary(shelf: Shelf) -> dict[str, Any]:
    from memskill.sharing.vaults import sync_status

    types = shelf.read(Index.tally)
    return {
        "vault": shelf.place.root,
        "kind": shelf.place.kind,
        "entries": sum(types.values()),
        "types": types,
        "problems": [problem._asdict() for problem in shelf.problems()],
        "ignored": sorted(filter(shelf.scan.ignores, shelf.scan.ignored)) if shelf.scan else [],
        "sync": sync_status(shelf),
    }


def _uncommitted(shelf: Shelf) -> list[str]:
    """Shared memory that teammates do not have yet."""
    repo = repository.around(shelf.place.root) if shelf.place.kind == "project" else None
    if repo is None:
        return []
    memory = shelf.read(Index.blobs)
    own = tuple(f"{folder}/" for folder in (KNOWLEDGE, EXPERIENCE, shelf.layout.notes))

    def is_memory(path: str) -> bool:
        was = path.endswith(".md") and (shelf.layout.adopt or path.startswith(own) or path.endswith("JOURNAL.md"))
        return path in memory or (was and not os.path.exists(os.path.join(shelf.place.root, path)))

    return sorted(filter(is_memory, git.uncommitted(repo.root, shelf.place.root)))
