"""An ingested document's sections: cutting them, and keeping them in private state, outside history and sync."""

from __future__ import annotations

import os
import re
from collections import Counter

from markdown_it import MarkdownIt

from memskill import clock, ids, kinds
from memskill.entry import Entry
from memskill.errors import SourceError
from memskill.formats import turns
from memskill.formats.memory_file import MemoryFile
from memskill.kinds import PURGED_MARK
from memskill.search import categories
from memskill.storage import files
from memskill.storage.places import Place
from memskill.storage.transaction import locked
from memskill.text import claims, prompts, prose, secrets
from memskill.write import screen
from memskill.write.declined import Declined

_STATE = "ingested.json"
_SECTION, _LONGEST_BLOCK = 1200, 4000
_PARSER = MarkdownIt("zero", {"html": True}).enable(["heading", "hr", "fence", "code", "html_block"]).disable("inline")
_UNDERLINE = re.compile(r"(?!~~~\s*$)([=\-~^])\1{2,}\s*")


def blocks(text: str) -> list[tuple[int, str]]:
    """Each heading with its level, and each paragraph or list with level 0. Code stays with the words before it.

    A candidate is known again by its text, so cutting elsewhere would offer again what the user has answered.
    """
    lines = text.split("\n")
    tokens = _PARSER.parse("\n".join(map(_for_parser, lines)))
    found: list[tuple[int, str]] = []
    end, gap, last = 0, "\n", ""  # `last` is the part that the open block ends with
    for at, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        start, stop = token.map
        part = "\n".join(lines[start:stop])
        gap, end = gap + "".join(f"{line}\n" for line in lines[end:start]), stop
        if token.type == "html_block" and part.lstrip().startswith("<!--"):
            continue
        if token.type == "heading_open":
            found.append((len(token.markup), tokens[at + 1].content.rstrip("¶")))
            part = ""
        elif _UNDERLINE.fullmatch(part):
            if last and gap == "\n" and "\n" not in last:
                before = found.pop()[1].removesuffix(last).strip("\n")
                found += [(0, before), (1 if part[0] == "=" else 2, last.strip())]
            part = ""
        elif last and (token.type == "fence" or gap == "\n" or _goes_on(last, part)):
            found[-1] = 0, found[-1][1] + gap + part
        else:
            found.append((0, part))
        gap, last = "\n", part
    return [(level, block) for level, block in found if level or block.strip()]


def _for_parser(line: str) -> str:
    if _UNDERLINE.fullmatch(line):
        # reStructuredText has more kinds of underline than Markdown, so each is shown as a rule.
        return "***"
    # A tag would hide the headings after it, and a stray carriage return would count as a line.
    return re.sub(r"^( *)<(?!!--)", r"\1&lt;", line.replace("\r", " "))


def _goes_on(last: str, part: str) -> bool:
    """What is indented, the next step of a list, or the list that a colon announced."""
    is_announced = last.rstrip().endswith((":", "：")) and re.match(r"[-*+] |1[.)] |[$|>]", part)
    return bool(is_announced or re.match(r"\s|(?!1[.)])\d+[.)] ", part))


