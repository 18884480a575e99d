"""Lint for links: those that are broken, that are not returned, or that do not say why."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property, partial

from memskill import kinds
from memskill.curate.edits import in_draft
from memskill.curate.snapshot import Snapshot
from memskill.entry import Entry
from memskill.formats import links
from memskill.formats.document import Document
from memskill.reports.upkeep import ERROR, INFO, WARNING, Finding, Fix, named
from memskill.search import graph
from memskill.storage import files
from memskill.write.draft import Draft, link_note

_LIKELY = 0.8
_SHORTLIST = 30
_MOST_FILES = 200_000


def _bare(name: str) -> str:
    """Without a closing remark in brackets, a journal's date, punctuation or case."""
    plain = re.sub(r"\([^()]*\)\s*$|^\d{4}-\d\d-\d\d\W+(?=\w)", "", name.casefold())
    return " ".join(re.findall(r"[^\W_]+\+*", plain))


def _split(target: str) -> tuple[str, str]:
    """The file's name, and the name of the entry: its heading if it has one."""
    file, _, heading = links.key(target).partition("#")
    return file.rpartition("/")[2], _bare(heading or file.rpartition("/")[2])


class _LinkTargets:
    def __init__(self, snapshot: Snapshot) -> None:
        self._survey = snapshot
        self._headings: dict[str, set[str]] = {}

    @cached_property
    def _names(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self._survey.current.values():
            for name in {_split(links.address(entry))[1], _bare(entry.title)} - {""}:
                found.setdefault(name, []).append(entry)
        return found

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._names:
            for start in {word[:3] for word in name.split()}:
                found.setdefault(start, []).append(name)
        return found

    def likely(self, target: str, source: Entry) -> tuple[Entry, bool] | None:
        """The entry, and whether it is certain: the only one with that name, a remark or punctuation apart."""
        file, name = _split(target)
        same = [entry for entry in self._names.get(name, ()) if entry.id != source.id]
        if same := [entry for entry in same if _split(entry.path)[0] == file] or same:
            remarks = [re.findall(r"\(.*\)|\d+", text.casefold()) for text in (target, links.address(same[0]))]
            return same[0], len(same) == 1 and set(remarks[0]) <= set(remarks[1])
        lists = sorted(filter(None, (self._by_start.get(word[:3]) for word in name.split())), key=len)
        matcher, best = SequenceMatcher(None, "", name), (0.0, source)
        for other in dict.fromkeys(other for names in lists[:3] for other in names[:_SHORTLIST]):
            matcher.set_seq1(other)
            entry = self._names[other][0]
            is_cut = "#" in target and _split(entry.path)[0] == file and (name in other or other in name)
            if entry.id != source.id and re.findall(r"\d+", other) == re.findall(r"\d+", name):
                score = matcher.ratio() if matcher.quick_ratio() >= _LIKELY else 0.0
                best = max(best, (max(score, _LIKELY) if is_cut else score, entry), key=lambda each: each[0])
        return (best[1], False) if best[0] >= _LIKELY else None

    @cached_property
    def _files(self) -> dict[str, str]:
        """Every file of the vault's folder by its name, as Obsidian also links to those that are not memory."""
        found: dict[str, str] = {}
        root = self._survey.layout.root
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name[0] != "." and name not in files.NEVER_ENTERED]
            for name in names:
                found.setdefault(links.key(name), os.path.relpath(os.path.join(folder, name), root))
            if len(found) > _MOST_FILES:
                break
        return found

    def is_file(self, target: str) -> bool:
        """Whether a link that leads to no entry leads to a file, or to a heading that opens no entry."""
        file, _, heading = links.key(target).partition("#")
        path = self._files.get(file.rpartition("/")[2], "").replace(os.sep, "/")
        if not path or not heading or kinds.kind_of(path) not in (kinds.TOPIC, kinds.JOURNAL):
            return bool(path)
        if path not in self._headings:
            try:
                lines = Document(path, files.read_plain(os.path.join(self._survey.layout.root, path)) or b"").lines
            except OSError:
                lines = []
            marked = (line if line.startswith("#") else "#" + line.rpartition(" ^")[2] for line in lines)
            self._headings[path] = {links.key(line) for line in marked}
        return f"#{heading}" in self._headings[path]


def _is_link(target: str) -> bool:
    """A shell test, a nested list and a template's placeholder also stand between double brackets."""
    return target == target.strip() and not any(mark in target for mark in ("{{", "<%", "[", "$", '"'))


