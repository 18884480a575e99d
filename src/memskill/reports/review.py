"""What the web page shows of a vault."""

from __future__ import annotations

from collections.abc import Callable

from memskill import kinds
from memskill.entry import Entry, Value
from memskill.results import Change, Hit, Notice, Proposal


class Contents(Value):
    """What one vault holds, to choose filters from."""

    root: str
    kind: str
    side: str  # who has it: `shared`, `private`, `personal`, or `mounted`
    types: dict[str, int]
    groups: tuple[str, ...]


class Overview(Value):
    name: str
    root: str
    path: str  # the root, as a person would write it
    has_vault: bool
    is_shared: bool
    set_up: bool
    entries: int
    waiting: int
    vaults: tuple[Contents, ...]


class EntryPage(Value):
    hits: tuple[Hit, ...]
    more: bool
    total: int | None  # a search ranks only as far as it is asked, so it has no total
    query: str = ""  # as it was searched for, with its last word finished
    warnings: tuple[Notice, ...] = ()


class EntryDetail(Value):
    hit: Hit
    stored: Entry  # with its context, which is shown here alone so that it can be edited
    kind: str  # of its vault
    targets: dict[str, Entry | None]  # where each of its wikilinks leads
    in_file: Callable[[str], Entry | None]  # where a Markdown link to another file leads
    backlinks: tuple[tuple[Entry, str], ...]  # each with its note on the link
    older: tuple[Entry, ...]
    newer: tuple[Entry, ...]
    recalls: tuple[str, ...]  # their times


class Waiting(Value):
    """A proposal with the entries that it would replace, and the name of this version of them all."""

    proposal: Proposal
    replaced: list[Entry]
    edition: str


class Answered(Value):
    """A proposal that has left the inbox."""

    proposal: Proposal
    answer: str  # `approved`, `rejected`, or `undone` if an undo of its approval put it back
    time: str
    change: str = ""  # the one to undo, if the answer changed the vault


class FileDiff(Value):
    """Lines start with `+`, `-`, a space, or `@` where unchanged ones are skipped."""

    path: str
    lines: list[str]
    left_out: int


class EntryVersion(Value):
    change: Change | None  # None for a hand edit that history has not taken in yet
    lines: list[str]


class Trends(Value):
    entries: int
    confirmed: int
    undated: int
    growth: tuple[tuple[str, int], ...]  # each day that added entries, with the count by then; undated ones come first
    recalls: tuple[tuple[str, int, int], ...]  # each of the last days, with its recalls and their tokens


def has_properties(entry: Entry) -> bool:
    """Whether its details are the keys of a note, and not Markdown."""
    return bool(entry.details) and kinds.kind_of(entry.path) == kinds.NOTE


def group(path: str) -> str:
    """A file's category, or else its top folder with a closing slash: adopted notes are sorted into folders."""
    folder, slash, _ = path.partition("/")
    if kinds.kind_of(path) == kinds.TOPIC and folder == kinds.KNOWLEDGE:
        return Entry(path=path).category
    return folder + slash if slash else ""
