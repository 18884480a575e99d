"""A document's bytes as Markdown."""

from __future__ import annotations

import codecs
import io
import logging
import re
import warnings
from contextlib import suppress

from memskill.errors import SourceError
from memskill.formats import frontmatter

# Its sections have to fit in a file that the index reads.
_MOST_CHARACTERS = 4_000_000
_HTML = ("text/html", "application/xhtml+xml")


def _decoded(data: bytes, charset: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:8192] or len(re.findall(rb"[\x01-\x08\x0e-\x1a]", data[:8192])) > 0.02 * len(data[:8192]):
        raise SourceError("it is binary")
    for encoding in filter(None, ("utf-8-sig", charset)):
        with suppress(UnicodeError, LookupError):
            return data.decode(encoding)
    from charset_normalizer import from_bytes

    # Guessing needs some length, and a few stray bytes in Western text are most often these.
    guess = from_bytes(data).best() if len(re.findall(rb"[\x80-\xff]", data)) > 0.1 * len(data) else None
    return str(guess) if guess else data.decode("cp1252", "replace")


def _html(text: str) -> tuple[str, str]:
    with warnings.catch_warnings(action="ignore"):  # of proxies, for downloads that it is never asked to do
        import trafilatura

    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
    main = trafilatura.extract(text, output_format="markdown", include_comments=False)
    tree = trafilatura.load_html(text)
    return "" if tree is None else tree.findtext(".//title") or "", main or ""


def _pdf(data: bytes) -> tuple[str, str]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise SourceError("it needs a password")
        pages = [_paragraphs(page.extract_text()) for page in reader.pages]
        title = str((reader.metadata and reader.metadata.title) or "")
    except SourceError:
        raise
    except Exception as error:  # a damaged file brings out errors of every kind
        raise SourceError(f"it is a PDF that cannot be read: {str(error)[:100]}") from error
    if not any(pages):
        raise SourceError("it is a PDF with no text, perhaps a scan")
    return title, "\n\n".join(f"## Page {number}\n\n{text}" for number, text in enumerate(pages, 1) if text)


def _paragraphs(page: str) -> str:
    """A PDF has only lines. One that ends a sentence or stops well short of the margin ends its paragraph."""
    lines = [re.sub("^[•◦▪]", "- ", line.strip()).lstrip("#") for line in page.split("\n")]
    width = max(map(len, lines))
    ends = (line.endswith((".", "!", "?", ":", "。")) or len(line) < 0.5 * width for line in lines)
    return "".join(line + ("\n\n" if is_end else " ") for line, is_end in zip(lines, ends, strict=True)).strip()


def _markdown(text: str) -> tuple[str, str]:
    lines = re.split("\r\n?|\n", text)
    title = frontmatter.read(lines)[0].get("title")
    return title if isinstance(title, str) else "", "\n".join(lines[frontmatter.span(lines) :])


def read(data: bytes, name: str, media_type: str = "", charset: str = "") -> tuple[str, str]:
    """The title that it gives itself, if any, and its text. Of a web page, only the main content."""
    if data.lstrip()[:5] == b"%PDF-":
        title, text = _pdf(data)
    else:
        text = _decoded(data, charset)
        is_html = media_type in _HTML or (not media_type and name.lower().endswith((".html", ".htm")))
        title, text = _html(text) if is_html or re.match(r"(?i)\s*<(?:!doctype )?html", text) else _markdown(text)
    if len(text) > _MOST_CHARACTERS:
        raise SourceError(f"it has over {_MOST_CHARACTERS:,} characters")
    return title, re.sub("[\ud800-\udfff]", "\ufffd", text)
