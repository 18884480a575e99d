"""Making a vault ready, and its settings and mounts."""

from __future__ import annotations

import os
from typing import Any

from memskill.adapters import local_models
from memskill.adapters.local_models import is_folder
from memskill.errors import ModelError, NoVaultError, UsageError
from memskill.results import Notice
from memskill.search import engine as search_engine
from memskill.storage import files, places, repository, settings
from memskill.storage.places import Place
from memskill.write import permissions
from memskill.write import policy as policies
from memskill.write.access import NO_VAULT, Access


def existing(folder: str, *, exactly: bool) -> Place | None:
    """The vault that `init` would set up again rather than make a second one beside it."""
    return places.of_project(folder) if exactly or not repository.around(folder) else places.nearest(folder)


def opens_as_it_is(folder: str) -> bool:
    """Whether another tool's memory is in this folder, which settles where the vault is."""
    return files.is_vault(folder)


def place_for(folder: str, placement: str) -> Place:
    """Where a vault goes: `here`, `shared` or `private`."""
    repo = repository.around(folder)
    if placement == "shared":
        return places.at(os.path.join(repo.root if repo else folder, places.SHARED))
    if placement == "here":
        return places.at(folder)
    found = existing(folder, exactly=False)
    if found and found.kind != "private":
        raise UsageError(
            f"This project has a vault at {found.root}. Set that up with `memskill init`: your private one comes with "
            "it, and `memskill remember --private` saves there."
        )
    if not os.path.isdir(folder):
        raise UsageError(f"There is no folder {folder}. A private vault belongs to a project that exists.")
    return found or places.new_private(folder)


def init(
    access: Access, *, policy: str | None, adopt: bool, model: bool | str, engine: dict[str, str] | None = None
) -> tuple[list[str], list[Notice]]:
    """Return the files that were made, and what the user should know. `engine` has the settings that choose one."""
    from memskill.write import new_vault

    kept: dict[str, Any] = {}
    if access.by != policies.USER:
        kept = permissions.check_init(access, policy)
        policy = kept.get("policy")
        if engine and not permissions.check_setting(access, "engine", engine["engine"], "vault"):
            engine = None
    made = new_vault.init(access.shelf(access.place), access.by, chosen=policy, adopt=adopt, progress=access.progress)
    access.close()
    access.settings.put("vault", kept)
    if engine:
        from memskill.setup import engine_choice

        engine_choice.keep(access, engine)
    if isinstance(model, str):
        configure(access, "model", model, user_wide=False)
    elif not model:
        configure(access, "model", settings.NO_MODEL, user_wide=False)
    elif access.settings.stored("model", "vault") == settings.NO_MODEL:
        configure(access, "model", None, user_wide=False)
    missing = _fetch_model(access)
    notices = catch_up(access, None)[1]
    return made, _besides(missing, notices)


def init_for_agent(folder: str, placement: str | None, policy: str | None) -> tuple[Place, list[Notice]]:
    """`init` with no terminal to ask at. Private, unless the folder has a vault or the user chose to share."""
    folder = places.real(folder)
    place = (None if placement else existing(folder, exactly=False)) or place_for(folder, placement or "private")
    access = Access(place, by=policies.AGENT, personal=True, mounts=True)
    return place, init(access, policy=policy, adopt=False, model=access.settings.get("model") != settings.NO_MODEL)[1]


def _fetch_model(access: Access) -> list[Notice]:
    if (chosen := access.settings.get("model")) != settings.NO_MODEL:
        try:
            local_models.fetch(local_models.embedder_name(chosen), progress=access.progress is not None)
        except ModelError as error:
            message = f"{error} Search works by keywords meanwhile, and `memskill reindex` tries again."
            return [Notice(code="no-model", message=message)]
    return []


def _besides(missing: list[Notice], notices: list[Notice]) -> list[Notice]:
    """Why the model could not be fetched says more than that it is not there."""
    return [*missing, *(each for each in notices if not missing or each.code != "no-model")]


def reindex(access: Access, *, rebuild: bool = False) -> tuple[int, list[Notice]]:
    """Return how many entries there are, and what the user should know."""
    missing = _fetch_model(access) if access.places() else []
    for shelf in map(access.shelf, access.places(turns=True)):
        # Another engine should not inherit what the default one left in the index.
        if rebuild or shelf.engines.name != search_engine.DEFAULT:
            shelf.discard()
    count, notices = catch_up(access, None)
    return count, _besides(missing, notices)


def catch_up(access: Access, chosen: list[Place] | None) -> tuple[int, list[Notice]]:
    """Do all the indexing that is due, so that no later read has to."""
    count, notices = 0, []
    for shelf in access.library(chosen, turns=True).shelves:
        notices += shelf.catch_up(access.progress)
        count += shelf.read(lambda index: index.totals()[0])
    return count, list(dict.fromkeys(notices))


def _level(access: Access, user_wide: bool) -> str:
    if access.fallback and not user_wide:
        raise NoVaultError(f"{NO_VAULT} To change this for all your vaults, add --user.")
    return "user" if user_wide else "vault"


def configure(access: Access, name: str, text: str | None, *, user_wide: bool) -> None:
    """Set a setting, or with no text remove it."""
    level = _level(access, settings.describe(name).user_wide or user_wide)
    value = None if text is None else settings.parse(name, text)
    if text is not None and name in ("model", "reranker") and not text.strip():
        raise UsageError(f"Name a {name}, or go back to the default with --unset.")
    if text and (name == "personal" or (name in ("model", "reranker") and _is_folder(text))):
        value = places.real(text)
    if name == "engine" and text is not None:
        search_engine.check_name(text)
    if access.by == policies.USER or permissions.check_setting(access, name, value, level):
        access.settings.put(level, {name: value})
    access.close()


def _is_folder(model: str) -> bool:
    return is_folder(model) or os.path.isfile(os.path.join(model, "tokenizer.json"))


def mount(access: Access, folder: str, *, remove: bool, user_wide: bool) -> str:
    root = places.real(folder)
    if remove:
        levels = [level for level in ("vault", "user") if root in (access.settings.stored("mounts", level) or [])]
        if not levels:
            raise UsageError(f"{root} is not mounted. `memskill mount` lists what is.")
    else:
        levels = [_level(access, user_wide)]
        if not os.path.isdir(root):
            raise UsageError(f"There is no folder {root}. Mount a folder of Markdown notes.")
        if root in (access.place.root, places.personal().root):
            raise UsageError(f"{root} is searched already, so it needs no mount.")
    for level in levels:
        others = [each for each in access.settings.stored("mounts", level) or [] if each != root]
        access.settings.put(level, {"mounts": (others if remove else [*others, root]) or None})
    return root
