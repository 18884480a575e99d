"""One branch of a git remote, and the private copy of it from which changes are taken and to which they are added.

Nothing of a remote is ever checked out, so none of its links, attributes or hooks has any effect.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from memskill.errors import HistoryError, RemoteError, UsageError
from memskill.storage import commits, files, git, history, places
from memskill.storage.commits import Commit
from memskill.storage.places import Place

OUTGOING = "refs/outgoing"
_FETCHED = "refs/fetched"
_BRANCHES = "refs/heads/memskill/"
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}(?:/[a-z0-9][a-z0-9_-]{0,99})?")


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


class Remote:
    def __init__(self, place: Place, url: str, *, may_ask: bool) -> None:
        """With `may_ask`, git may ask for a password at the terminal."""
        self.url = address(url)
        self.mirror = place.state(places.MIRROR)
        self._may_ask = may_ask

    def ready(self) -> str:
        """The copy's git directory. The caller holds the lock for syncs."""
        if not os.path.isfile(os.path.join(self.mirror, "HEAD")):
            files.private_folder(os.path.dirname(self.mirror))
            history.make_empty(self.mirror)
        history.unlock(self.mirror)
        return self.mirror

    def _git(self, *arguments: str) -> bytes:
        git_dir = self.ready()
        try:
            return git.online(git_dir, *arguments, may_ask=self._may_ask)
        except HistoryError as error:
            raise RemoteError(
                f"Cannot sync with {shown(self.url)}: {shown(str(error)).rstrip('.')}. Nothing is lost. "
                "Check the address, your access and the network, then run `memskill sync` again."
            ) from None

    def tips(self) -> dict[str, str]:
        """The latest commit of each vault that the remote has, by the vault's name."""
        rows = (
            row.partition("\t")
            for row in self._git("ls-remote", "--heads", "--", self.url).decode(errors="replace").splitlines()
        )
        named = {ref.removeprefix(_BRANCHES): tip for tip, _, ref in rows if ref.startswith(_BRANCHES)}
        return {name: tip for name, tip in named.items() if _NAME.fullmatch(name)}

    def fetch(self, name: str) -> list[Commit]:
        """Newest first. The copy can be made again, so one that fails is dropped."""
        options = ("--quiet", "--no-tags", "--no-recurse-submodules")
        try:
            self._git("fetch", *options, "--", self.url, f"+{_BRANCHES}{name}:{_FETCHED}")
            return commits.read(self.mirror, _FETCHED)
        except (RemoteError, HistoryError) as error:
            self.discard()
            raise RemoteError(
                str(error) if isinstance(error, RemoteError) else "What was fetched is damaged. Sync again."
            ) from None

    def push(self, name: str, commit: str, known: Sequence[Commit]) -> None:
        """It fails unless the branch is still as it was fetched."""
        lease = f"--force-with-lease={_BRANCHES}{name}:{known[0].name if known else ''}"
        options = ("--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", lease)
        self._git("push", *options, "--", self.url, f"{commit}:{_BRANCHES}{name}")

    def discard(self) -> None:
        files.remove_git_files(self.mirror)
