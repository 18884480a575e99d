"""What a broken link was most likely meant to lead to."""

from __future__ import annotations

import os
import re
from difflib import SequenceMatcher
from functools import cached_property

from memskill import kinds
from memskill.curate.survey import Survey
from memskill.entry import Entry
from memskill.formats import links
from memskill.formats.document import Document
from memskill.storage import files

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


class Targets:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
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
                best = max(best, (max(score, _LIKELY * is_cut), entry), key=lambda each: each[0])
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
