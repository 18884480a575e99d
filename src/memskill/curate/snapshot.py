"""One reading of a whole vault for lint and consolidate, and which of its entries are alike. No file is parsed."""

from __future__ import annotations

import os
import re
import time
from collections import Counter, deque
from functools import cached_property, lru_cache
from math import gcd

from memskill import clock, kinds
from memskill.entry import CONFIDENCES, Entry, Value
from memskill.formats import links as formats_links
from memskill.search import filters, graph
from memskill.search.engine import NEVER
from memskill.storage import files
from memskill.text import sameness
from memskill.text.claims import rough
from memskill.text.terms import common_terms, share

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from memskill.search.index import Index
    from memskill.storage.files import Layout

_FEW_TERMS = 8
_SCAFFOLD = re.compile(r"(?m)^#{1,6} .*|!?\[\[(?:(?!\[\[).)*?\]\]")

_RAREST = 12  # An entry is looked for under this many of its terms,
_HOLDERS = 40  # each of which remembers this many entries.
_NEIGHBOURS = 5
_LEAST_WORDS = 0.25
_BLOCK = 256  # Entries compared with all others at once, which keeps the memory linear.
_NEAREST, _LEAST_MEANING = 3, 0.6

_SHOWN_WORDS, _SHOWN_MEANING = 0.75, 0.85
_WORTH_A_LOOK = 0.5
_KEYWORDS = 0.7  # mem-skill's rule
_RELATED_WORDS, _RELATED_MEANING = 0.45, 0.72


class Snapshot:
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
        listed = ((doc, entry, formats_links.targets(entry)) for doc, entry in self.entries.items())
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


class Pair(Value):
    newer: int
    older: int
    words: float  # the share of their terms that they have in common
    meaning: float  # the cosine of their vectors; 0 if either has none

    @property
    def is_related(self) -> bool:
        return self.words >= _RELATED_WORDS or self.meaning >= _RELATED_MEANING

    @property
    def may_repeat(self) -> bool:
        return self.words >= _WORTH_A_LOOK


def near(snapshot: Snapshot, deadline: float = NEVER) -> list[Pair]:
    """The pairs that are close by words or by meaning, closest first. The work for one entry is bounded."""
    sets = {doc: frozenset(terms) for doc, terms in snapshot.terms.items()}
    found = {pair: share(sets[pair[0]], sets[pair[1]]) for pair in _by_words(snapshot, deadline)}
    found = {pair: words for pair, words in found.items() if words >= _LEAST_WORDS}
    cosines: dict[tuple[int, int], float] = {}
    if snapshot.model:
        meanings = _Meanings(snapshot)
        found |= {pair: share(sets[pair[0]], sets[pair[1]]) for pair in meanings.nearest()}
        cosines = meanings.cosines(list(found))
    pairs = [
        Pair(newer=newer, older=older, words=words, meaning=cosines.get((newer, older), 0.0))
        for (newer, older), words in found.items()
        if sameness.are_comparable(snapshot.entries[newer], snapshot.entries[older])
    ]
    return sorted(pairs, key=lambda pair: -max(pair.words, pair.meaning))


def _by_words(snapshot: Snapshot, deadline: float) -> list[tuple[int, int]]:
    spread = Counter(term for terms in snapshot.terms.values() for term in terms)
    holders: dict[tuple[str, str], deque[int]] = {}
    found: list[tuple[int, int]] = []
    for doc, terms in snapshot.terms.items():
        if time.monotonic() > deadline:
            break
        namespace = snapshot.entries[doc].namespace
        met: list[int] = []
        for term in [term for term in terms if spread[term] > 1][:_RAREST]:
            if (earlier := holders.get((namespace, term))) is None:
                earlier = holders[namespace, term] = deque(maxlen=_HOLDERS)
            met += earlier
            earlier.append(doc)
        shared = Counter(met)
        # Most are met once. Leaving those out first is what keeps this quick.
        often = [other for other, count in shared.items() if count > 1] if len(terms) > 1 else list(shared)
        found += [(other, doc) for other in sorted(often, key=shared.__getitem__, reverse=True)[:_NEIGHBOURS]]
    return found


