"""What is left of an entry in other places, and each kind of file or text without it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterable, Mapping

from memskill import kinds
from memskill.entry import Entry, lead
from memskill.formats import journal, links, listings
from memskill.formats.document import Document
from memskill.formats.listings import STARTERS, Catalog
from memskill.formats.memory_file import Block, MemoryFile
from memskill.kinds import PURGED_MARK
from memskill.merge import lines as beside
from memskill.merge import trees
from memskill.results import Change
from memskill.storage import files
from memskill.text import claims, prose, secrets
from memskill.text.terms import words
from memskill.write import declined

_LONGEST_READ = 80


def may_hold(path: str, data: bytes, names: Iterable[str]) -> bool:
    """Without parsing the file: whether it names one of these ids, or has an entry whose id is not written down."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or any(name.encode() in data for name in names):
        return True
    if kinds.kind_of(path) == kinds.NOTE:
        return b"\nmemskill:\n  id: " not in data
    # Bytes beyond ASCII around the marks may be a byte order mark, or a space of another kind.
    heading = rb"(?m)\n[ \t\x80-\xff]*+##[ \t\x80-\xff](?!Current state\r?$).*+(?!\n<!-- memskill id: )"
    return re.search(heading, b"\n" + data) is not None


def is_one_of(file: MemoryFile, block: Block, ids: Collection[str]) -> bool:
    """Or the other side of a conflict with one. The entry is read only if it may be that."""
    if block.id in ids or (not block.has_id and file.written_id(block) in ids):
        return True
    return "conflict_with" in "".join(block.lines) and block.entry.conflict_with in ids


def _words(entries: Iterable[Entry]) -> set[str]:
    texts = ("\n".join([e.title, e.body, e.quote, e.context, e.skill, *e.tags]).casefold() for e in entries)
    return {word for text in texts for word in words(text)}


