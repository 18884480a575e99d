"""One memory, whatever file it is kept in, and the kind of read-only value that it is."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any, ClassVar, Self, dataclass_transform
else:

    def dataclass_transform(**_: object) -> object:
        return lambda cls: cls


CONFIDENCES = ("confirmed", "probable", "unverified")
STATUSES = ("active", "superseded", "draft", "archived")
POOLS = ("note", "procedure", "event")

# The types that `remember` takes, by where they are kept. Files may hold any other type.
TOPIC_TYPES = ("lesson", "procedure", "experience")
JOURNAL_TYPES = ("decision", "status", "plan")
NOTE_TYPES = ("preference", "feedback", "fact", "project", "reference", "person", "user", "note")
TYPES = TOPIC_TYPES + JOURNAL_TYPES + NOTE_TYPES
RULE = "rule"  # of a rule that was read from an instruction file
# Those that say how the user wants things done.
STANDING_TYPES = ("preference", "feedback", "user")
# Those that tell how things stood at one time.
PASSING_TYPES = ("status", "plan")

# The fields that hold several values. Two changes to one of them combine, value by value.
LIST_FIELDS = ("tags", "links", "files", "anchors", "supersedes", "aliases", "paths", "commands")
# The fields that say when an entry applies.
TRIGGERS = ("context", "paths", "commands", "always")


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Value:
    """A frozen, keyword-only data class. `dataclasses` and `typing` alone would double the start-up time of a hook.

    Subclasses declare their fields as annotations. Defaults are shared, so they must be immutable.
    """

    if TYPE_CHECKING:
        _fields: ClassVar[tuple[str, ...]]
        _allowed: ClassVar[frozenset[str]]
        _required: ClassVar[frozenset[str]]

    def __init_subclass__(cls) -> None:
        cls._fields = tuple(cls.__annotations__)
        cls._allowed = frozenset(cls._fields)
        cls._required = frozenset(name for name in cls._fields if not hasattr(cls, name))

    def __init__(self, **fields: Any) -> None:
        if not (self._allowed.issuperset(fields) and fields.keys() >= self._required):
            wrong = (self._required - fields.keys()) | (fields.keys() - self._allowed)
            raise TypeError(f"{type(self).__name__}: missing or unknown fields: {', '.join(sorted(wrong))}")
        self.__dict__.update(fields)

    def _replace(self, **fields: Any) -> Self:
        return type(self)(**(self.__dict__ | fields))

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def _given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        cls = type(self)
        given = self.__dict__
        named = (name for name in cls._fields if name in given)
        return {name: given[name] for name in named if name in cls._required or given[name] != getattr(cls, name)}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and type(other) is type(self) and self._asdict() == other._asdict()

    def __hash__(self) -> int:
        return hash(tuple(self._asdict().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in self._given().items())})"


class Link(Value):
    """A wikilink to another entry: what stands between the brackets, and how the two relate."""

    target: str
    note: str = ""


class Entry(Value):
    """One memory. A field that has no value is an empty string or tuple."""

    id: str = ""
    title: str = ""
    text: str = ""
    type: str = "note"
    summary: str = ""  # one line on when it applies: a topic entry's Context, a note's description
    details: str = ""  # what else its file says of it; searched and shown, never rewritten
    context: str = ""  # a user's words for the tasks that it applies to; they help to find it, and are never returned
    paths: tuple[str, ...] = ()  # globs of the files that it applies to
    commands: tuple[str, ...] = ()  # how the commands begin that it applies to
    always: bool = False  # whether every conversation starts with it
    tags: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    files: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()  # `path@blob`: what each file held when the entry was last checked
    skill: str = ""
    namespace: str = ""

    date: str = ""
    created: str = ""
    updated: str = ""
    source: str = ""
    author: str = ""
    by: str = ""  # `user` or `agent`
    confidence: str = "unverified"
    quote: str = ""
    sensitivity: str = ""

    status: str = "active"
    valid_from: str = ""
    valid_to: str = ""
    expires: str = ""
    review_after: str = ""
    supersedes: tuple[str, ...] = ()
    superseded_by: str = ""
    aliases: tuple[str, ...] = ()
    conflict_with: str = ""  # it is the version of that entry that lost in a merge

    branch: str = ""  # it was saved on this branch, and git took it away before it was merged
    conversation: str = ""
    turn_id: str = ""
    speaker: str = ""

    gives_orders: str = ""  # how its text tries to steer an agent; found when it is indexed
    vault: str = ""  # the folder that `path` is relative to
    path: str = ""

    @property
    def pool(self) -> str:
        return "procedure" if self.type in TOPIC_TYPES else "event" if self.type in ("turn", "section") else "note"

    @property
    def body(self) -> str:
        """All that it says under its title."""
        return "\n\n".join(filter(None, (self.summary, self.text, self.details)))

    @property
    def category(self) -> str:
        folder, _, name = self.path.partition("/")
        return name.removesuffix(".md") if folder == "knowledge-base" else ""


class Turn(Value):
    """One thing that was said in a conversation."""

    id: str
    speaker: str
    text: str
    at: datetime | str | None = None
    context: str = ""  # helps to find it, and is never returned

    def __init__(self, id: str, speaker: str, text: str, at: datetime | str | None = None, context: str = "") -> None:  # noqa: A002
        self.__dict__.update(id=id, speaker=speaker, text=text, at=at, context=context)


def to_data(entry: Entry) -> dict[str, Any]:
    """An entry as JSON values, less its defaults, for the index and the inbox."""
    data = entry._given()
    if entry.links:
        data["links"] = [link._given() for link in entry.links]
    return data


def from_data(data: dict[str, Any]) -> Entry:
    fields = {name: value for name, value in data.items() if name in Entry._allowed}
    for name in LIST_FIELDS:
        if name in fields:
            fields[name] = tuple(Link(**item) if name == "links" else item for item in fields[name])
    return Entry(**fields)


def differences(old: Entry, new: Entry) -> list[str]:
    """The names of the fields in which two versions of an entry differ, wherever each is kept."""
    return [name for name in Entry._fields[:-3] if getattr(old, name) != getattr(new, name)]


def in_words(entry: Entry, name: str) -> str:
    """The value of a field, as a person reads it."""
    value = getattr(entry, name)
    if isinstance(value, bool):
        return "yes" if value else ""
    return value if isinstance(value, str) else ", ".join(getattr(each, "target", each) for each in value)


def weaker(first: str, second: str) -> str:
    return max(first, second, key=CONFIDENCES.index)


def lead(text: str, most: int = 72) -> str:
    """The opening words of a text on one line: the title of an entry that was given none."""
    lines = (" ".join(line.split()).lstrip("#>*- ") for line in text.split("\n") if not line.startswith(("```", "~~~")))
    line = next((line for line in lines if line), " ".join(text.split()))
    for end in (". ", "。"):
        first, found, _ = line.partition(end)
        if found and len(first) >= 12 and not first.endswith(("e.g", "i.e", "vs")):
            line = first
    if len(line) <= most:
        return line.removesuffix(".") or line
    cut = line[:most]
    return (cut.rpartition(" ")[0] if " " in cut[most // 2 :] else cut).rstrip(",;: ") + "…"
