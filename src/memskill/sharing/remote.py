"""A git remote, the private copy of one of its branches, and what may cross between that and a vault.

Nothing of a remote is ever checked out, so none of its links, attributes or hooks has any effect.
"""

from __future__ import annotations

import json
import os
import re
from functools import lru_cache
from typing import Any

from memskill import kinds, limits
from memskill.entry import Value
from memskill.errors import HistoryError, ReadOnlyError, RemoteError, UsageError
from memskill.results import Change
from memskill.storage import files, git, places
from memskill.storage.files import Layout
from memskill.storage.history import FILE_MODES, SYNC, Commit, CommitStore
from memskill.storage.places import Place
from memskill.text import secrets
from memskill.write import masks, screen

# The change that ends a history from which the purged entries are gone.
REWRITE = "rewrite"

_FETCHED = "refs/fetched"
_BRANCHES = "refs/heads/memskill/"
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}(?:/[a-z0-9][a-z0-9_-]{0,99})?")
# Agents obey these files without any recall, so nothing would screen them.
_INSTRUCTIONS = (
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "SKILL.md",
    "MEMORY-SCHEMA.md",
)
_UNSAFE = re.compile("[\\\\\x00-\x1f\x7f\ud800-\udfff]")
_UNSAFE_ON_WINDOWS = re.compile(r'(?i)[:*?"<>|]|[. ](?:/|$)|~\d|(?:^|/)(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$)')
_LONGEST_NAME = 255


def address(given: str) -> str:
    """A remote as it is remembered: a folder by its full path."""
    if not given.strip() or given.startswith("-") or re.match(r"ext::|fd::", given) or not given.isprintable():
        raise UsageError("A remote is the URL or the folder of a git repository.")
    return given if re.match(r"[^/\\]{2,}:", given) and not os.path.exists(given) else places.real(given)