def _link_keys(entries: Iterable[Entry]) -> set[str]:
    return {key for entry in entries for key in links.keys(entry)}


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for these texts, however they are spaced."""
    return "|".join(r"\s+".join(map(re.escape, t.split())) for t in sorted(set(texts), key=len, reverse=True)) or "(?!)"


class Traces:
    def __init__(self, names: Iterable[str], versions: Iterable[Entry], others: Iterable[Entry]) -> None:
        """`versions` are all that these entries ever said. What the `others` say too is theirs, and stays."""
        self.ids = frozenset(names)
        # Messages, lists and what was pulled have an entry's words with its secrets masked.
        self.versions = list(dict.fromkeys(each for entry in versions for each in (entry, secrets.masked(entry))))
        self.others = [entry for entry in others if entry.id not in self.ids and entry.conflict_with not in self.ids]
        self._kept = {entry.id for entry in self.others}
        rivals = {entry.conflict_with for entry in self.versions} - {""}
        self._rivals = dict.fromkeys(rivals, "") | {entry.id: entry.text for entry in self.others if entry.id in rivals}
        self._texts = {entry.text for entry in self.versions if entry.text}
        self._keys = _link_keys(self.versions) - _link_keys(self.others)
        self._titles = titles = {entry.title for entry in self.versions} - {entry.title for entry in self.others}
        self._paths = {entry.path for entry in self.versions} - {entry.path for entry in self.others}
        self._holders = {entry.path for entry in self.versions}
        self._holders |= {kinds.journal_of(path) for path in self._holders if kinds.kind_of(path) == kinds.JOURNAL}
        starters = {f"{kinds.KNOWLEDGE}/{starter.file}" for starter in STARTERS}
        self._own_files = {path for path in self._paths - starters if kinds.kind_of(path) != kinds.JOURNAL}
        names = {name for path in self._own_files for name in (path, path.rpartition("/")[2])}
        quoted = _any_of(" ".join(title.split())[:most] for title in titles for most in (None, _LONGEST_READ))
        self._named = re.compile(f'(?<=")(?:{quoted})(?=")|(?<![\\w/-])(?:{_any_of(names)})')
        wordings = [text for entry in self.versions for text in (entry.text, entry.quote, entry.summary, entry.context)]
        self.keys = set[str]().union(*(declined.keys([text]) for text in wordings))
        self._sentences = [part for text in filter(None, wordings) for part in prose.sentences(text)]
        phrases = (part.strip("-*#> .…") for part in (*self._sentences, *titles))
        telling = [part for part in phrases if len(claims.key_terms(part)) > 1 or part in self._texts]
        self._phrase = re.compile(f"(?i)(?<![a-z0-9])(?:{_any_of(filter(None, telling))})(?![a-z0-9])")
        self._terms = {term for part in self._sentences for term in claims.key_terms(part)}
        self._last_log = b"", b""
        self._leads: dict[tuple[str, str], bool] = {}  # each version of a file has the links of the one before
        self.words = _words(self.versions)
        self._own_words = self.words - _words(self.others) - {w.casefold() for s in STARTERS for w in s.keywords}

    def line(self, text: str) -> str:
        """A line of a log, which names entries by their titles in quotes and by their files."""
        return self._named.sub(PURGED_MARK, text)

    def change(self, change: Change) -> Change:
        message = self.line(change.message)
        return change._replace(message=self._phrase.sub(PURGED_MARK, message) if change.by == "external" else message)

    def named_after(self) -> set[str]:
        """The files that hold other entries by now, and have a word in their name that only this entry had."""
        paths = {entry.path for entry in self.versions if entry.category} - self._paths
        return {path for path in paths if self._own_words.intersection(path.partition("/")[2][:-3].split("-"))}

    def quotes(self, text: str) -> bool:
        return self._phrase.search(text) is not None

    def prose(self, text: str) -> str:
        """What somebody said or wrote, less each sentence that says what the entry did."""
        for part in prose.sentences(text):
            if len(self._terms.intersection(claims.key_terms(part))) > 1 and (
                claims.key(part) in self.keys or any(claims.close(part, sentence) for sentence in self._sentences)
            ):
                text = text.replace(part.lstrip("-*#> "), PURGED_MARK)
        return self._phrase.sub(PURGED_MARK, text)

    def tree(self, tree: Mapping[str, bytes]) -> dict[str, bytes]:
        return {path: kept for path, data in tree.items() if (kept := self.file(path, data)) is not None}

    def file(self, path: str, data: bytes) -> bytes | None:
        """Any version of any of a vault's files."""
        kind = kinds.kind_of(path)
        if kind == kinds.CATALOG:
            return self._catalog(path, data)
        if path in files.LOGS and path not in self._holders:
            return self._log(path, data)
        if kind == kinds.MEMORY_INDEX:
            return self._list(Document(path, data))
        if kind not in kinds.ENTRY_KINDS:
            return data
        if may_hold(path, data, self.ids) and (parts := trees.untangled({path: data}, "")) != {path: data}:
            # Where git left two sides in one file, the entry may be no block of its own.
            return beside.packed(path, {name: kept for name in parts if (kept := self._entries(name, parts[name]))})
        return self._entries(path, data)

    def _log(self, path: str, data: bytes) -> bytes:
        """History has a version for each change, which is mostly the one before and a line."""
        before, done = self._last_log
        if not (data.startswith(before) and before.endswith(b"\n") and b"\0" not in data[:4]):
            before = done = b""
        document = Document(path, data[len(before) :])
        cleaned = self.line(document.text)
        self._last_log = data, done + (data[len(before) :] if cleaned == document.text else document.encode(cleaned))
        return self._last_log[1]

    def _list(self, document: Document) -> bytes | None:
        folder = document.path.rpartition("/")[0]
        had_lines = bool(document.lines)
        for entry in (entry for entry in self.versions if entry.path.rpartition("/")[0] == folder):
            if entry.path in self._paths:
                listings.follow_note(document, entry, None)
            # A note that gained its id in a merge was first listed under the name that it shared.
            for name in (entry.path, entry.path.replace(f"-{entry.id}.md", ".md")):
                line = listings.note_line(entry._replace(path=name))
                if line in document.lines and line not in map(listings.note_line, self.others):
                    at = document.lines.index(line)
                    document.splice(at, at + 1, [])
        return document.encode() if document.lines or not had_lines else None

    def _catalog(self, path: str, data: bytes) -> bytes:
        """A category takes its name and its keywords from its first entry."""
        catalog = Catalog(path, data)
        gone = [row.file for row in catalog.categories if f"{path.partition('/')[0]}/{row.file}" in self._own_files]
        return catalog.without(gone, self._own_words) or data

    def _is_gone(self, file: MemoryFile, block: Block) -> bool:
        if is_one_of(file, block, self.ids):
            return True
        if block.id in self._rivals and block.entry.text in self._texts:
            # Before it lost a conflict, this version was the other entry.
            return block.entry.text != self._rivals[block.id]
        # Renaming an entry by hand gives it another id, unless its id is written down.
        return not block.has_id and block.id not in self._kept and block.entry.text in self._texts

    def _entries(self, path: str, data: bytes) -> bytes | None:
        may_link = any(map(self._is_to_it, links.WIKILINK.findall(data.decode(errors="replace")))) or b"[[#" in data
        if not (may_link or may_hold(path, data, [*self.ids, *self._rivals]) or path in self._holders):
            return data
        file = MemoryFile(path, data)
        gone = []
        while block := next((each for each in file.blocks if self._is_gone(file, each)), None):
            gone.append(block.entry)
            block.conflict = False
            file.remove(block.id)
        for block in list(file.blocks):
            if any(
                self._is_to_it(each, source)
                for each in links.WIKILINK.findall("\n".join(block.lines))
                for source in ("", path)
            ):
                self._unlink(file, block.id)
        if file.kind == kinds.JOURNAL:
            self._unpoint(file, gone)
        left = [line for line in file.document.lines if line.strip() and not (gone and line.startswith("# "))]
        return None if gone and not left and file.kind == kinds.TOPIC else file.encode()

    def _unpoint(self, file: MemoryFile, gone: list[Entry]) -> None:
        """`Current state` also points at the entries of the month files."""
        lines, entries = file.document.lines, file.entries
        former = [*gone, *(e for e in self.versions if e.title in self._titles and journal.cites(lines, e))]
        if former:
            count = (journal.counted_decisions(lines) or 0) - len({e.id for e in former if e.type == "decision"})
            journal.settle_state(file.document, count, former=former, entries=entries)
            journal.mark_empty(file.document, is_empty=not entries)

    def _is_to_it(self, target: str, source: str = "") -> bool:
        if (key := (target, source)) not in self._leads:
            is_by_id = target.partition("|")[2] in self.ids
            self._leads[key] = is_by_id or not self._keys.isdisjoint(links.lookups(target, source))
        return self._leads[key]

    def unlinked(self, entry: Entry) -> Entry:
        return entry._replace(links=tuple(link for link in entry.links if not self._is_to_it(link.target, entry.path)))

    def _unlink(self, file: MemoryFile, entry_id: str) -> None:
        """A link holds the title, and its note and a summary's line hold more."""
        if (block := file.find(entry_id)) is None:
            return
        entry, block.conflict = block.entry, False
        new = self.unlinked(entry)
        if entry.source == kinds.SUMMARY_SOURCE:
            lines = [line for line in entry.text.split("\n") if not any(map(self._is_to_it, links.inline(line)))]
            new = new._replace(text="\n".join(lines) or lead(entry.title))
        if new != entry:
            file.revise(new)
        lines = file.lines_of(entry_id)
        marked = [
            links.WIKILINK.sub(lambda m: PURGED_MARK if self._is_to_it(m[1], file.path) else m[0], x) for x in lines
        ]
        if marked != lines:
            file.rewrite(entry_id, marked)