def _mend(source: Entry, broken: str, meant: Entry, draft: Draft) -> None:
    address = draft.shelf.read(lambda index: graph.target_for(index, meant))
    name, bar, shown = broken.partition("|")
    # In a table, the bar has a backslash before it.
    escape = "\\" if name.endswith("\\") else ""
    mended = address if "|" in address else address + escape + bar + shown
    draft.retarget(source, lambda target: mended if target == broken else target)


def _unlist(source: Entry, broken: str, draft: Draft) -> None:
    entry = in_draft(draft, source)
    draft.update(entry._replace(links=tuple(link for link in entry.links if link.target != broken)))


def broken(snapshot: Snapshot) -> Iterator[Finding]:
    targets = _LinkTargets(snapshot)
    ghosts: dict[str, list[tuple[str, Entry]]] = {}
    for doc, led in snapshot.links.items():
        entry = snapshot.entries[doc]
        listed = {link.target for link in entry.links}
        for target in (target for target, to in led.items() if to is None and entry.status in ("active", "draft")):
            if isinstance(target, links.FileLink):
                continue
            anchored = links.anchored(target, entry.path)
            if not (target in listed or _is_link(target)) or targets.is_file(anchored):
                continue
            meant, certain = targets.likely(anchored, entry) or (None, False)
            is_adopted = snapshot.layout.adopts(entry.path)
            if meant is None and is_adopted and target not in listed:
                ghosts.setdefault(links.key(target), []).append((target, entry))
                continue
            fixes = []
            if meant:
                does = f"Point it at [[{links.address(meant)}]]"
                fixes.append(Fix(does=does, apply=partial(_mend, entry, target, meant), safe=certain))
            if target in listed:
                fixes.append(Fix(does="Remove the link", apply=partial(_unlist, entry, target)))
            hint = f" It likely means {named(meant)}." if meant else ""
            doubtful = INFO if is_adopted else WARNING
            yield Finding(
                check="broken-link",
                severity=ERROR if target in listed or certain else doubtful,
                message=f"{named(entry)} links to [[{target}]], which is not there.{hint}",
                entries=(entry, meant) if meant else (entry,),
                fixes=tuple(fixes),
                weight=len(fixes),
            )
    # In Obsidian, a link to a note that is still to be written is no mistake.
    for found in ghosts.values():
        target, first = found[0]
        others = f" and {len(found) - 1} more link" if len(found) > 1 else " links"
        message = f"{named(first)}{others} to [[{target}]], which has no note."
        entries = tuple(entry for _, entry in found[:3])
        yield Finding(check="broken-link", severity=INFO, message=message, entries=entries, weight=len(found))


def connect(source: Entry, target: Entry, draft: Draft) -> None:
    draft.link(in_draft(draft, source).id, target, link_note(source, target))


def _listed(snapshot: Snapshot) -> Iterator[tuple[int, int, str]]:
    """Each listed link between two entries that hold: its ends and its note."""
    for doc, led in snapshot.links.items():
        for link in snapshot.entries[doc].links if doc in snapshot.current else ():
            if (to := led[link.target]) is not None and to in snapshot.current and to != doc:
                yield doc, to, link.note


def one_way(snapshot: Snapshot) -> Iterator[Finding]:
    """mem-skill writes a link on both of its ends."""
    for doc, to, _ in _listed(snapshot):
        source, target = snapshot.entries[doc], snapshot.entries[to]
        both_topics = kinds.kind_of(source.path) == kinds.kind_of(target.path) == kinds.TOPIC
        # A broken link of the target's may be the one that is meant to come back.
        if both_topics and {doc, None}.isdisjoint(snapshot.links.get(to, {}).values()):
            yield Finding(
                check="missing-link",
                severity=INFO,
                message=f"{named(target)} does not link back to {named(source)}.",
                entries=(target, source),
                fixes=(Fix(does="Add the link back", apply=partial(connect, target, source)),),
                weight=1.0,
            )


def bare(snapshot: Snapshot) -> Iterator[Finding]:
    """A note's connections say how each relates. mem-skill's `Related` has no place for that."""
    for doc, to, note in _listed(snapshot):
        source, target = snapshot.entries[doc], snapshot.entries[to]
        if not note and kinds.kind_of(source.path) == kinds.NOTE:
            how = f"memskill link {source.id} {target.id} --note TEXT"
            message = f"{named(source)} links to {named(target)} without saying how they relate. Say it with `{how}`."
            yield Finding(check="bare-link", severity=INFO, message=message, entries=(source, target))
