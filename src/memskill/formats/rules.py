"""An instruction file, such as `CLAUDE.md`, rule by rule. A rule is an item of a list, or a paragraph."""

from __future__ import annotations

import re

from memskill.entry import Value
from memskill.formats import frontmatter, note
from memskill.formats.document import Document
from memskill.text import claims, markup

_ITEM = r"\s*(?:>\s*)*(?:[-*+]|\d+[.)])\s+(?:\[[ x]\]\s+)?"
_HEADING = r"#{1,6}\s+(.*)"
_IMPORT = r"(?:^|\s)@(\S+\.md)\b"
_OURS = ("<!-- memskill:begin -->", "<!-- memskill:end -->")
_LONGEST_LEAD = 4  # words


class Rule(Value):
    file: str
    start: int  # its first line, from 0
    end: int
    text: str
    heading: str = ""
    code: str = ""  # the fenced block that follows it


class RuleFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.document = Document(path, data)
        lines = self.document.lines
        start = frontmatter.span(lines)
        head = note.read(lines[:start], path) if start else None
        self.paths = head.paths if head and not head.always else ()
        # Cursor takes a rule that is not marked `alwaysApply` only when it is asked for.
        self.is_conditional = bool(self.paths) or (path.endswith(".mdc") and not (head and head.always))
        self.imports: list[str] = []
        self.rules: list[Rule] = []
        self._read(start)

    def _read(self, start: int) -> None:
        lines = self.document.lines
        hidden = markup.hidden(lines)
        heading, lead, is_open, is_ours = "", "", False, False
        for at in range(start, len(lines)):
            line = lines[at].rstrip()
            is_ours = line == _OURS[0] or (is_ours and lines[at - 1].rstrip() != _OURS[1])
            if hidden.get(at) == "fence" and self.rules and self.rules[-1].heading == heading and not is_ours:
                self.rules[-1] = self.rules[-1]._replace(code=f"{self.rules[-1].code}{line}\n")
            if at not in hidden and not is_ours:
                self.imports += re.findall(_IMPORT, line)
            title, item = re.match(_HEADING, line), re.match(_ITEM, line)
            if title and at not in hidden:
                heading = lead = title[1].strip("# ")
            if title or at in hidden or is_ours or not re.search(r"\w", re.sub(_IMPORT, "", line)):
                is_open = False
            elif is_open and not item and not line.startswith("|"):
                self.rules[-1] = self.rules[-1]._replace(end=at + 1, text=f"{self.rules[-1].text} {line.strip()}")
            else:
                text = _led(lead, line[item.end() :]) if item else line.strip()
                self.rules.append(Rule(file=self.path, start=at, end=at + 1, text=text, heading=heading))
                lead, is_open = lead if item else line.strip(), True

    def with_text(self, rule: Rule, text: str) -> tuple[list[str], list[str]]:
        """A rule's lines as they are, and as they would be with another text."""
        old = self.document.lines[rule.start : rule.end]
        item = re.match(_ITEM, old[0])
        return old, [(item[0] if item else "") + text]


def _led(lead: str, item: str) -> str:
    """Under "Don't:" or "Avoid", an item means the opposite of what it says alone."""
    lead = lead.strip("*_: ")
    is_denial = len(lead.split()) <= _LONGEST_LEAD and re.search(claims.NEGATION, lead.casefold().replace("’", "'"))
    return f"{lead}: {item}" if is_denial else item
