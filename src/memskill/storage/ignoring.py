"""What is not read of an adopted or mounted folder: what git, Obsidian or Logseq ignore, and what the user excludes.

Their files are read as they are, since a hook cannot wait for git to answer. Paths here are whole and use `/`, and a
folder's ends in one.
"""

from __future__ import annotations

import errno
import os
import re

from memskill import limits
from memskill.entry import Value
from memskill.storage import files, patterns, repository
from memskill.text import encoding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from memskill.storage.patterns import Pattern
    from memskill.storage.repository import Repository

GIT, EDITOR, EXCLUDE = "git", "editor", "exclude"
_LOGSEQ_COPIES = ("bak/", "version-files/")
# A name that no pattern has. Where even this is ignored, all notes are.
_ANY_NOTE = "\1.md"


class Rules(Value):
    """Those in force in one folder."""

    git: tuple[Pattern, ...] = ()
    repo: Repository | None = None
    is_in_ignored: bool = False  # it was entered only for the files in it that git tracks
    starts: tuple[str, ...] = ()  # how the paths start that an editor hides, in lower case
    expressions: tuple[tuple[str, re.Pattern[str]], ...] = ()  # of Obsidian's, each with the folder of its vault


def whole(folder: str) -> str:
    return os.path.join(folder, "").replace(os.sep, "/")


