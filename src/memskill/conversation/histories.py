"""What there is for `import` to take: the conversations and notes that other programs keep, and what is left out."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence

from memskill import clock, ids, kinds, limits, messages
from memskill.adapters.transcripts import claude, codex, reading
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead
from memskill.adapters.transcripts.sources import SOURCES
from memskill.entry import JOURNAL_TYPES, NOTE_TYPES, Entry, Value
from memskill.errors import NotFoundError
from memskill.formats.memory_file import MemoryFile
from memskill.results import Notice
from memskill.search.offering import AUTO_MEMORY
from memskill.storage import files, git, places, repository
from memskill.storage.scan import Scan
from memskill.text import dates

_CODEX_MEMORY = "codex-memory:"
_IN_A_NAMED_FOLDER = ("**/*.json*", "**/*.md", "**/*.txt", "**/*.*db", ".specstory/history/*.md")


class Transcript(Value):
    source: str
    path: str
    head: TranscriptHead

    @property
    def is_in_database(self) -> bool:
        """Which has the conversations of all projects, and changes all the time."""
        return self.path.endswith((".db", ".vscdb"))


class PastWork:
    def __init__(self, project: str) -> None:
        self.transcripts: list[Transcript] = []
        self.notes: list[Entry] = []  # of Claude Code's auto-memory, and of Codex's memories
        self.left_out: list[Notice] = []
        repo = repository.around(project)
        # The project's folder, and the other worktrees of its repository.
        self._checkouts = list(dict.fromkeys([project, *(repo.worktrees if repo and repo.root == project else ())]))

    @property
    def is_of_project(self) -> bool:
        """Whether all of it is known to be this user's and this project's, which notes never say of themselves."""
        return not self.notes and all(self._is_ours(each.head) and not each.head.doubt for each in self.transcripts)

    def add_kept(self, names: Sequence[str]) -> None:
        """What these programs, or all, have kept of this project where they usually do."""
        names = names or list(SOURCES)
        found = [
            each for name in names for path in SOURCES[name].kept(self._checkouts) for each in self._in(path, name)
        ]
        for each in _without_copies([each for each in found if self._is_ours(each.head)]):
            if each.head.doubt:
                self._leave_out(each.path, f"{each.head.doubt}. To take it, give its path")
            else:
                self.transcripts.append(each)
        if "claude" in names:
            for folder in dict.fromkeys(self._auto_memory(found)):
                self._add_auto_memory(folder)
        for path in codex.memory_files() if "codex" in names else ():
            self._add_codex_memory(path, only_ours=True)

    def add_named(self, given: str) -> None:
        """What the user points at is taken, whichever project it is of. Of a database, this project's, if any."""
        path, had = places.real(given), len(self.left_out)
        inside = [each for pattern in _IN_A_NAMED_FOLDER for each in reading.below(path, pattern)]
        found = [each for file in filter(os.path.isfile, inside or [path]) for each in self._in(file, *SOURCES)]
        others = sum(each.is_in_database and not self._is_ours(each.head) for each in found)
        if 0 < others < sum(each.is_in_database for each in found):
            self._leave_out(f"Part of {given}", f"{messages.count(others, 'conversation')} of other projects")
            found = [each for each in found if not each.is_in_database or self._is_ours(each.head)]
        self.transcripts += _without_copies(found)
        index = os.path.join(path, "MEMORY.md") if os.path.isdir(path) else path
        if index.endswith("MEMORY.md") and os.path.isfile(index) and self._add_codex_memory(index, only_ours=False):
            return
        folders = [each for each in (path, os.path.join(path, "memory")) if _is_auto_memory(each)]
        for folder in folders:
            self._add_auto_memory(folder)
        if not found and not folders:
            unreadable = "is no transcript or auto-memory folder that memskill can read"
            what = unreadable if os.path.exists(path) else "is not there"
            advice = self.left_out[had].message if self.left_out[had:] else "For documents, use `memskill ingest`."
            raise NotFoundError(f"Nothing was imported: {given} {what}. {advice}")

    def _leave_out(self, what: str, why: str) -> None:
        self.left_out.append(left_out(what, why))

    def _in(self, path: str, *names: str) -> list[Transcript]:
        """The conversations in a file, as the first of these sources that knows it reads them."""
        file = TranscriptFile(path)
        try:
            found: list[Transcript] = next(filter(None, (_transcripts(file, name) for name in names)), [])
        except (OSError, UnicodeError) as error:
            self._leave_out(path, reason(error))
            return []
        if file.damaged and not found:
            self._leave_out(path, "it is damaged, and does not say whose it is")
        elif file.damaged and found[0].is_in_database:
            self._leave_out(f"Part of {path}", "its list of conversations is damaged")
        return found

    def _is_ours(self, head: TranscriptHead) -> bool:
        """By what a transcript says of itself. The names of the clients' folders are the same for `a-b` and `a/b`."""
        if head.project_hash:
            return head.project_hash in (hashlib.sha256(os.fsencode(each)).hexdigest() for each in self._checkouts)
        return self._is_inside(head.cwd)

    def _is_inside(self, folder: str) -> bool:
        """Whether work there is work on this project, and not on another that lies within it."""
        folder = places.real(folder) if os.path.isabs(folder) and "\0" not in folder else ""
        above = repository.upward(folder)
        between = list(itertools.takewhile(lambda each: each not in self._checkouts, above))
        return between != above and not any(map(_is_project, between))

    def _auto_memory(self, found: Sequence[Transcript]) -> Iterator[str]:
        for checkout in self._checkouts:
            usual = claude.folder_for(checkout)
            if all(self._is_ours(each.head) for each in found if os.path.dirname(each.path) == usual):
                yield os.path.join(usual, "memory")
            folder, settings = claude.moved_memory(checkout) or ("", "")
            if not os.path.isdir(folder):
                continue
            # A file that came with a clone must not choose what is read from this machine.
            is_cloned = settings.startswith(os.path.join(checkout, "")) and git.read(checkout, "ls-files", settings)
            if is_cloned and not self._is_inside(folder):
                why = f"{settings} names it for auto-memory, but that file is in git. To take it, give its path"
                self._leave_out(folder, why)
            elif _is_auto_memory(folder):
                yield folder
            elif reading.below(folder, "*.md"):
                self._leave_out(folder, f"{settings} names it for auto-memory, but it has no MEMORY.md")

    def _add_auto_memory(self, folder: str) -> None:
        scan = Scan(files.Layout(root=folder, adopt=True, log=""))
        for problem in scan.problems:
            self._leave_out(os.path.join(folder, problem.path), problem.message)
        for path, found in scan.files.items():
            try:
                if kinds.kind_of(path) in (kinds.NOTE, kinds.MEMORY_INDEX):
                    file = MemoryFile(path, files.read(os.path.join(folder, path)))
                    notes = [*file.entries, *filter(None, [file.whole()])]
                    self.notes += [_imported(note, AUTO_MEMORY, path, found.st_mtime) for note in notes]
            except OSError as error:
                self._leave_out(os.path.join(folder, path), reason(error))

    def _add_codex_memory(self, path: str, *, only_ours: bool) -> bool:
        """Return whether the file is Codex's."""
        try:
            groups, written = list(codex.task_groups(TranscriptFile(path).text())), os.path.getmtime(path)
        except OSError as error:
            self._leave_out(path, reason(error))
            return False
        for group in groups:
            if not only_ours or any(map(self._is_inside, group.folders)):
                notes = (Entry(id="", type=kind, text=text, updated=group.time) for kind, text in group.bullets)
                self.notes += [_imported(note, _CODEX_MEMORY, group.title, written) for note in notes]
        if only_ours and (unplaced := sum(not group.folders for group in groups)):
            why = f"no folder is named for {messages.count(unplaced, 'task group')}. To take all, give its path"
            self._leave_out(f"Part of {path}", why)
        elif only_ours and not groups:
            self._leave_out(path, "it has no task groups")
        return bool(groups)


