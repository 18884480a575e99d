"""Which clients are wired where."""

from __future__ import annotations

from memskill.adapters import targets
from memskill.adapters.targets import TARGETS, USER, ClientTarget
from memskill.errors import FormatError
from memskill.setup.install import recipes
from memskill.setup.install.ledger import Ledger
from memskill.setup.install.plan import rewritten
from memskill.storage import files


def has_hooks(target: ClientTarget, scope: str) -> bool:
    piece = recipes.hooks(target, scope)
    try:
        data = files.read(piece.path)
    except OSError:
        return False
    if not data or b"memskill" not in data:
        return False
    try:
        return rewritten(piece.path, data, lambda text: piece.remove(text or "")) != data
    except FormatError:
        return True  # it names us and cannot be read, which whoever asks has to report


def wired(scope: str, ledger: Ledger) -> list[ClientTarget]:
    """The files count as well as the ledger, since a teammate may have committed them."""
    return [
        target
        for target in TARGETS.values()
        if targets.level(target, scope) == scope
        and (target.name in ledger.wired.get(scope, []) or has_hooks(target, scope))
    ]


def around(project: str, ledger: Ledger) -> list[tuple[ClientTarget, str]]:
    """All that is wired for work in a project, at either level."""
    return [(target, scope) for scope in dict.fromkeys([project, USER]) for target in wired(scope, ledger)]
