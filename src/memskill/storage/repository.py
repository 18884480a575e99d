"""The user's project: its git repository, read from its files so that a hook starts no process, and its mark.

Private state finds its project by the mark, and never by its path. The mark is a random name, in a repository's git
directory or in a hidden file of a plain folder. So it follows a rename, serves all worktrees, and is not inherited by
whatever comes to stand at the old path. A fresh clone has no mark, and is known by the address of its `origin`.
"""

from __future__ import annotations

import os
import re

from memskill import ids
from memskill.entry import Value
from memskill.storage import files, user_folders

TRUNKS = ("main", "master", "trunk", "develop")
_ID_FILE = "memskill-id"


class Repository(Value):
    root: str  # of this worktree
    common: str  # git's directory, which all its worktrees share
    own: str = ""  # git's directory for this worktree

    @property
    def id(self) -> str:
        """Its mark: a random name, or an empty string. A clone does not inherit it."""
        return read_mark(os.path.join(self.common, _ID_FILE))

    @property
    def checkout_name(self) -> str:
        """A name for this worktree of this clone, whatever its folder is called."""
        return self.id if self.own == self.common else f"{self.id}-{ids.checksum(os.path.basename(self.own))}"

    @property
    def main(self) -> str:
        """The folder of its main worktree; for a bare repository, git's directory."""
        return os.path.dirname(self.common) if os.path.basename(self.common) == ".git" else self.common

    @property
    def worktrees(self) -> list[str]:
        """The folder of each worktree, the main one first."""
        linked = os.path.join(self.common, "worktrees")
        names = sorted(os.listdir(linked)) if os.path.isdir(linked) else []
        gits = ((name, _first_line(os.path.join(linked, name, "gitdir"))) for name in names)
        found = (os.path.realpath(os.path.join(linked, name, os.path.dirname(git))) for name, git in gits if git)
        return [self.main, *found]

    @property
    def origin(self) -> str:
        """The address of its `origin`, the same over SSH and HTTPS and with no password; or an empty string."""
        try:
            config = (files.read(os.path.join(self.common, "config")) or b"").decode(errors="replace")
        except OSError:
            return ""
        found = re.search(r'(?m)^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*(.+?)\s*$', config)
        if not found:
            return ""
        address = "".join(split_url(found[1].strip('"').lower()))
        return re.sub(r":(?:\d+/)?/?", "/", address, count=1)

    @property
    def branch(self) -> str:
        """The branch that is checked out or being rebased, or an empty string."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            ref = _first_line(os.path.join(self.own, name)).removeprefix("ref: ")
            if ref == "refs/heads/.invalid":
                # The references are in a reftable, which only git reads.
                from memskill.storage import git

                return os.fsdecode(git.read(self.root, "branch", "--show-current")).strip()
            if ref.startswith("refs/heads/"):
                return ref.removeprefix("refs/heads/")
        return ""

    @property
    def head(self) -> str:
        """A text that changes whenever the commit that is checked out does."""
        ref = _first_line(os.path.join(self.own, "HEAD"))
        loose = _first_line(os.path.join(self.common, ref.removeprefix("ref: "))) if ref.startswith("ref: ") else ref
        tables = [os.path.join(self.common, name) for name in ("packed-refs", "reftable/tables.list")]
        return loose or f"{ref} {[os.stat(path).st_mtime_ns for path in tables if os.path.exists(path)]}"

    def identify(self) -> str:
        if not self.id:
            write_mark(os.path.join(self.common, _ID_FILE), ids.new_id() + ids.new_id())
        return self.id


def split_url(url: str) -> tuple[str, str, str]:
    """A git address as its host, what follows the host (`/`, `:` or a port) and its path, with no user or `.git`."""
    bare = re.sub(r"^(?:\w+://)?(?:[^/]*@)?", "", url).rstrip("/").removesuffix(".git")
    parts = re.split(r"(:\d+/|:/?|/)", bare, maxsplit=1)
    return (parts[0], parts[1], parts[2]) if len(parts) == 3 else (bare, "", "")


def read_mark(path: str) -> str:
    name = _first_line(path)
    return name if ids.is_id(name) else ""


def write_mark(path: str, name: str) -> None:
    try:
        files.write(path, f"{name}\n".encode())
    except OSError as error:
        raise files.unwritable_state(error) from error


def _first_line(path: str) -> str:
    try:
        return os.fsdecode(files.read(path) or b"").partition("\n")[0].strip()
    except OSError:
        return ""


def upward(folder: str) -> list[str]:
    """A folder and each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def around(folder: str) -> Repository | None:
    """The repository that a folder is in."""
    for root in upward(folder):
        git_dir = os.path.join(root, ".git")
        if os.path.isfile(git_dir):
            git_dir = os.path.join(root, _first_line(git_dir).removeprefix("gitdir:").strip())
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            common = os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir")))
            return Repository(root=root, common=os.path.realpath(common), own=os.path.realpath(git_dir))
    return None


def is_submodule(root: str) -> bool:
    """Whether the repository around this one lists it as a part of itself."""
    outer = around(os.path.dirname(root))
    if outer is None or outer.root == root:
        return False
    try:
        listed = os.fsdecode(files.read_plain(os.path.join(outer.root, ".gitmodules")) or b"")
    except OSError:
        return False
    paths = re.findall(r'(?mi)^\s*path\s*=\s*"?(.+?)/?"?\s*$', listed)
    return os.path.relpath(root, outer.root).replace(os.sep, "/") in paths


MARK_FILE = ".memskill-id"


