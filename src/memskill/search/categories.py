"""Which category a text belongs to, by the keywords in `knowledge-base/_index.json`."""

from __future__ import annotations

import re

from memskill import limits
from memskill.errors import RefusedError
from memskill.formats.listings import KNOWLEDGE_INDEX, Catalog, Category
from memskill.storage import files
from memskill.text import claims
from memskill.text.terms import STOP, stems, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_RESERVED = r"con|prn|aux|nul|com\d|lpt\d|memory|journal|log|claude|agents|gemini|readme"
LONGEST_SLUG = 60
# Everyday subjects that belong in a starter category, though mem-skill's keywords leave them out.
_ALSO = {
    "frontend-dev": "browser DOM JSX Tailwind Angular Vite webpack",
    "backend-dev": "SQL Postgres PostgreSQL MySQL SQLite Redis endpoint Django Flask FastAPI Rails",
    "workflow": "git commit branch rebase lint lockfile Makefile",
}


def listed(root: str) -> list[Category]:
    try:
        return Catalog(KNOWLEDGE_INDEX, files.read_memory(root, KNOWLEDGE_INDEX, limits.FILE_BYTES)).categories
    except (OSError, RefusedError):
        return []


def _keywords(category: Category) -> list[str]:
    subjects = (keyword for keyword in category.keywords if not claims.is_negation(keyword))
    listed = [*subjects, category.id, *_ALSO.get(category.id, "").split()]
    return [*listed, *(part for keyword in listed if "/" in keyword for part in keyword.split("/"))]


def fits(categories: Sequence[Category], text: str) -> dict[str, int]:
    """For each category's file, how many of its keywords the text holds. `Java` does not match `JavaScript`."""
    phrases = {
        category.file: {tuple(words(part.casefold())) for part in _keywords(category)} for category in categories
    }
    written = words(text.casefold())
    stem = stems([*written, *(word for listed in phrases.values() for phrase in listed for word in phrase)])
    have = {stem[word] for word in written if word not in STOP}
    counts = {
        file: len(
            {tuple(map(stem.get, phrase)) for phrase in listed if phrase and all(stem[w] in have for w in phrase)}
        )
        for file, listed in phrases.items()
    }
    return {file: count for file, count in counts.items() if count}


def parts(text: str) -> list[str]:
    """The words of a text as a file's name spells them."""
    spelled = " ".join(words(text.casefold())).replace("++", "pp").replace("#", "sharp")
    return re.findall(r"[^\W_]+", spelled)


def slug(text: str, fallback: str) -> str:
    """A file name that is the same, and legal, on every system. Files are found again by it, so it must not change."""
    name = "-".join(parts(text)).encode()[:LONGEST_SLUG].decode(errors="ignore").strip("-")
    return f"{name}-{fallback}" if re.fullmatch(_RESERVED, name) else name or fallback


def file_name(text: str, fallback: str) -> str:
    """The name for a new file that people will read. It keeps the text's negation, even where it is cut short."""
    text = claims.spelled(text)
    name, whole = slug(text, fallback), parts(text)
    if len("-".join(whole).encode()) <= LONGEST_SLUG:
        return name
    # The last word may be half of one.
    kept = whole[: name.count("-")]
    lost = claims.lost_negation(kept, whole[len(kept) :])
    return "-".join([*kept, slug(" ".join(lost), fallback)]) if lost else name


def new(name: str, keywords: Sequence[str]) -> Category:
    # A link whose file starts with `skill-` means the experience folder.
    category = re.sub("^skill-", "skills-", file_name(name, "notes"))
    shown = name if name != name.casefold() else name.replace("-", " ").title()
    return Category(id=category, name=shown, keywords=tuple(keywords), file=f"{category}.md")


def suggest(keywords: Sequence[str]) -> Category:
    """A category for a subject that has none."""
    subjects = [n for n, keyword in enumerate(keywords) if not claims.is_negation(keyword)][:2]
    return new(" ".join(keywords[: max(subjects, default=0) + 1]), keywords)


def suggestion(root: str, keywords: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
    """A name and keywords for a new category, if none of a vault's fits."""
    if not keywords or fits(listed(root), " ".join(keywords)):
        return None
    return suggest(keywords).id, tuple(keywords)