def left_out(what: str, why: str) -> Notice:
    return Notice(code="bad-file", message=f"{what} was left out: {why}.")


def reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _transcripts(file: TranscriptFile, source: str) -> list[Transcript]:
    return [Transcript(source=source, path=file.path, head=head) for head in SOURCES[source].heads(file)]


def _without_copies(found: Iterable[Transcript]) -> list[Transcript]:
    kept: list[Transcript] = []
    seen = set()
    for each in sorted(found, key=lambda each: each.head.is_copy):
        if not (each.head.is_copy and (each.head.client, each.head.session) in seen):
            kept.append(each)
        seen.add((each.head.client, each.head.session))
    return kept


def _is_project(folder: str) -> bool:
    is_repository = os.path.exists(os.path.join(folder, ".git")) and not repository.is_submodule(folder)
    return is_repository or places.of_project(folder) is not None


def _is_auto_memory(folder: str) -> bool:
    return bool(reading.below(folder, "*.md")) and (os.path.basename(folder) == "memory" or files.has_notes(folder))


def _imported(note: Entry, source: str, name: str, written: float) -> Entry:
    time = clock.parse(note.updated or note.date) or clock.at(written)
    return Entry(
        id=ids.derived_id(name, note.text),
        title=note.title,
        text=dates.absolute(note.text or note.summary, time)[: limits.TEXT],
        summary=" ".join(note.summary.split())[: limits.LINE],
        type=note.type if note.type in (*NOTE_TYPES, *JOURNAL_TYPES) else "note",
        tags=note.tags,
        date=time[:10],
        created=time,
        source=source + name,
    )
