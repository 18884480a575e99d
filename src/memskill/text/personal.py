"""Whether an entry may be about the user rather than the project. In doubt it is, since that keeps it private."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

# Code cannot tell "answer briefly" from "indent with tabs".
_TYPES = ("preference", "feedback", "user")
_FIRST_PERSON = r"(?i)(?<![\w./`-])(?:i|im|me|my|mine|myself)(?![\w/`-]|\.\w)"


def is_first_person(text: str) -> bool:
    prose = " ".join(text.split("`")[::2])
    return re.search(_FIRST_PERSON, prose) is not None


def may_be(entry: Entry) -> bool:
    return entry.type in _TYPES or is_first_person(entry.text)
