"""A file's bytes as lines that can be edited and written back with every other byte intact."""

from __future__ import annotations

import codecs
import re

from memskill.errors import FormatError
from memskill.results import Problem
from memskill.text import encoding

# The codec that writes a file's text after each byte order mark.
_AFTER_BOM = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}
_UNREADABLE = "[\0\ud800-\udfff]"
_NOT_TEXT = "holds bytes that are not text; save it as UTF-8"
_MOST_PROBLEMS = 100


class Document:
    """`lines` have no endings, and show a byte that cannot be decoded as U+FFFD."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.problems: list[Problem] = []
        text, self._encoding = encoding.decode(data)
        self._bom = b""
        for bom, codec in _AFTER_BOM.items():
            if data.startswith(bom) and codec.startswith(self._encoding):
                self._bom, self._encoding = bom, codec
        self._newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        if "\r" in text and "\n" not in text:
            self._newline = "\r"
        end = self._newline[-1]
        self._raw = re.findall(f"[^{end}]*{end}|[^{end}]+", text)
        self.lines = [line.rstrip("\r\n") for line in self._raw]
        # Some editors and web pages hand over a text with no ordinary spaces.
        if "\xa0" in text and text.count("\xa0") > text.count(" "):
            self.lines = [line.replace("\xa0", " ") for line in self.lines]
        if "\0" in text or (not text.isascii() and re.search(_UNREADABLE, text)):
            masked = [re.sub(_UNREADABLE, "\ufffd", line) for line in self.lines]
            self.report(next(n for n, line in enumerate(masked) if line != self.lines[n]), _NOT_TEXT)
            self.lines = masked
        elif self._encoding == "cp1252" and not data.decode("utf-8", "ignore").isascii():
            # One stray byte in a UTF-8 file garbles all its other signs, so the user is told where that byte is.
            self.report(data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n"), _NOT_TEXT)

    def report(self, index: int, message: str) -> None:
        problem = Problem(path=self.path, line=index + 1, message=message)
        if len(self.problems) < _MOST_PROBLEMS and problem not in self.problems:
            self.problems.append(problem)

    def splice(self, start: int, end: int, lines: list[str]) -> None:
        """Replace `lines[start:end]`. A line that stays the same keeps its bytes."""
        kept: dict[str, list[str]] = {}
        for line, raw in zip(self.lines[start:end], self._raw[start:end], strict=True):
            kept.setdefault(line, []).append(raw)
        open_ended = bool(self._raw) and not self._raw[-1].endswith(self._newline[-1])
        self._raw[start:end] = [kept[line].pop(0) if kept.get(line) else line + self._newline for line in lines]
        self.lines[start:end] = lines
        if open_ended and self._raw:
            self._raw = [raw if raw.endswith(self._newline[-1]) else raw + self._newline for raw in self._raw]
            self._raw[-1] = self._raw[-1].removesuffix("\n").removesuffix("\r")

    def append(self, lines: list[str]) -> None:
        self.splice(len(self.lines), len(self.lines), lines)

    @property
    def raw_lines(self) -> list[str]:
        """The lines as they are written, line endings included."""
        return list(self._raw)

    @property
    def text(self) -> str:
        """The decoded text, line endings included."""
        return "".join(self._raw)

    def encode(self, text: str | None = None) -> bytes:
        """The bytes to write: of the lines, or of `text` in this file's encoding."""
        try:
            return self._bom + (self.text if text is None else text).encode(self._encoding, "surrogateescape")
        except UnicodeError:
            raise FormatError(
                f"{self.path} is in {self._encoding} and cannot hold this text. Save it as UTF-8, then try again."
            ) from None
