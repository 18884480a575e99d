"""The failures that memskill expects. Each message says what to do next, and `code` is stable."""


class MemskillError(Exception):
    """The base of every expected failure."""

    code = "failed"


class UsageError(MemskillError, ValueError):
    """An argument makes no sense."""

    code = "usage"


class NoVaultError(MemskillError):
    """There is no vault where one was looked for."""

    code = "no-vault"


class NotFoundError(MemskillError, LookupError):
    """No entry, change or proposal has that id."""

    code = "not-found"


class RefusedError(MemskillError):
    """The policy or the screen does not allow the write."""

    code = "refused"


class ConflictError(MemskillError):
    """Going on would lose a later change."""

    code = "conflict"


class ReadOnlyError(MemskillError):
    """The vault or the state folder cannot be written."""

    code = "read-only"


class BusyError(MemskillError):
    """Another process has held the vault's lock for too long."""

    code = "busy"


class FormatError(MemskillError):
    """A file cannot be edited safely until it is mended by hand."""

    code = "format"


class HistoryError(MemskillError):
    """Git is missing, or the history cannot be read or written."""

    code = "history"


class SourceError(MemskillError):
    """A file or URL cannot be ingested."""

    code = "source"


class EngineError(MemskillError):
    """A search engine cannot be set up or reached."""

    code = "engine"


class RemoteError(MemskillError):
    """A sync's remote cannot be reached, or refuses."""

    code = "remote"


class ModelError(MemskillError):
    """A model cannot be found, downloaded or loaded."""

    code = "model"


class ReflectionError(MemskillError):
    """The model that reflects cannot be run, or its answer cannot be used."""

    code = "reflection"
