"""Our marked block in a Markdown file of instructions."""

from __future__ import annotations

import re

from memskill.errors import FormatError

BEGIN, END = "<!-- memskill:begin -->", "<!-- memskill:end -->"


def _span(file: str, text: str) -> tuple[int, int] | None:
    marks = list(re.finditer(f"^({BEGIN}|{END})[ \t\r]*(\n|\\Z)", text, re.MULTILINE))
    if not marks:
        return None
    if [mark[1] for mark in marks] != [BEGIN, END]:
        raise FormatError(
            f"{file} needs one {BEGIN} line and then one {END} line, or neither, so it was left alone. "
            "Mend it, then try again."
        )
    return marks[0].start(), marks[1].end()


def put(file: str, text: str, body: str) -> str:
    block = f"{BEGIN}\n{body}\n{END}\n"
    if span := _span(file, text):
        return text[: span[0]] + block + text[span[1] :]
    return text + ("" if not text else "\n" if text.endswith("\n") else "\n\n") + block


def drop(file: str, text: str) -> str:
    if not (span := _span(file, text)):
        return text
    before, after = text[: span[0]], text[span[1] :]
    # The blank line goes too, unless it now parts two paragraphs.
    return (before[:-1] if before.endswith("\n\n") and after[:1] in ("", "\n") else before) + after
