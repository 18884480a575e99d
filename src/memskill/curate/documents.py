"""A document's bytes as Markdown, and the documents in a folder, less what `.gitignore` leaves out."""

from __future__ import annotations

import io
import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec

from memskill.errors import SourceError
from memskill.formats import frontmatter
from memskill.storage import files, repository
from memskill.text import encoding

# Its sections have to fit in a file that the index reads.
_MOST_CHARACTERS = 4_000_000
_ENCODINGS = (*encoding.USUAL, "cp1251", "gb18030", "big5", "cp932", "euc_jp", "cp949")
_HTML = ("text/html", "application/xhtml+xml")
_DOCUMENTS = (".md", ".mdc", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".html", ".htm", ".pdf")

Rules = list[tuple[str, GitIgnoreSpec]]


def _decoded(data: bytes, charset: str) -> str:
    text, _ = encoding.decode(data, ("utf_16", charset) if charset else _ENCODINGS)
    start = text[:8192]
    if "\0" in start or len(re.findall(r"[\x01-\x08\x0e-\x1a]", start)) > 0.02 * len(start):
        raise SourceError("it is binary")
    return text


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


def _rules(folder: str, name: str = ".gitignore") -> Rules:
    lines = []
    with suppress(OSError):
        for line in (files.read(os.path.join(folder, name)) or b"").decode("utf-8-sig", "replace").splitlines():
            # Git passes over a pattern that it cannot read.
            with suppress(ValueError):
                GitIgnoreSpec.from_lines([line])
                lines.append(line)
    return [(folder, GitIgnoreSpec.from_lines(lines))] if lines else []


def _is_ignored(path: str, rules: Rules, *, is_folder: bool) -> bool:
    """The nearest file that has a say decides."""
    for folder, spec in reversed(rules):
        verdict = spec.check_file(os.path.relpath(path, folder) + ("/" if is_folder else "")).include
        if verdict is not None:
            return verdict
    return False


def _why_not(item: os.DirEntry[str]) -> str:
    if not item.is_file(follow_symlinks=False):
        return "it is a symlink" if item.is_symlink() else "it is no plain file"
    if item.name.lower().endswith(_DOCUMENTS):
        return ""
    with suppress(OSError), open(item.path, "rb") as file:
        if b"\0" in file.read(4096):
            return "it is binary"
    return "it is no document; name the file itself to take it as text"


def _walk(folder: str, rules: Rules) -> Iterator[tuple[str, str]]:
    rules = [*rules, *_rules(folder)]
    try:
        with os.scandir(folder) as listing:
            items = sorted(listing, key=lambda item: item.name)
    except OSError as error:
        yield folder, f"it cannot be read: {error.strerror}"
        return
    for item in items:
        is_folder = item.is_dir(follow_symlinks=False)
        if item.name[0] != "." and not _is_ignored(item.path, rules, is_folder=is_folder):
            if not is_folder:
                yield item.path, _why_not(item)
            elif item.name not in files.NEVER_ENTERED:
                yield from _walk(item.path, rules)


def in_folder(folder: str) -> list[tuple[str, str]]:
    """Each file, with the reason if it is skipped. A folder that is itself ignored was still asked for by name."""
    rules: Rules = []
    if repo := repository.around(folder):
        rules = _rules(repo.root, os.path.join(".git", "info", "exclude"))
        above = repository.upward(folder)
        for each in reversed(above[1 : above.index(repo.root) + 1]):
            rules += _rules(each)
    return list(_walk(folder, [] if _is_ignored(folder, rules, is_folder=True) else rules))
