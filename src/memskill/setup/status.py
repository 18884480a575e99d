"""The state of a vault, as `status` reports it."""

from __future__ import annotations

import os
from typing import Any

from memskill.adapters import local_models
from memskill.errors import ReadOnlyError
from memskill.search import conflicts, engine
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.sharing.vaults import sync_status
from memskill.storage import files, git, repository, usage
from memskill.storage.history import History
from memskill.storage.settings import NO_MODEL
from memskill.write.access import Access

_FEW_ENTRIES = 50

SMALL_BACKLOG = 20  # entries with no vector: the next search or two embed so few, and nobody need be told


def _summary(shelf: Shelf) -> dict[str, Any]:
    types = shelf.read(Index.tally)
    problems = [problem._asdict() for problem in shelf.problems()]
    return {
        "vault": shelf.place.root,
        "kind": shelf.place.kind,
        "entries": sum(types.values()),
        "types": types,
        "problems": problems,
        "sync": sync_status(shelf),
    }


def _uncommitted(shelf: Shelf) -> list[str]:
    """Shared memory that teammates do not have yet."""
    repo = repository.around(shelf.place.root) if shelf.place.kind == "project" else None
    if repo is None:
        return []
    memory = shelf.read(Index.blobs)
    own = tuple(f"{folder}/" for folder in ("knowledge-base", "experience", shelf.layout.notes))

    def is_memory(path: str) -> bool:
        was = path.endswith(".md") and (shelf.layout.adopt or path.startswith(own) or path.endswith("JOURNAL.md"))
        return path in memory or (was and not os.path.exists(os.path.join(shelf.place.root, path)))

    return sorted(filter(is_memory, git.uncommitted(repo.root, shelf.place.root)))


def _model(access: Access) -> dict[str, Any]:
    chosen = access.settings.get("model")
    if chosen == NO_MODEL:
        return {"name": None, "ready": False, "backlog": 0}
    ready = local_models.ready(local_models.embedder_name(chosen))
    shelves = access.library(turns=True).shelves if ready else []
    shelves = [shelf for shelf in shelves if shelf.engines.name != engine.POSTGRES]
    backlog = sum(
        len(shelf.read(lambda index: index.without_vector(ready.fingerprint if ready else ""))) for shelf in shelves
    )
    return {"name": local_models.embedder_name(chosen), "ready": ready is not None, "backlog": backlog}


def outgrew_keywords(access: Access, entries: int) -> bool:
    """True only once, for a vault with no model that has passed the size at which mem-skill suggests one."""
    path = access.place.state("suggested.json")
    is_plain = (access.settings.get("model"), access.settings.get("engine")) == (NO_MODEL, "default")
    if entries <= _FEW_ENTRIES or not is_plain or files.read_state(path):
        return False
    try:
        files.write_state(path, {"semantic": True}, sync=False)
    except ReadOnlyError:
        return False
    return True


def report(access: Access) -> dict[str, Any]:
    shelves = access.library().shelves
    logs = [place for place in access.places(turns=True) if place.kind == "conversations"]
    own, history = shelves[0], History(access.place)
    summary = _summary(own)
    return summary | {
        "problems": [*summary["problems"], *(problem._asdict() for problem in access.settings.problems)],
        "initialised": access.settings.trusted,
        "read_only": own.layout.format > files.FORMAT,
        "policy": access.settings.get("policy"),
        "engine": access.settings.get("engine"),
        "model": _model(access),
        "turns": sum(shelf.read(Index.totals)[0] for shelf in access.library(logs).shelves),
        "history": history.path if history.exists else None,
        "git": git.available(),
        "proposals": conflicts.inbox_size(shelves),
        "uncommitted": _uncommitted(own),
        "others": [_summary(shelf) for shelf in shelves[1:]],
        "missing_mounts": [root for root in access.settings.mounts if not os.path.isdir(root)],
        "hook_error": usage.latest_fault(),
    }