def _sections(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The heading that opens the document, and each section with its own heading."""
    found: list[tuple[str, str]] = []
    first, heading, is_open = "", "", False
    for level, block in blocks(text):
        if level:
            heading, is_open = re.sub(r"\[([^\[\]]*)\]\([^()]*\)|\*\*", r"\1", block[:300]).strip(), False
            first = first or ("" if found or level > 1 else heading)
            continue
        for piece in prose.sections(block, _SECTION) if len(block) > _LONGEST_BLOCK else [block]:
            if is_open and len(found[-1][1]) + len(piece) <= _SECTION:
                found[-1] = heading, f"{found[-1][1]}\n\n{piece}"
            else:
                found.append((heading, piece))
            is_open = True
    return first, found


def _without(text: str, purged: set[str]) -> str:
    """A purged entry's sentences do not come back with the document, however its lines are wrapped."""
    for paragraph in text.split("\n\n") if purged else ():
        for sentence in (*prose.sentences(" ".join(paragraph.split())), *prose.sentences(paragraph)):
            if len(claims.key_terms(sentence)) > 1 and claims.key(sentence) in purged:
                text = re.sub(r"\s+".join(map(re.escape, sentence.lstrip("-*#> ").split())), PURGED_MARK, text)
    return text


def cut(source: str, title: str, text: str, purged: set[str]) -> list[Entry]:
    """A document's sections, without secrets or private parts. Each has the document's title as its summary."""
    opening, found = _sections(_without(secrets.mask(prompts.unwrapped(text)), purged))
    stem = " ".join(re.findall(r"[^\W_]+", re.sub(r"^file:|\.\w+$", "", source.rstrip("/").rpartition("/")[2])))
    name = screen.line(secrets.mask(opening or title.strip() or stem or source)[:200], "The title")
    seen: Counter[str] = Counter()
    made = []
    for heading, body in found:
        seen[heading] += 1
        own = screen.line(heading, "A heading") or name
        section_id = ids.derived_id(source, heading, str(seen[heading]))
        summary = "" if own == name else name
        made.append(Entry(id=section_id, title=own, text=screen.text(body), summary=summary, source=source))
    if not made:
        raise SourceError("it has no text")
    return made


class SectionStore:
    """Its state holds digests alone: of each source, of the candidates that were answered, and of the last list."""

    def __init__(self, place: Place, *, dry_run: bool) -> None:
        self._place = place
        self._dry_run = dry_run
        self._unwritten: dict[str, list[Entry]] = {}
        self.purged = Declined(place).purged
        state = files.read_state(place.state(_STATE))
        self.blobs: dict[str, str] = state.get("blobs", {})
        self.answered: set[str] = set(state.get("answered", ()))
        self.listed: dict[str, list[str]] = state.get("listed", {})
        self._was = {"blobs": dict(self.blobs), "listed": dict(self.listed)}

    def _path(self, source: str) -> str:
        name = categories.slug(source.rstrip("/").rpartition("/")[2].removeprefix("file:"), "source")
        return os.path.join(self._place.sections.root, f"{name}-{ids.checksum(source)}{kinds.SECTIONS_SUFFIX}")

    def has(self, source: str, blob: str) -> bool:
        return self.blobs.get(source) == blob and os.path.exists(self._path(source))

    def sections(self, source: str) -> list[Entry]:
        path = self._path(source)
        return self._unwritten.get(source) or MemoryFile(os.path.basename(path), files.read(path)).entries

    def put(self, source: str, blob: str, sections: list[Entry]) -> None:
        """A section that is as it was keeps its day, and so its place in the index and its vector."""
        self.blobs[source] = blob
        if self._dry_run:
            self._unwritten[source] = sections
            return
        days = {(each.id, each.text): each.updated for each in self.sections(source)}
        dated = (each._replace(updated=days.get((each.id, each.text)) or clock.today()) for each in sections)
        text = "\n\n".join([f"# {source}", *("\n".join(turns.render_section(each)) for each in dated)])
        try:
            files.private_folder(self._place.sections.root)
            files.write(self._path(source), f"{text}\n".encode(), sync=False)
        except OSError as error:
            raise files.unwritable_state(error) from error

    def drop(self, source: str) -> None:
        del self.blobs[source]
        if not self._dry_run:
            files.remove(self._path(source))

    def save(self) -> None:
        """Only what this run changed, as another may have ingested something else meanwhile."""
        if self._dry_run:
            return
        with locked(self._place):
            state = files.read_state(self._place.state(_STATE))
            for name, now in (("blobs", self.blobs), ("listed", self.listed)):
                was = self._was[name]
                kept = {key: value for key, value in state.get(name, {}).items() if key in now or key not in was}
                state[name] = kept | {key: value for key, value in now.items() if was.get(key) != value}
            state["answered"] = sorted(self.answered.union(state.get("answered", ())))
            files.write_state(self._place.state(_STATE), state)
