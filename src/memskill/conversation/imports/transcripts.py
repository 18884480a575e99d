"""Opening a client's transcript, which may be hundreds of megabytes."""

from __future__ import annotations

import codecs
import os

from memskill.adapters import transcripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from memskill.adapters.transcripts import Record

_TAIL_BYTES = 1_000_000


def records(path: str) -> Iterator[Record]:
    with open(path, "rb") as raw:
        encoding = "utf-16" if raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    with open(path, encoding=encoding, errors="replace" if encoding == "utf-16" else "surrogateescape") as file:
        # Gemini once kept a conversation as one JSON object.
        yield from transcripts.records(map(_mended, [file.read()] if path.endswith(".json") else file))


def _mended(line: str) -> str:
    """A line that is not UTF-8 was saved as Windows-1252, or is damaged."""
    if line.isascii():
        return line
    data = line.encode("utf-8", "surrogateescape")
    return data.decode("cp1252" if data.decode("utf-8", "ignore").isascii() else "utf-8", "replace")


def last_answer(client: str, path: str) -> str:
    try:
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
            found = transcripts.steps(client, transcripts.records(file.read().decode(errors="replace").split("\n")))
    except OSError:
        return ""
    return found[-1].text if found and found[-1].by == transcripts.AGENT else ""
