"""The status of a decision record, as MADR, adr-tools and their like write it."""

from __future__ import annotations

import re

from memskill.formats import links
from memskill.text import markup

# Each word with the status of an entry that it stands for. adr-tools long spelled the first with a c.
_CLOSED = {"superseded": "superseded", "superceded": "superseded"}
_CLOSED |= dict.fromkeys(("rejected", "deprecated", "withdrawn", "obsolete"), "archived")
_LONGEST_LINE = 500
_OPEN = ("accepted", "approved", "proposed")
# The word alone, or with who, when or why. "Deprecated calls are half removed" is a sentence.
_STATED = r"(?i)[^a-z]*([a-z]+)[*_`\]]*(?:[ -](?:by|on|in|as of)\b|\s*(?:$|[^\w\s|/]|\d))"
_FIELD = r"(?i)[\s#*_>|+-]*status[*_]*\s*[:|]+[*_]*(.*?)\|?\s*$"
_HEADING = r"(?i)#+[^a-z]*status[\s*_#:]*$|[*_]*status[*_:]*\s*$"
_NUMBERED = r"(?i)(?:adr[ _#-]*)?0*(\d{1,5})(?![\d.]|-\d\d-\d\d)"


def closed(field: str, body: list[str]) -> tuple[str, str] | None:
    """The status of a record that no longer holds, and how it names its successor. `field` is the frontmatter's."""
    found = None
    for written in filter(None, (field, *_statements(body))):
        line = re.sub(r"~~.*?~~|\[ \].*", "", written[:_LONGEST_LINE])
        stated = re.match(_STATED, line)
        word = stated[1].lower() if stated else ""
        if stated and _CLOSED.get(word) == "superseded":
            return "superseded", _successor(line[stated.end(1) :])
        if word in (*_CLOSED, *_OPEN):
            found = _CLOSED.get(word)
    return (found, "") if found else None


def _statements(body: list[str]) -> list[str]:
    """What the opening gives as `Status: …`, or else the lines under the first Status heading."""
    named = [at for at, line in enumerate(body) if len(line) < _LONGEST_LINE and "status" in line.lower()]
    hidden = markup.hidden(body) if named else {}
    headings = [at for at, line in enumerate(body) if line.startswith("#") and at not in hidden] if named else []
    # Further down, a status may be that of one option, or of one decision among many.
    opening = next((at for at in headings if at and body[at].startswith("##")), len(body))
    fields = [found[1] for at in named if at <= opening and at not in hidden and (found := re.match(_FIELD, body[at]))]
    sections = [at for at in named if at not in hidden and re.match(_HEADING, body[at])]
    if len(sections) != 1 or body[sections[0]].startswith("###"):
        return fields if len(fields) == 1 else []
    end = next((at for at in headings if at > sections[0]), len(body))
    lines = [body[at] for at in range(sections[0] + 1, end) if at not in hidden and body[at].strip("-= \t")]
    # Where headings are underlined or in bold, it is not known where the section ends.
    return lines if body[sections[0]].startswith("#") else lines[:1]


def _successor(text: str) -> str:
    """A file, or a record's number."""
    linked = [*links.inline(text), *links.to_files(text)]
    number = re.search(rf"(?i)by\W*{_NUMBERED.removeprefix('(?i)')}", text)
    return str(linked[0]) if linked else f"ADR-{number[1]:0>4}" if number else ""


def number_keys(path: str) -> list[str]:
    """The key under which a record is found by its number."""
    name = path.rpartition("/")[2]
    number = re.match(_NUMBERED, name.rpartition(".")[0]) if name[0].isdigit() or name[:3].lower() == "adr" else None
    return [f"adr-{number[1]:0>4}"] if number else []
