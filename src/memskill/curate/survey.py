"""One reading of a whole vault, which lint and consolidate share. It comes from the index, so no file is parsed."""

from __future__ import annotations

import os
import re
from functools import cached_property

from memskill import clock, kinds
from memskill.search import filters, graph
from memskill.search.engine import NEVER
from memskill.storage import files
from memskill.text.terms import common_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry
    from memskill.search.index import Index
    from memskill.storage.files import Layout

_FEW_TERMS = 8
_SCAFFOLD = re.compile(r"(?m)^#{1,6} .*|!?\[\[(?:(?!\[\[).)*?\]\]")


class Survey:
    """Entries are known by their numbers in the index. Use it within one `Shelf.read`."""

    def __init__(self, index: Index, layout: Layout, *, model: str = "", newest: int = 0) -> None:
        """`model` names the stored vectors to use, and `newest` limits it to that many entries."""
        self.index = index
        self.layout = layout
        self.model = model
        self.entries = index.load(index.every_doc(newest))

    @cached_property
    def paths(self) -> dict[str, str]:
        """The vault's files, each with its blob; that is empty if it cannot be read."""
        return self.index.blobs()

    def read(self, path: str) -> bytes | None:
        try:
            return files.read_plain(os.path.join(self.layout.root, path)) if self.paths.get(path) else None
        except OSError:
            return None

    @cached_property
    def current(self) -> dict[int, Entry]:
        """The entries that hold now and say something of their own, newest first."""
        return {
            doc: entry
            for doc, entry in self.entries.items()
            if entry.status == "active"
            and entry.source != kinds.SUMMARY_SOURCE
            and kinds.kind_of(entry.path) != kinds.MEMORY_INDEX
            and (not (entry.valid_from or entry.valid_to or entry.expires) or filters.holds(entry))
        }

    @cached_property
    def terms(self) -> dict[int, list[str]]:
        """The terms that say what each current entry is about, rarest first. Stubs and templates are left out."""
        found: dict[int, list[str]] = {doc: [] for doc, entry in self.current.items() if _says_something(entry)}
        common = common_terms()
        listed = sorted(self.index.every_term(), key=lambda pair: (pair[0] in common, len(pair[1])))
        for term, postings in (pair for pair in listed if pair[0][0] != "~"):
            # Everyday words are the subject of a very short entry, as in "install dependencies with pnpm".
            most = _FEW_TERMS if term in common else NEVER
            for doc in postings.docs:
                if doc in found and len(found[doc]) < most:
                    found[doc].append(term)
        return found

    @cached_property
    def links(self) -> dict[int, dict[str, int | None]]:
        """For each entry that has links, where each target leads."""
        listed = ((doc, entry, graph.targets(entry)) for doc, entry in self.entries.items())
        return {
            doc: {target: graph.locate(self.index, target, entry.path) for target in targets}
            for doc, entry, targets in listed
            if targets
        }

    def are_linked(self, first: int, second: int) -> bool:
        return second in self.links.get(first, {}).values() or first in self.links.get(second, {}).values()


def _says_something(entry: Entry) -> bool:
    is_template = "{{" in entry.date or entry.path.casefold().startswith("templates/")
    return not is_template and (_SCAFFOLD.sub("", entry.text) if entry.text[:1] in "#![" else entry.text).strip() != ""


def last_touched(entry: Entry) -> str:
    """The day on which an entry was written or last updated; empty if it does not say."""
    days = (clock.parse(text[:10]) for text in (entry.updated, entry.date or entry.created) if text)
    return max(filter(None, days), default="")[:10]
