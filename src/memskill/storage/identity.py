"""How private state finds its project: by a mark that the project carries, and never by its path.

The mark is a random name, in a repository's git directory or in a hidden file of a plain folder. So it follows a
rename, serves all worktrees, and is not inherited by whatever comes to stand at the old path. A fresh clone has no
mark, and is known by the address of its `origin`.
"""

from __future__ import annotations

import os
import time

from memskill import ids
from memskill.entry import Value
from memskill.storage import files, folders, quick_lock, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.repository import Repository

MARK_FILE = ".memskill-id"


class Project(Value):
    name: str  # its state and its settings are kept under this name
    vault: str  # the name of its private vault's folder
    marks: tuple[str, ...] = ()  # one for each clone
    origin: str = ""
    folder: str = ""  # where it was last seen, which only helps a person to recognise it


def _path() -> str:
    return os.path.join(folders.data(), "projects.json")


def known() -> list[Project]:
    """The one that was written to last comes first."""
    rows = files.read_state(_path()).get("projects", [])
    return [
        Project(**{name: row[name] for name in Project._fields if name != "marks"}, marks=tuple(row["marks"]))
        for row in rows
    ]


def mark_of(folder: str) -> str:
    """The mark of a plain folder, or an empty string."""
    return repository.read_mark(os.path.join(folder, MARK_FILE))


def marked(mark: str, projects: list[Project]) -> Project | None:
    return next((project for project in projects if mark in project.marks), None)


def of_repository(repo: Repository, projects: list[Project]) -> Project | None:
    if mark := repo.id:
        return marked(mark, projects) or Project(name=mark, vault=mark, marks=(mark,))
    origin = repo.origin if projects else ""
    return next((project for project in projects if origin and project.origin == origin), None)


def claim(folder: str, vault: str = "") -> Project:
    """Mark a project's folder, and note what it is known by. With `vault`, that becomes its private vault."""
    repo = repository.around(folder)
    repo = repo if repo and repo.root == folder else None
    projects = known()
    found = _found(folder, repo, vault, projects)
    if found in projects and found == _as_it_is(found, folder, repo, vault):
        return found
    handle = quick_lock.take(_path(), time.monotonic() + 3)
    try:
        projects = known()
        found = _found(folder, repo, vault, projects)
        mark = repo.identify() if repo else _identify(folder, projects)
        project = _as_it_is(found or Project(name=mark, vault=mark), folder, repo, vault)
        others = [
            other._replace(marks=tuple(each for each in other.marks if each != mark))
            for other in projects
            if other.name != project.name
        ]
        files.write_state(_path(), {"projects": [each._asdict() for each in (project, *others)]})
        if repo and mark_of(folder) in project.marks:
            # The folder has become a repository, and the file would be committed.
            files.remove(os.path.join(folder, MARK_FILE))
        return project
    finally:
        quick_lock.release(handle)


def _found(folder: str, repo: Repository | None, vault: str, projects: list[Project]) -> Project | None:
    if repo and repo.id:
        return of_repository(repo, projects)
    owner = next((project for project in projects if project.vault == vault), None)
    return owner or marked(mark_of(folder), projects) or (of_repository(repo, projects) if repo else None)


def _as_it_is(project: Project, folder: str, repo: Repository | None, vault: str) -> Project:
    mark = repo.id if repo else mark_of(folder)
    return project._replace(
        vault=vault or project.vault,
        marks=project.marks if mark in project.marks else (*project.marks, mark),
        origin=repo.origin if repo else "",
        folder=repo.main if repo else folder,
    )


def _identify(folder: str, projects: list[Project]) -> str:
    """A mark that this user did not make, as in a downloaded folder, is replaced: it could name anything."""
    if not marked(mark_of(folder), projects):
        repository.write_mark(os.path.join(folder, MARK_FILE), ids.new_id() + ids.new_id())
    return mark_of(folder)
