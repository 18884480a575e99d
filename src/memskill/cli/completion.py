"""What a shell offers for an argument. Nothing here writes, loads a model, or fails aloud."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from memskill import Vault
from memskill.entry import POOLS, TYPES
from memskill.errors import MemskillError

if TYPE_CHECKING:
    from click import Context, Parameter
    from click.shell_completion import CompletionItem

    Completer = Callable[[Context, Parameter, str], list[CompletionItem]]

Offers = Iterable[tuple[str, str]]  # each word, with what it stands for

_MOST = 50


def _completer(offers: Callable[[Context], Offers]) -> Completer:
    @functools.wraps(offers)
    def complete(ctx: Context, _: Parameter, typed: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        try:
            found = {word: about for word, about in offers(ctx) if word.startswith(typed) and _is_plain(word)}
        except (MemskillError, OSError):
            return []
        return [CompletionItem(word, help=_line(about) or None) for word, about in list(found.items())[:_MOST]]

    return complete


def _is_plain(word: str) -> bool:
    """The word comes from a file that anyone may have written, and bash puts it on the command line unquoted."""
    return bool(word) and all(c.isalnum() or c in "-_." for c in word)


def _line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))[:70]


def _vault(ctx: Context) -> Vault:
    return Vault.find(".", by="agent", chosen=ctx.params.get("vault") or ctx.find_root().params.get("vault"))


def words(*offered: str) -> Completer:
    return _completer(lambda _: ((word, "") for word in offered))


def clients(*others: str) -> Completer:
    def offers(_: Context) -> Offers:
        return ((name, "") for name in (*Vault.find(".", by="agent", personal=True).clients.names, *others))

    return _completer(offers)


def _by_the_shell(kind: str) -> Completer:
    def complete(_ctx: Context, _: Parameter, typed: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        return [CompletionItem(typed, type=kind)]

    return complete


files, folders = _by_the_shell("file"), _by_the_shell("dir")
types, pools = words(*TYPES), words(*POOLS)


@_completer
def entries(ctx: Context) -> Offers:
    return ((entry.id, entry.title) for entry in _vault(ctx).listed(Vault.filter(closed=True), 0))


@_completer
def categories(ctx: Context) -> Offers:
    return ((entry.category, "") for entry in _vault(ctx).listed(Vault.filter(pool="procedure"), 0))


@_completer
def changes(ctx: Context) -> Offers:
    return ((change.id, change.message) for change in _vault(ctx).log(limit=500) if not change.undone)


@_completer
def proposals(ctx: Context) -> Offers:
    return ((each.id, each.entry.title) for each in _vault(ctx).inbox.waiting())


@_completer
def settings(ctx: Context) -> Offers:
    """A name, and after it that setting's values."""
    given = ctx.params.get("words") or ()
    known = Vault.find(".", by="agent", personal=True).setup.settings()
    if not given:
        return ((setting.name, setting.help) for setting in known)
    return ((value, "") for setting in known if [setting.name] == list(given) for value in setting.choices)
