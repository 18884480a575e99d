"""Ingesting a file, a folder or a URL: store its sections, list its candidates, and write what is picked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cached_property
from urllib.parse import urlsplit

from memskill.curate import candidates, documents
from memskill.curate.sections import SectionStore, cut
from memskill.entry import Value
from memskill.errors import ConflictError, NotFoundError, SourceError, UsageError
from memskill.reports.upkeep import REMOVED, SKIPPED, STORED, UNCHANGED, IngestReport, SourceOutcome
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.storage import files, places
from memskill.text import secrets
from memskill.write import screen
from memskill.write.access import Access

_MOST_BYTES = 50_000_000


class _Origin(Value):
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


def _origin(named: str, folder: str, project: str) -> _Origin:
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
        return _Origin(where=named, source=f"url:{secrets.mask(bare.geturl())}")
    path = places.real(os.path.join(folder, os.path.expanduser(screen.text(named, "The path"))))
    return _Origin(where=path, source=_file_source(path, project))


class Ingest:
    """One run, on what the user named."""

    def __init__(self, access: Access, shelf: Shelf, named: str, *, dry_run: bool) -> None:
        self._access, self._shelf, self._project = access, shelf, shelf.place.project
        self._writer = access.writer(shelf.place)
        self._store = SectionStore(shelf.place, dry_run=dry_run)
        self._origin = _origin(named, access.folder or ".", self._project)
        self._report = IngestReport(source=self._origin.source, dry_run=dry_run)

    def _stored(self) -> list[str]:
        return sorted(filter(self._origin.holds, self._store.blobs))

    def run(
        self, entries: object, pick: str | None, ask: Callable[[IngestReport], str] | None, quote: str
    ) -> IngestReport:
        store, source = self._store, self._origin.source
        own = None if entries is None else candidates.supplied(entries, source)
        # Numbers are of the list as it was shown, so the documents are not read again.
        shown = store.listed.get(source) if pick is not None and own is None else None
        report = self._report if shown else self._report._replace(sources=tuple(self._read()))
        listed, settled, more = candidates.page(self._writer, store, self._stored())
        if own is None:
            report = report._replace(candidates=tuple(listed), more=more)
            store.listed[source] = [each.entry.id for each in listed]
            if shown and shown != store.listed[source]:
                raise ConflictError("Nothing was saved: the list has changed since it was shown. List it again first.")
            store.save()
        else:
            listed = candidates.placed(self._writer, own)
            report = report._replace(candidates=tuple(listed), known=len(own) - len(listed))
            if os.path.isdir(self._origin.where):
                settled = set()
        if pick is None and own is not None:
            pick = "all"
        elif pick is None and ask and listed:
            pick = ask(report)
        if pick is None:
            return report
        chosen, report = report.picked(pick), report._replace(is_answered=True)
        if report.dry_run:
            return report._replace(written=tuple((each.entry, each.action) for each in chosen))
        report = candidates.write(self._writer, chosen, report, screen.line(quote, "The quote"))
        # What was listed and not picked is not offered again.
        store.answered |= settled
        store.listed.pop(source, None)
        store.save()
        return report

    def remove(self) -> IngestReport:
        """Drop the sections. The entries that were picked stay."""
        source, stored = self._origin.source, self._stored()
        if not stored:
            raise NotFoundError(f"{source} was not ingested. See what was: memskill list --type section")
        removed = tuple(map(self._drop, stored))
        self._store.listed.pop(source, None)
        self._store.save()
        if not self._report.dry_run:
            self._access.tell_user(f"Removed the sections of {source}.")
        return self._report._replace(sources=removed)

    def _drop(self, source: str) -> SourceOutcome:
        self._store.drop(source)
        return SourceOutcome(source=source, outcome=REMOVED)

    def _read(self) -> list[SourceOutcome]:
        origin, access = self._origin, self._access
        try:
            if origin.is_url:
                from memskill.curate import download

                guarded = access.by != "user" and not access.settings.get("ingest.allow_private")
                page = download.get(origin.where, guarded=guarded)
                return [self._keep(origin.source, page.data, page.media_type, page.charset)]
            if os.path.isdir(origin.where):
                return self._read_folder()
            if not os.path.exists(origin.where):
                raise NotFoundError(f"There is no file or folder {origin.where}. A URL starts with https://.")
            return [self._read_file(origin.source, origin.where)]
        except SourceError as error:
            advice = "Check the address, or save the page and ingest that" if origin.is_url else "Name another file"
            name = origin.source.partition(":")[2]
            raise SourceError(f"Nothing was ingested from {name}: {error}. {advice}.") from error
        finally:
            self._store.save()

    def _read_folder(self) -> list[SourceOutcome]:
        found, listed = [], documents.in_folder(self._origin.where)
        for done, (path, reason) in enumerate(listed, 1):
            source = _file_source(path, self._project)
            skipped = SourceOutcome(source=source, outcome=SKIPPED, reason=reason)
            try:
                found.append(skipped if reason else self._read_file(source, path))
            except SourceError as error:
                found.append(skipped._replace(reason=str(error)))
            if self._access.progress:
                self._access.progress("Reading", done, len(listed))
        seen = {each.source for each in found}
        for source in self._stored():
            # One that is only left out here, as an ignored file is, may have been ingested by name.
            path = os.path.join(self._project, os.path.expanduser(source.removeprefix("file:")))
            if source not in seen and not os.path.lexists(path):
                found.append(self._drop(source))
        return found

    @cached_property
    def _memory_files(self) -> set[str]:
        return {os.path.join(self._shelf.place.root, *path.split("/")) for path in self._shelf.read(Index.blobs)}

    def _read_file(self, source: str, path: str) -> SourceOutcome:
        if path in self._memory_files:
            raise SourceError("it is memory already")
        if not os.path.isfile(path):
            raise SourceError("it is no plain file")
        try:
            if os.path.getsize(path) > _MOST_BYTES:
                raise SourceError(f"it is over {_MOST_BYTES // 10**6} MB")
            data = files.read(path) or b""
        except OSError as error:
            raise SourceError(f"it cannot be read: {error.strerror}") from error
        return self._keep(source, data)

    def _keep(self, source: str, data: bytes, media_type: str = "", charset: str = "") -> SourceOutcome:
        store, blob = self._store, files.blob_id(data)
        if store.has(source, blob):
            return SourceOutcome(source=source, outcome=UNCHANGED)
        before = [(each.id, each.text) for each in store.sections(source)]
        sections = cut(source, *documents.read(data, source, media_type, charset), store.purged)
        store.put(source, blob, sections)
        # A page's frame changes more often than what it says.
        if before == [(each.id, each.text) for each in sections]:
            return SourceOutcome(source=source, outcome=UNCHANGED)
        return SourceOutcome(source=source, outcome=STORED, sections=len(sections))
