"""Links: how entries are named in them, and how lists of wikilinks are read and edited."""

from __future__ import annotations

import posixpath
import re

from memskill.entry import Entry, Link
from memskill.kinds import JOURNAL, TOPIC, kind_of, stem
from memskill.text import markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from memskill.entry import Entry

WIKILINK = re.compile(r"\[\[((?:[^\[\]\n]|\[[^\[\]\n]*\])+)\]\]")
_LISTED = re.compile(WIKILINK.pattern + r"(?: \(((?:(?!\[\[).)*)\)(?=\s*(?:,|$)))?")
_CODE_OR_LINK = re.compile(r"`[^`]*`|" + WIKILINK.pattern)
# Code and images are matched only to be passed over. The last form is a reference's definition.
_MARKDOWN_LINK = (
    r"`[^`\n]*`|!\[[^\[\]\n]*\]\(|[\]\n](?:(?<=\])\(\s*|(?<=\n) {0,3}\[[^\]^\n]+\]:[ \t]*)"
    r"(?:<([^<>\n]+)>|((?:[^\s()\[\]]|\([^\s()]*\))+))"
)


class FileLink(str):
    """The target of a Markdown link. It is a path from the file that holds it, and may well lead to no entry."""


def _plain(text: str) -> str:
    """Without the characters that mean something inside a wikilink, which Obsidian also drops."""
    return " ".join(re.sub(r"[\[\]|#^]", " ", text).split())


def _heading(entry: Entry) -> str:
    kind = kind_of(entry.path)
    if kind == JOURNAL:
        return _plain(f"{entry.date} — {entry.title}")
    return _plain(entry.title) if kind == TOPIC else ""


def address(entry: Entry) -> str:
    """What a link to an entry holds. Outside our own folders a bare file name could mean another file."""
    path = stem(entry.path)
    folder, _, last = path.rpartition("/")
    name = last if folder in ("knowledge-base", "experience", "memory") else path
    return f"{name}#{heading}" if (heading := _heading(entry)) else name


def key(target: str) -> str:
    """A link's target in the form by which entries are looked up."""
    # Inside a table, Obsidian writes the bar as `\|`.
    name, _, heading = target.partition("|")[0].removesuffix("\\").partition("#")
    name = stem(name.strip().lstrip("/"))
    return (f"{name}#{_plain(heading)}" if heading else name).casefold()


def loose_key(target: str) -> str:
    """A note's name without the type prefix, and with `_` and `-` alike, as auto-memory links often have it."""
    name = key(target).partition("#")[0].rpartition("/")[2].replace("_", "-")
    return "~" + re.sub(r"^(?:user|feedback|project|reference)-", "", name)


def title_key(target: str) -> str:
    """Basic Memory links to a note's title, and people link to its aliases."""
    return "=" + key(target).partition("#")[0]


def anchored(target: str, source: str) -> str:
    """A target as it would be written from the vault's root. `#Heading` and `../Note` start at the file `source`."""
    if isinstance(target, FileLink):
        return posixpath.normpath(posixpath.join(source.rpartition("/")[0], target))
    if target.startswith("#"):
        return source + target
    if not target.startswith(("./", "../")):
        return target
    folders = source.split("/")[:-1]
    while target.startswith(("./", "../")):
        step, _, target = target.partition("/")
        folders = folders[:-1] if step == ".." else folders
    return "/".join([*folders, target])


def lookups(target: str, source: str = "") -> list[str]:
    """The keys to try for a link in the file `source`, best first. A heading inside a note leads to the note."""
    if isinstance(target, FileLink):
        # Obsidian also writes a path from the vault's root, or a name alone. A folder stands for its first page.
        exact = key(anchored(target, source))
        file = exact.partition("#")[0]
        return list(dict.fromkeys([exact, file, key(target).partition("#")[0], f"{file}/readme", f"{file}/index"]))
    target = anchored(target, source)
    return list(dict.fromkeys([key(target), key(target).partition("#")[0], loose_key(target), title_key(target)]))


def keys(entry: Entry, name: str = "", aliases: Sequence[str] = ()) -> list[str]:
    """Every key under which links find an entry. `name` and `aliases` are a note's own fields."""
    path = stem(entry.path)
    heading = _heading(entry)
    names = [path, path.rpartition("/")[2]]
    if heading:
        return list(dict.fromkeys(key(f"{each}#{heading}") for each in names))
    if name:
        names.append(name)
    return list(dict.fromkeys([*map(key, names), *map(loose_key, names), *map(title_key, (entry.title, *aliases))]))


def inline(text: str) -> list[str]:
    """The targets of the links in a text, leaving out code."""
    found: list[str] = []

    def note(target: str) -> str:
        found.append(target)
        return target

    if "[[" in text:
        retarget(text.split("\n"), note)
    return found


def to_files(text: str) -> list[FileLink]:
    """The targets of a text's Markdown links, leaving out code, addresses and places in the same file."""
    if "](" not in text and "]:" not in text:
        return []
    lines = text.split("\n")
    inside = markup.hidden([line.lstrip(" ") for line in lines])
    shown = "".join([f"\n{line}" for n, line in enumerate(lines) if n not in inside])
    found = [bracketed or bare for bracketed, bare in re.findall(_MARKDOWN_LINK, shown)]
    found = [each for each in found if each and not re.match(r"#|//|[a-zA-Z][\w+.-]*:", each)]
    if any("%" in each for each in found):
        from urllib.parse import unquote

        found = list(map(unquote, found))
    return list(map(FileLink, found))


def retarget(lines: list[str], change: Callable[[str], str]) -> list[str]:
    """The lines with the target of each link outside code passed through `change`."""
    inside = markup.hidden([line.lstrip(" ") for line in lines])
    return [
        line if n in inside else _CODE_OR_LINK.sub(lambda m: f"[[{change(m[1])}]]" if m[1] else m[0], line)
        for n, line in enumerate(lines)
    ]


def read_list(value: str) -> tuple[Link, ...]:
    """`[[a]], [[b]] (why)`. Titles hold commas, so links are found by their brackets."""
    return tuple(Link(target=m[1], note=m[2] or "") for m in _LISTED.finditer(value))


def revise_list(value: str, links: tuple[Link, ...]) -> str:
    """A list of links changed to hold `links`, keeping whatever else was written in it."""
    had = read_list(value)
    for match, link in reversed(list(zip(_LISTED.finditer(value), had, strict=True))):
        if link not in links:
            before, after = value[: match.start()], value[match.end() :]
            value = before.rstrip(", ") + after if before.strip() else after.lstrip(", ")
    added = [f"[[{link.target}]]" + (f" ({link.note})" if link.note else "") for link in links if link not in had]
    return ", ".join(part for part in [value, *added] if part)


def targets(entry: Entry) -> list[str]:
    """The targets of an entry's listed links, then of those in its text."""
    text = f"{entry.text}\n{entry.details}"
    return [*(link.target for link in entry.links), *inline(text), *to_files(text)]