def shown(text: str) -> str:
    """Without the password or token of any URL."""
    return re.sub(r"(?i)\b(https?://)[^/\s]*@", r"\1", re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", text))


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a vault on a remote. Use small letters, digits, - and at most one /.")
    return name


@lru_cache(maxsize=100_000)
def travels(path: str) -> bool:
    """Markdown and the two index files, under plain names. Not the config, and never a conversation log."""
    *folders, name = parts = path.split("/")
    if _UNSAFE.search(path) or (os.name == "nt" and _UNSAFE_ON_WINDOWS.search(path)):
        return False
    if any(part[:1] in ("", ".") or len(part.encode()) > _LONGEST_NAME for part in parts):
        return False
    if any(folder in files.NEVER_ENTERED or folder.lower().endswith((".md", "_index.json")) for folder in folders):
        return False
    if name in _INSTRUCTIONS or path.lower() in map(str.lower, _INSTRUCTIONS):
        return False
    return kinds.kind_of(path) not in (kinds.OTHER, kinds.TURNS) and not secrets.find(path)


def news(commits: list[Commit], known: list[Commit]) -> list[Change]:
    """The changes that the other side lacks, less those that only join or start a history."""
    have = {commit.change.id for commit in known}
    changes = (commit.change for commit in commits)
    return [change for change in changes if change.id not in have and change.op not in ("", SYNC, REWRITE)]


def layout_choices(of: Layout) -> dict[str, Any]:
    """What a vault and its remote tell each other of their configs."""
    choices: dict[str, Any] = {"notes": of.notes, "log": of.log}
    if of.adopt:
        choices["adopt"] = True
    return choices


class RemoteBranch(Value):
    """One vault on a remote, as it was fetched."""

    commits: list[Commit]  # newest first
    foreign: dict[str, tuple[str, str]]  # the mode and object of all that a vault does not take, which stays as it is
    config: bytes

    @property
    def tip(self) -> str:
        return self.commits[0].name if self.commits else ""

    def layout(self, own: Layout) -> Layout:
        """All that is read of a remote's config: its format, and its choices among the names that we know."""
        try:
            config: dict[str, Any] = dict(json.loads(self.config)["memskill"])
        except (ValueError, TypeError, KeyError, RecursionError):
            return own
        if config.get("format", files.FORMAT) not in range(files.FORMAT + 1):
            raise ReadOnlyError("Nothing was changed: a newer memskill wrote what the remote has. Upgrade memskill.")
        return own._replace(
            adopt=config.get("adopt") is True,
            notes=config["notes"] if config.get("notes") in files.NOTES else own.notes,
            log=config["log"] if config.get("log") in files.LOGS else own.log,
        )


class GitRemote:
    """Whoever uses it holds the lock for syncs."""

    def __init__(self, place: Place, url: str, *, may_ask: bool) -> None:
        """With `may_ask`, git may ask for a password at the terminal."""
        self.url = address(url)
        self.mirror = CommitStore(place.state(places.MIRROR))
        self._may_ask = may_ask

    def prepare_mirror(self) -> None:
        if not os.path.isfile(os.path.join(self.mirror.path, "HEAD")):
            files.private_folder(os.path.dirname(self.mirror.path))
            self.mirror.make_empty()
        self.mirror.unlock()

    def discard_mirror(self) -> None:
        files.remove_git_files(self.mirror.path)

    def _git(self, *arguments: str) -> bytes:
        self.prepare_mirror()
        try:
            return git.online(self.mirror.path, *arguments, may_ask=self._may_ask)
        except HistoryError as error:
            raise RemoteError(
                f"Cannot sync with {shown(self.url)}: {shown(str(error)).rstrip('.')}. Nothing is lost. "
                "Check the address, your access and the network, then run `memskill sync` again."
            ) from None

    def tips(self) -> dict[str, str]:
        """The latest commit of each vault that the remote has, by the vault's name."""
        listing = self._git("ls-remote", "--heads", "--", self.url).decode(errors="replace")
        rows = (row.partition("\t") for row in listing.splitlines())
        named = {ref.removeprefix(_BRANCHES): tip for tip, _, ref in rows if ref.startswith(_BRANCHES)}
        return {name: tip for name, tip in named.items() if _NAME.fullmatch(name)}

    def fetch(self, name: str) -> RemoteBranch:
        """The mirror can be made again, so one that fails is dropped."""
        options = ("--quiet", "--no-tags", "--no-recurse-submodules")
        try:
            self._git("fetch", *options, "--", self.url, f"+{_BRANCHES}{name}:{_FETCHED}")
            commits, listing = self.mirror.log(_FETCHED), self.mirror.listing(_FETCHED)
            mode, blob = listing.get(files.CONFIG, ("", ""))
            config = self.mirror.blobs([blob])[blob] if mode in FILE_MODES else b""
        except RemoteError:
            self.discard_mirror()
            raise
        except HistoryError:
            self.discard_mirror()
            raise RemoteError("What was fetched is damaged. Sync again.") from None
        foreign = {path: row for path, row in listing.items() if row[0] not in FILE_MODES or not travels(path)}
        return RemoteBranch(commits=commits, foreign=foreign, config=config)

    def push(self, name: str, commit: str, fetched: str) -> None:
        """It fails unless the branch is still at the commit that was `fetched`."""
        lease = f"--force-with-lease={_BRANCHES}{name}:{fetched}"
        options = ("--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", lease)
        self._git("push", *options, "--", self.url, f"{commit}:{_BRANCHES}{name}")


class SecretScreen:
    """Masks secrets in the versions of files that arrive or leave."""

    def __init__(self) -> None:
        self.masked: set[str] = set()
        self._clean: dict[str, set[bytes]] = {}  # the pieces of each file's last version that had no secret

    def file(self, path: str, data: bytes) -> bytes:
        # Each version of a file is mostly the one before, so only the pieces that are new are searched.
        pieces = set(_pieces(path, data))
        new = b"\n## ".join(pieces - self._clean[path]) if path in self._clean else data
        if masks.masked(path, new) == new or (kept := masks.masked(path, data)) == data:
            self._clean[path] = pieces
            return data
        self.masked.add(path)
        return kept

    def change(self, change: Change) -> Change:
        texts = {name: getattr(change, name)[: 2 * limits.LINE] for name in ("message", "author", "caller")}
        return change._replace(**{name: secrets.mask(" ".join(screen.text(t).split())) for name, t in texts.items()})


def _pieces(path: str, data: bytes) -> list[bytes]:
    """A file's entries or rows. Only a private key or a command's continued line could reach from one into the next."""
    edge = b"\n    {" if path.endswith(".json") else b"\n## "
    is_whole = any(mark in data for mark in (b"\0", b"PRIVATE KEY", b"\\" + edge, b"\\\r" + edge))
    return [data] if is_whole else data.split(edge)