class KnownProject(Value):
    name: str  # its state and its settings are kept under this name
    vault: str  # the name of its private vault's folder
    marks: tuple[str, ...] = ()  # one for each clone
    origin: str = ""
    folder: str = ""  # where it was last seen, which only helps a person to recognise it


def _projects_file() -> str:
    return os.path.join(user_folders.data(), "projects.json")


def known_projects() -> list[KnownProject]:
    """The one that was written to last comes first."""
    rows = files.read_state(_projects_file()).get("projects", [])
    return [
        KnownProject(**{name: row[name] for name in KnownProject._fields if name != "marks"}, marks=tuple(row["marks"]))
        for row in rows
    ]


def mark_of(folder: str) -> str:
    """The mark of a plain folder, or an empty string."""
    return read_mark(os.path.join(folder, MARK_FILE))


def marked(mark: str, projects: list[KnownProject]) -> KnownProject | None:
    return next((project for project in projects if mark in project.marks), None)


def of_repository(repo: Repository, projects: list[KnownProject]) -> KnownProject | None:
    if mark := repo.id:
        return marked(mark, projects) or KnownProject(name=mark, vault=mark, marks=(mark,))
    origin = repo.origin if projects else ""
    return next((project for project in projects if origin and project.origin == origin), None)


def claim(folder: str, vault: str = "") -> KnownProject:
    """Mark a project's folder, and note what it is known by. With `vault`, that becomes its private vault."""
    repo = around(folder)
    repo = repo if repo and repo.root == folder else None
    projects = known_projects()
    found = _found(folder, repo, vault, projects)
    if found in projects and found == _as_it_is(found, folder, repo, vault):
        return found
    with files.Lock(f"{_projects_file()}.lock", 3):
        projects = known_projects()
        found = _found(folder, repo, vault, projects)
        mark = repo.identify() if repo else _identify(folder, projects)
        project = _as_it_is(found or KnownProject(name=mark, vault=mark), folder, repo, vault)
        others = [
            other._replace(marks=tuple(each for each in other.marks if each != mark))
            for other in projects
            if other.name != project.name
        ]
        files.write_state(_projects_file(), {"projects": [each._asdict() for each in (project, *others)]})
        if repo and mark_of(folder) in project.marks:
            # The folder has become a repository, and the file would be committed.
            files.remove(os.path.join(folder, MARK_FILE))
        return project


def _found(folder: str, repo: Repository | None, vault: str, projects: list[KnownProject]) -> KnownProject | None:
    if repo and repo.id:
        return of_repository(repo, projects)
    owner = next((project for project in projects if project.vault == vault), None)
    return owner or marked(mark_of(folder), projects) or (of_repository(repo, projects) if repo else None)


def _as_it_is(project: KnownProject, folder: str, repo: Repository | None, vault: str) -> KnownProject:
    mark = repo.id if repo else mark_of(folder)
    return project._replace(
        vault=vault or project.vault,
        marks=project.marks if mark in project.marks else (*project.marks, mark),
        origin=repo.origin if repo else "",
        folder=repo.main if repo else folder,
    )


def _identify(folder: str, projects: list[KnownProject]) -> str:
    """A mark that this user did not make, as in a downloaded folder, is replaced: it could name anything."""
    if not marked(mark_of(folder), projects):
        write_mark(os.path.join(folder, MARK_FILE), ids.new_id() + ids.new_id())
    return mark_of(folder)


# Starts the folder's name of a private vault that came by `sync --all`.
ARRIVED = "synced-"
_BY_COMMIT = "commit-"


def _sync_name(text: str) -> str:
    readable = re.sub("[^a-z0-9]+", "-", text.rpartition("/")[2].lower()).strip("-")[:40]
    return f"{readable or 'project'}-{ids.checksum(text)}"


def _by_origin(repo: Repository | None) -> list[str]:
    origin = repo.origin if repo else ""
    return [_sync_name(origin)] if origin else []


def _by_folder(folder: str) -> str:
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    return _sync_name(("~/" + folder.removeprefix(home) if folder.startswith(home) else folder).replace(os.sep, "/"))


def names_for_sync(folder: str, repo: Repository | None) -> list[str]:
    """What another machine calls this project, best first: by its origin, its first commit, or else its folder."""
    from memskill.storage import git

    names = _by_origin(repo)
    if repo:
        roots = git.read(repo.root, "rev-list", "--max-parents=0", "--first-parent", "HEAD").decode().split()
        names += [_BY_COMMIT + root[:20] for root in roots]
    return names or [_by_folder(folder)]


def arrived_by_sync(unclaimed: set[str], folders: list[str], repo: Repository | None) -> tuple[str, str] | None:
    """Which of these vaults came for one of these folders, and that folder. It runs git only if it must."""
    waiting = {name.removeprefix(ARRIVED) for name in unclaimed if name.startswith(ARRIVED)}
    if not waiting:
        return None
    known = [(name, folders[-1]) for name in _by_origin(repo)] + [(_by_folder(each), each) for each in folders]
    for name, folder in known:
        if name in waiting:
            return ARRIVED + name, folder
    roots = sorted(name.removeprefix(_BY_COMMIT) for name in waiting if re.fullmatch(_BY_COMMIT + "[0-9a-f]{20}", name))
    if repo and roots:
        from memskill.storage import git

        rows = git.read(repo.root, "cat-file", "--batch-check", data="\n".join([*roots, ""]).encode()).decode()
        for row in rows.splitlines():
            if " commit " in row:
                return ARRIVED + _BY_COMMIT + row[:20], repo.root
    return None