class _Meanings:
    """One vector for each current entry: the mean of those that the index holds, so that no model is loaded."""

    def __init__(self, snapshot: Snapshot) -> None:
        import numpy as np

        stored = dict(snapshot.index.stored_vectors(snapshot.model))
        self._docs = [doc for doc in snapshot.terms if doc in stored]
        self._row = {doc: row for row, doc in enumerate(self._docs)}
        # Each row is a whole number of vectors. Where all rows hold as many, comparing them whole does as well.
        width = gcd(*map(len, stored.values())) or 1
        self._matrix = np.zeros((len(self._docs), width), np.float32)
        for row, doc in enumerate(self._docs):
            self._matrix[row] = np.frombuffer(stored[doc], np.int8).reshape(-1, width).sum(axis=0)
        self._matrix /= np.maximum(np.linalg.norm(self._matrix, axis=1, keepdims=True), 1e-9)

    def nearest(self) -> Iterator[tuple[int, int]]:
        """Each entry with its closest older ones."""
        for start in range(0, len(self._docs), _BLOCK):
            block = self._matrix[start : start + _BLOCK] @ self._matrix[start:].T
            for row, cosines in enumerate(block):
                older = cosines[row + 1 :]
                close = (older >= _LEAST_MEANING).nonzero()[0]
                for at in close[(-older[close]).argsort(kind="stable")[:_NEAREST]].tolist():
                    yield self._docs[start + row], self._docs[start + row + 1 + at]

    def cosines(self, pairs: list[tuple[int, int]]) -> dict[tuple[int, int], float]:
        import numpy as np

        known = [pair for pair in pairs if pair[0] in self._row and pair[1] in self._row]
        found: dict[tuple[int, int], float] = {}
        for start in range(0, len(known), _BLOCK):
            some = known[start : start + _BLOCK]
            first, second = (self._matrix[[self._row[pair[side]] for pair in some]] for side in (0, 1))
            found.update(zip(some, np.einsum("ij,ij->i", first, second).tolist(), strict=True))
        return found


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return rough(text[:4000])


def likeness(pair: Pair, first: Entry, second: Entry) -> tuple[float, str] | None:
    """How alike two entries are, and by what, if they look like one."""
    if not (first.text and second.text) or (pair.words < 0.3 and pair.meaning < _SHOWN_MEANING):
        return None
    same_title = first.title.casefold() == second.title.casefold()
    if pair.may_repeat or same_title:
        words = share(_words(first.text), _words(second.text))
        if words >= _SHOWN_WORDS or first.text == second.text:
            return words or 1.0, "nearly the same words"
        if same_title and words >= 0.3:
            return _SHOWN_WORDS, "the same title"
    if pair.meaning >= _SHOWN_MEANING:
        return pair.meaning, "nearly the same meaning"
    if kinds.kind_of(first.path) == kinds.kind_of(second.path) == kinds.TOPIC and not (first.created or second.created):
        ours, theirs = ({tag.casefold() for tag in entry.tags} for entry in (first, second))
        if len(ours & theirs) >= max(3, _KEYWORDS * max(len(ours), len(theirs))):
            return _KEYWORDS, "nearly the same keywords"
    return None


def can_merge(kept: Entry, merged: Entry) -> bool:
    """Whether `kept` can stand for both. In doubt it cannot: lint still shows the pair, for the user to judge."""
    scope = ("pool", "skill", "valid_from", "valid_to", "expires", "sensitivity")
    return all(getattr(kept, name) == getattr(merged, name) for name in scope) and sameness.is_repeat(kept, merged)


def standing(entry: Entry) -> tuple[int, int]:
    """Of two repeats, the best attested stays, and then the one that says more."""
    return CONFIDENCES.index(entry.confidence), -len(_words(entry.text))
