"""From what the user named to stored sections. Only what changed is read again."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from memskill.curate.ingest import reading, store
from memskill.entry import Value
from memskill.errors import NotFoundError, SourceError, UsageError
from memskill.storage import files, places
from memskill.text import secrets
from memskill.write import screen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.search.indexer import Progress

STORED, UNCHANGED, SKIPPED, REMOVED = "stored", "unchanged", "skipped", "removed"
_MOST_BYTES = 50_000_000


class Source(Value):
    source: str
    outcome: str
    sections: int = 0  # how many were stored
    reason: str = ""


class Target(Value):
    """What the user named: a URL or a full path, and the source that stands for it."""

    where: str
    source: str

    @property
    def is_url(self) -> bool:
        return self.source.startswith("url:")

    def holds(self, source: str) -> bool:
        if self.source == "file:.":
            return source.startswith("file:") and not re.match(r"file:(?:[/~]|\w:)", source)
        return source == self.source or (not self.is_url and source.startswith(f"{self.source.rstrip('/')}/"))


def _file_source(path: str, project: str) -> str:
    """It may reach a shared vault, so it names no home folder."""
    home = places.real("~")
    is_inside = (path + os.sep).startswith(project + os.sep)
    name = os.path.relpath(path, project) if is_inside else re.sub(f"^{re.escape(home)}(?=[/\\\\]|$)", "~", path)
    return "file:" + secrets.mask(" ".join(name.encode(errors="replace").decode().split()).replace(os.sep, "/"))


def target(named: str, folder: str, project: str) -> Target:
    named = re.sub(r"^url:(?=http)|^file:(?://)?", "", named.strip())
    if not named:
        raise UsageError("Name a file, a folder or a URL.")
    if re.match(r"[A-Za-z][\w+.-]+://", named):
        try:
            parts = urlsplit(screen.line(named, "The URL"))
        except ValueError:
            parts = None
        if parts is None or parts.scheme not in ("http", "https") or not parts.hostname:
            raise UsageError("A URL to ingest starts with http:// or https://, and names a host.")
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")
        return Target(where=named, source=f"url:{secrets.mask(bare.geturl())}")
    path = places.real(os.path.join(folder, os.path.expanduser(screen.text(named, "The path"))))
    return Target(where=path, source=_file_source(path, project))


def _keep(held: store.Store, source: str, data: bytes, media_type: str = "", charset: str = "") -> Source:
    blob = files.blob_id(data)
    if held.has(source, blob):
        return Source(source=source, outcome=UNCHANGED)
    sections = store.cut(source, *reading.read(data, source, media_type, charset), held.purged)
    # A page's frame changes more often than what it says.
    is_same = [(each.id, each.text) for each in held.sections(source)] == [(each.id, each.text) for each in sections]
    held.put(source, blob, sections)
    return Source(source=source, outcome=UNCHANGED if is_same else STORED, sections=0 if is_same else len(sections))


def _file(held: store.Store, source: str, path: str, memory: Collection[str]) -> Source:
    if path in memory:
        raise SourceError("it is memory already")
    if not os.path.isfile(path):
        raise SourceError("it is no plain file")
    try:
        if os.path.getsize(path) > _MOST_BYTES:
            raise SourceError(f"it is over {_MOST_BYTES // 10**6} MB")
        data = files.read(path) or b""
    except OSError as error:
        raise SourceError(f"it cannot be read: {error.strerror}") from error
    return _keep(held, source, data)


def _folder(
    held: store.Store, named: Target, project: str, memory: Collection[str], progress: Progress | None
) -> list[Source]:
    from memskill.curate.ingest import folders

    found, listed = [], folders.listing(named.where)
    for done, (path, reason) in enumerate(listed, 1):
        source = _file_source(path, project)
        try:
            found.append(
                Source(source=source, outcome=SKIPPED, reason=reason) if reason else _file(held, source, path, memory)
            )
        except SourceError as error:
            found.append(Source(source=source, outcome=SKIPPED, reason=str(error)))
        if progress:
            progress("Reading", done, len(listed))
    seen = {each.source for each in found}
    for source in [each for each in held.blobs if named.holds(each) and each not in seen]:
        # One that is only left out here, as an ignored file is, may have been ingested by name.
        if not os.path.lexists(os.path.join(project, os.path.expanduser(source.removeprefix("file:")))):
            held.drop(source)
            found.append(Source(source=source, outcome=REMOVED))
    return found


def gather(
    held: store.Store, named: Target, project: str, memory: Collection[str], *, guarded: bool, progress: Progress | None
) -> list[Source]:
    """`memory` has the full paths of the vault's own files."""
    try:
        if named.is_url:
            from memskill.curate.ingest import download

            page = download.get(named.where, guarded=guarded)
            return [_keep(held, named.source, page.data, page.media_type, page.charset)]
        if os.path.isdir(named.where):
            return _folder(held, named, project, memory, progress)
        if not os.path.exists(named.where):
            raise NotFoundError(f"There is no file or folder {named.where}. A URL starts with https://.")
        return [_file(held, named.source, named.where, memory)]
    except SourceError as error:
        advice = "Check the address, or save the page and ingest that" if named.is_url else "Name another file"
        raise SourceError(f"Nothing was ingested from {named.source.partition(':')[2]}: {error}. {advice}.") from error
