"""A file's bytes as lines that can be edited and written back with every other byte intact."""

from __future__ import annotations

import codecs
import re

from memskill.errors import FormatError
from memskill.results import Problem

_BOMS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))
_UNREADABLE = "[\0\ud800-\udfff]"
_MOST_PROBLEMS = 100


class Document:
    """`lines` have no endings, and show a byte that cannot be decoded as U+FFFD."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self._bom, self._encoding = next(((b, e) for b, e in _BOMS if data.startswith(b)), (b"", "utf-8"))
        self._intact = True
        text = self._decode(data[len(self._bom) :])
        self._newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        if "\r" in text and "\n" not in text:
            self._newline = "\r"
        end = self._newline[-1]
        self._raw = re.findall(f"[^{end}]*{end}|[^{end}]+", text)
        self.lines = [line.rstrip("\r\n") for line in self._raw]
        # Some editors and web pages hand over a text with no ordinary spaces.
        if "\xa0" in text and text.count("\xa0") > text.count(" "):
            self.lines = [line.replace("\xa0", " ") for line in self.lines]
        if not self._intact or "\0" in text:
            self._mask()

    def _decode(self, data: bytes) -> str:
        try:
            return data.decode(self._encoding)
        except UnicodeDecodeError:
            pass
        if not self._bom and data.decode("utf-8", "ignore").isascii():
            try:
                text = data.decode("cp1252")
            except UnicodeDecodeError:
                pass
            else:
                self._encoding = "cp1252"
                return text
        self._intact = False
        return data.decode(self._encoding, "surrogateescape" if self._encoding == "utf-8" else "replace")

    def _mask(self) -> None:
        masked = [re.sub(_UNREADABLE, "\ufffd", line) for line in self.lines]
        first = next((n for n, (a, b) in enumerate(zip(masked, self.lines, strict=True)) if a != b), 0)
        self.lines = masked
        self.report(first, "holds bytes that are not text; save it as UTF-8")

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
            if not self._intact and self._encoding != "utf-8":
                raise UnicodeError
            return self._bom + (self.text if text is None else text).encode(self._encoding, "surrogateescape")
        except UnicodeError:
            raise FormatError(
                f"{self.path} is in {self._encoding} and cannot hold this text. Save it as UTF-8, then try again."
            ) from None
