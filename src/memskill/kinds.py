"""Which format a file is in. Its path inside the vault decides."""

from __future__ import annotations

TOPIC = "topic"
JOURNAL = "journal"
NOTE = "note"
TURNS = "turns"
SECTIONS = "sections"
MEMORY_INDEX = "memory-index"
CATALOG = "catalog"
OTHER = "other"
ENTRY_KINDS = (TOPIC, JOURNAL, NOTE)

# Cursor's rules end in `.mdc`. Under any ending but the first, a file can only be a note.
MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")

KNOWLEDGE = "knowledge-base"
EXPERIENCE = "experience"
JOURNAL_FILE = "JOURNAL.md"
ARCHIVE = "_archive"
# Where the rules are copied that a client does not load: those for any task, and those for some.
GENERAL_RULES, CONDITIONAL_RULES = f"{KNOWLEDGE}/general.md", f"{KNOWLEDGE}/conditional.md"
# In the conversation log. Retention covers this folder alone, and so spares what a program added with `add_turns`.
CAPTURED = "captured"
# Beside it, what reflection says of each of those conversations, which is kept as long.
SUMMARIES = "summaries"
TURNS_SUFFIX = ".memskill-turns.md"
SECTIONS_SUFFIX = ".memskill-sections.md"
# The source of the notes that `consolidate` writes.
SUMMARY_SOURCE = "consolidate"


def kind_of(path: str) -> str:
    folder, _, name = path.rpartition("/")
    if folder in (KNOWLEDGE, EXPERIENCE) and name == "_index.json":
        return CATALOG
    if not name.lower().endswith(".md"):
        return NOTE if name.endswith(MARKDOWN) else OTHER
    if name.endswith(TURNS_SUFFIX):
        return TURNS
    if name.endswith(SECTIONS_SUFFIX):
        return SECTIONS
    if folder in (KNOWLEDGE, EXPERIENCE):
        return TOPIC
    if name == JOURNAL_FILE or (f"/{folder}".endswith("/journal") and len(name) == 10 and name[:4].isdigit()):
        return JOURNAL
    return MEMORY_INDEX if name == "MEMORY.md" else NOTE


def stem(path: str) -> str:
    """A path without the ending that makes it Markdown."""
    return path.rpartition(".")[0] if path.lower().endswith(MARKDOWN) else path


def journal_of(path: str) -> str:
    """The journal that a month file belongs to. A journal belongs to itself."""
    return path if path.endswith(JOURNAL_FILE) else path[: -len("journal/YYYY-MM.md")] + JOURNAL_FILE


def is_archived(path: str) -> bool:
    return path.startswith(f"{ARCHIVE}/")


def is_conflict_copy(path: str) -> bool:
    """Whether a sync client made this file to keep the losing side of a conflict."""
    name = path.rpartition("/")[2].lower()
    return "conflicted copy" in name or ".sync-conflict-" in name or "(conflict" in name


PURGED_MARK = "[purged]"