class Ignoring:
    """A file of rules that cannot be read raises `OSError`, since it is then open what the user keeps out."""

    def __init__(self, root: str, exclude: str, bases: Sequence[str] = ()) -> None:
        """The globs of `exclude` start at the root, at its repository's, or at any of `bases`."""
        self.root = whole(root)
        self.consulted: dict[str, int | None] = {}  # the signature of each file that decided anything, or could have
        self.faults: list[str] = []
        self._contents: dict[str, bytes] = {}
        self._repo = repository.around(root)
        starts = list(dict.fromkeys(map(whole, (root, *bases, self._repo.root if self._repo else root))))
        globs = filter(None, (glob.strip().removeprefix("./") for glob in exclude.split(",")))
        self._exclude = [pattern for glob in globs for pattern in _exclusions(glob, starts)]

    def above(self) -> Rules:
        """The rules that reach the root from outside. Those that ignore all of it give way to whoever chose it."""
        rules = Rules()
        for folder in map(whole, reversed(repository.upward(os.path.normpath(self.root))[1:])):
            is_in_repo = self._repo and folder.startswith(whole(self._repo.root))
            rules = self.within(rules, folder, (".obsidian", "logseq", *((".git", ".gitignore") if is_in_repo else ())))
        if rules.repo and patterns.cover(rules.git, whole(rules.repo.root), self.root + _ANY_NOTE):
            rules = rules._replace(git=())
        return rules._replace(
            starts=tuple(start for start in rules.starts if not _folded(self.root).startswith(start)),
            expressions=tuple(each for each in rules.expressions if not _finds(each, self.root + _ANY_NOTE)),
        )

    def within(self, rules: Rules, folder: str, hidden: Collection[str]) -> Rules:
        """The rules with those that a folder adds. `hidden` has the names in it that may hold some."""
        if ".git" in hidden and (repo := repository.around(os.path.normpath(folder))) and whole(repo.root) == folder:
            rules = rules._replace(repo=repo, git=(), is_in_ignored=False)
            for path in (self._users_excludes(repo), os.path.join(repo.common, "info", "exclude")):
                rules = self._with_git(rules, folder, path)
        if ".gitignore" in hidden and not os.path.islink(f"{folder}.gitignore"):
            rules = self._with_git(rules, folder, f"{folder}.gitignore")
        if ".obsidian" in hidden:
            rules = self._with_obsidian(rules, folder)
        if "logseq" in hidden and os.path.isdir(f"{folder}logseq"):
            config = re.sub(r'("[^"\n]*")|;.*', r"\1", self._text(f"{folder}logseq/config.edn"))
            listed = re.findall(r'"/?([^"]+)"', "".join(re.findall(r":hidden\s*\[([^\]]*)", config)))
            paths = (*listed, *(f"logseq/{name}" for name in _LOGSEQ_COPIES))
            rules = rules._replace(starts=(*rules.starts, *(_folded(folder + path) for path in paths)))
        return rules

    def judge(self, rules: Rules, folder: str, names: Sequence[str]) -> tuple[dict[str, str], set[str]]:
        """Who ignores which of a folder's names; and those that git spares, as it tracks them or a file within."""
        by_git = set(names) if rules.is_in_ignored else patterns.matched(rules.git, folder, names)
        tracked = {name for name in by_git if self._is_tracked(rules.repo, folder + name)}
        found = dict.fromkeys(by_git - tracked, GIT)
        here = _folded(folder)
        if starts := tuple(start for start in rules.starts if start.startswith(here)):
            found |= {name: EDITOR for name in names if _folded(folder + name).startswith(starts)}
        for expression in rules.expressions:
            found |= {name: EDITOR for name in names if not name.endswith("/") and _finds(expression, folder + name)}
        return found | dict.fromkeys(patterns.matched(self._exclude, folder, names), EXCLUDE), tracked

    def excludes(self, path: str) -> bool:
        return bool(self._exclude) and patterns.cover(self._exclude, self.root, self.root + path)

    def _bytes(self, path: str, most: int = limits.FILE_BYTES) -> bytes:
        if path not in self._contents:
            self.consulted[path] = files.signature_at(path)
            if files.is_in_cloud(path):
                raise OSError(errno.EIO, files.IN_CLOUD, path)
            # An agent's sandbox may hide the user's own settings, and git then does without them too.
            is_file = os.path.isfile(path) and (path.startswith(self.root) or os.access(path, os.R_OK))
            self._contents[path] = (files.read(path, most) or b"") if is_file else b""
        return self._contents[path]

    def _text(self, path: str) -> str:
        return encoding.decode(self._bytes(path))[0]

    def _git_setting(self, repo: Repository, name: str) -> str:
        configs = (_in_git_folder("config"), os.path.expanduser("~/.gitconfig"), os.path.join(repo.common, "config"))
        text = "\n".join(map(self._text, configs))
        values = re.findall(rf'(?mi)^\s*{name}\s*=\s*"?([^"#;\r\n]*)', text) if name in text.lower() else []
        return str(values[-1].strip()) if values else ""

    def _users_excludes(self, repo: Repository) -> str:
        chosen = os.path.expanduser(self._git_setting(repo, "excludesfile"))
        return os.path.join(repo.root, chosen) if chosen else _in_git_folder("ignore")

    def _with_git(self, rules: Rules, folder: str, path: str) -> Rules:
        any_case = rules.repo is not None and self._git_setting(rules.repo, "ignorecase") == "true"
        added = patterns.read(self._text(path), folder, any_case=any_case)
        if folder == self.root:
            # `*` keeps a folder out of git, and says nothing of its notes. In a repository's root it can open a list
            # of what does belong.
            is_list = any(each.is_negated and not each.name.startswith(".") for each in added)
            if not (is_list and rules.repo and whole(rules.repo.root) == folder):
                added = [each for each in added if not patterns.matched([each], folder, [_ANY_NOTE])]
        return rules._replace(git=(*rules.git, *added))

    def _is_tracked(self, repo: Repository | None, path: str) -> bool:
        """In git's index a path stands between the last byte of its length and a zero."""
        if repo is None:
            return False
        index, name = self._bytes(os.path.join(repo.own, "index"), -1), os.fsencode(path[len(whole(repo.root)) :])
        return name in index if path.endswith("/") else bytes([len(name) % 256, *name, 0]) in index

    def _with_obsidian(self, rules: Rules, folder: str) -> Rules:
        """Each of its excluded files is the start of a path, or an expression between slashes, in any case."""
        path = f"{folder}.obsidian/app.json"
        try:
            filters = [str(each).strip() for each in files.from_json(self._bytes(path)).get("userIgnoreFilters") or ()]
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise OSError(errno.EINVAL, "it is not valid JSON", path) from error
        starts, expressions = list(rules.starts), list(rules.expressions)
        for each in filter(None, filters):
            if len(each) > 2 and each[0] == each[-1] == "/":
                try:
                    expressions.append((folder, re.compile(re.sub(r"\(\?<\w+>", "(", each[1:-1]), re.IGNORECASE)))
                except (re.error, OverflowError, RecursionError):
                    self.faults.append(f"Obsidian's filter {each} is not understood; add its notes to `exclude`")
            else:
                starts.append(_folded(folder + each))
        return rules._replace(starts=tuple(starts), expressions=tuple(expressions))


def _exclusions(glob: str, bases: Sequence[str]) -> list[Pattern]:
    """A whole path names a part of one folder alone."""
    sign, glob = "!" * glob.startswith("!"), glob.removeprefix("!").replace(os.sep, "/")
    found = [patterns.Pattern(sign + glob, base, any_case=True) for base in bases]
    if "\0" not in glob and os.path.isabs(path := os.path.expanduser(glob)):
        found.append(patterns.Pattern(f"{sign}/{os.path.realpath(path).replace(os.sep, '/')}", "", any_case=True))
    return found


def _in_git_folder(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)


def _composed(text: str) -> str:
    """macOS may store an accent apart from its letter."""
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return _composed(text).lower()


def _finds(expression: tuple[str, re.Pattern[str]], path: str) -> bool:
    return expression[1].search(_composed(path[len(expression[0]) :])) is not None
