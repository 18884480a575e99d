"""Memory for coding agents, kept in Markdown that you own.

What this module and `memskill.engines` export is the public API. Every other module is private.
"""

from memskill.version import VERSION

__version__ = VERSION

# Loaded on first use, because a hook imports this package on every prompt.
_HOMES = {
    "Vault": "memskill.vault",
    "Entry": "memskill.entry",
    "Turn": "memskill.entry",
    "Hit": "memskill.results",
    "Pack": "memskill.results",
    "Saved": "memskill.results",
    "Change": "memskill.results",
    "MemskillError": "memskill.errors",
}
__all__ = ["Change", "Entry", "Hit", "MemskillError", "Pack", "Saved", "Turn", "Vault"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry, Turn
    from memskill.errors import MemskillError
    from memskill.results import Change, Hit, Pack, Saved
    from memskill.vault import Vault
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'memskill' has no attribute {name!r}")
        return getattr(__import__(_HOMES[name], fromlist=[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
