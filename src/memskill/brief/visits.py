"""When the user last worked in a project, so that a brief tells only what came after. Every stop notes it."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from memskill.adapters.trackers.git import Checkout, repositories
from memskill.errors import HistoryError, ReadOnlyError
from memskill.storage import files, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.write.access import Access

GIT_SECONDS = 2.0
_VISIT = "seen.json"


def work_folder(access: Access) -> str:
    # The settings have one name for all worktrees.
    name = os.path.basename(access.place.settings_file).removesuffix(".json")
    return os.path.join(user_folders.data(), "work", name)


def last(access: Access) -> tuple[float, dict[str, dict[str, str]]]:
    """The time, and each repository's branches then."""
    match files.read_state(os.path.join(work_folder(access), _VISIT)):
        case {"time": float(moment), "tips": dict(tips)}:
            return moment, tips
    return 0.0, {}


def note(access: Access) -> None:
    repos, _ = repositories(access.place.project, access.settings)
    deadline = time.monotonic() + GIT_SECONDS
    with suppress(HistoryError, ReadOnlyError):
        tips = {repo.common: Checkout(repo, deadline).tips for repo in repos}
        files.write_state(os.path.join(work_folder(access), _VISIT), {"time": time.time(), "tips": tips}, sync=False)
