"""inbox, recordnow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from memskill import Vault
from memskill.cli import completion, views
from memskill.cli.common import Run, command, say
from memskill.cli.recording import quote_option, report, saving_to
from memskill.errors import MemskillError, UsageError
from memskill.results import Notice, Proposal, Saved

_MOST_LINES = 6


def _json(vault: Vault, proposal: Proposal) -> dict[str, Any]:
    entries = {"entry": views.entry_json(proposal.entry), "base": proposal.base and views.entry_json(proposal.base)}
    return proposal._asdict() | entries | {"replaces": proposal.replaces or None, "diff": vault.inbox.diff(proposal)}


def _lines(vault: Vault, proposal: Proposal, *, whole: bool) -> Iterator[str]:

    entry, diff = proposal.entry, vault.inbox.diff(proposal)
    yield f"{views.dim(proposal.id)}  {views.bold(entry.title)}  {views.dim(f'({vault.inbox.action(proposal)})')}"
    yield from (f"        {views.diff_line(line)}" for line in diff[: None if whole else _MOST_LINES])
    if diff[_MOST_LINES:] and not whole:
        yield views.dim(f"          {len(diff) - _MOST_LINES} more lines: memskill inbox show {proposal.id}")
    yield from (views.dim(f"          Why: {reason}") for reason in proposal.reasons)
    if entry.source.startswith("http") and not whole:
        yield views.dim(f"          From {entry.source}")
    if whole:
        yield views.dim(f"          {entry.type}, {entry.confidence}, from {entry.source}")
        if entry.quote:
            yield views.dim(f'          The user said: "{entry.quote}"')
        yield views.dim(f"          It waits because {proposal.reason}.")


def _edit(run: Run, vault: Vault, proposal: Proposal, given: dict[str, str | None], quote: str) -> None:

    if run.can_ask and not any(given.values()):
        given = {"text": click.edit(proposal.entry.text + "\n", extension=".md", require_save=False)}
    edited = vault.inbox.reword(proposal.id, quote=quote, **given)
    run.answer({"outcome": "proposed", "proposal": _json(vault, edited)}, _lines(vault, edited, whole=True))


def _rejected(proposal: Proposal) -> str:
    return f'Rejected "{proposal.entry.title}". Undo: memskill inbox restore {proposal.id}'


def _restore(run: Run, vault: Vault, ids: Sequence[str], quote: str) -> None:
    """With no ids, list the answers that can be taken back."""
    if ids:
        _answered(run, vault, [vault.inbox.restore(each, quote=quote) for each in dict.fromkeys(ids)], [])
        return
    found = vault.inbox.answered()
    rows = [_json(vault, each.proposal) | {"answer": each.answer} for each in found]
    lines = [f"{views.dim(each.proposal.id)}  {each.answer}  {each.proposal.entry.title}" for each in found]
    advice = "To take an answer back: memskill inbox restore ID" if found else "No proposal was answered lately."
    run.answer({"proposals": rows}, [*lines, advice])


def _answered(
    run: Run, vault: Vault, saved: Sequence[Saved], rejected: Sequence[Proposal], conflicts: Sequence[Proposal] = ()
) -> None:
    """`conflicts` are those that --all passed over."""
    for each in saved:
        vault.announce(each)
    lines = [vault.receipt(each) for each in saved]
    lines += map(_rejected, rejected)
    data = {"saved": [views.saved_json(each) for each in saved], "rejected": [each.id for each in rejected]}
    notices = [notice for each in saved for notice in each.warnings]
    for conflict in conflicts:
        message = (
            f'The conflict over "{conflict.entry.title}" still waits, as --all takes none. '
            f"Answer it with `memskill inbox approve {conflict.id}` or `reject {conflict.id}`."
        )
        notices.append(Notice(code="conflict", message=message))
    run.answer(data, lines or ["Nothing was changed." if conflicts else "There was nothing to answer."], notices)


def _review(run: Run, vault: Vault, proposals: Sequence[Proposal]) -> None:
    """One key for each, with no Enter. Each answer holds at once, so leaving early loses none."""
    if not run.can_ask:
        raise click.UsageError("This asks at a terminal. Elsewhere, use `memskill inbox approve ID` or `reject ID`.")
    for number, proposal in enumerate(proposals, 1):
        # Approving one may settle another.
        if proposal.id not in (each.id for each in vault.inbox.waiting()):
            continue
        say("\n".join([f"\n{number} of {len(proposals)}", *_lines(vault, proposal, whole=True)]))
        try:
            if not _answer_by_key(vault, proposal):
                break
        except MemskillError as error:
            say(str(error))
    left = len(vault.inbox.waiting())
    say(f"\n{views.count(left, 'proposal waits', 'proposals wait')}." if left else "The inbox is empty.")


def _answer_by_key(vault: Vault, proposal: Proposal) -> bool:
    """Return whether to go on."""
    keys = {"y": "yes", "p": "yes, for me alone", "e": "edit", "n": "no", "s": "skip", "q": "quit"}
    if proposal.op != "write" or proposal.entry.supersedes:
        del keys["p"], keys["e"]
    say("  ".join(f"{views.bold(key)} {meaning}" for key, meaning in keys.items()))
    while (key := click.getchar().lower()) not in keys:
        pass
    if key == "e":
        text = click.edit(proposal.entry.text + "\n", extension=".md", require_save=False)
        edited = vault.inbox.reword(proposal.id, text=text)
        say("\n".join(_lines(vault, edited, whole=False)))
        return _answer_by_key(vault, edited)
    if key == "n":
        say(_rejected(vault.inbox.reject(proposal.id)))
    elif key in "yp":
        say(vault.receipt((vault.saving_to("private") if key == "p" else vault).inbox.approve(proposal.id)))
    return key != "q"


@command("inbox")
@click.argument(
    "action",
    type=click.Choice(["list", "review", "show", "diff", "edit", "approve", "reject", "restore"]),
    default="list",
)
@click.argument("ids", metavar="[ID]...", nargs=-1, shell_complete=completion.proposals)
@click.option("--all", "everything", is_flag=True, help="approve, reject: every proposal, but no conflict.")
@click.option("--keep-both", is_flag=True, help="approve: save the new entry, and let the old one stand too.")
@click.option("--shared", is_flag=True, help="approve: save the new entry for the team.")
@click.option("--private", is_flag=True, help="approve: save the new entry for yourself.")
@click.option("--text", metavar="TEXT", help="edit: the new text. At a terminal, by default, your editor opens.")
@click.option("--title", metavar="TEXT", help="edit: the new title.")
@quote_option
def inbox(
    run: Run, action: str, ids: tuple[str, ...], everything: bool, keep_both: bool, quote: str, **given: Any
) -> None:
    """Review the writes that wait for your word. One that you reject is not proposed again.

    `restore` takes an answer back, and with no ID lists those of the last 30 days.

    \b
    memskill inbox
    memskill inbox review
    memskill inbox show p4m8s1zr
    memskill inbox approve p4m8s1zr p9c2k7wd
    """

    if action in ("edit", "approve", "reject") and (bool(ids) == everything or (action == "edit" and len(ids) != 1)):
        every = "" if action == "edit" else ", or --all"
        raise click.UsageError(f"Give the id of a proposal to {action}{every}. `memskill inbox` lists them.")
    vault = saving_to(run.vault(), given)
    if action == "restore":
        _restore(run, vault, ids, quote)
        return
    chosen = vault.inbox.named(ids) if ids else vault.inbox.waiting()
    conflicts = [] if ids else [each for each in chosen if each.op == "conflict"]
    if everything and action in ("approve", "reject"):
        chosen = [each for each in chosen if each not in conflicts]
    if action == "review":
        _review(run, vault, chosen)
    elif action == "edit":
        _edit(run, vault, chosen[0], given, quote)
    elif action == "approve" and len(ids) == 1:
        report(run, vault, vault.inbox.approve(ids[0], quote=quote, keep_both=keep_both))
    elif action == "approve":
        # Approving one may settle another.
        still = (each.id for each in chosen if each in vault.inbox.waiting())
        approved = [vault.inbox.approve(each, quote=quote, keep_both=keep_both) for each in still]
        _answered(run, vault, approved, [], conflicts)
    elif action == "reject" and len(ids) == 1:
        rejected = vault.inbox.reject(ids[0])
        run.answer({"outcome": "rejected", "proposal": rejected.id}, [_rejected(rejected)])
    elif action == "reject":
        _answered(run, vault, [], [vault.inbox.reject(each.id) for each in chosen], conflicts)
    else:
        lines = (line for each in chosen for line in _lines(vault, each, whole=action != "list"))
        run.answer({"proposals": [_json(vault, each) for each in chosen]}, lines)
        if not run.as_json:
            say(
                "Answer with `memskill inbox approve ID` or `reject ID`; --all takes every one but a conflict. "
                "`memskill inbox review` takes one key for each."
                if chosen
                else "The inbox is empty."
            )


@command("recordnow")
@click.argument("answer", metavar="[all|none|1,2]", nargs=-1)
@click.option("--add", multiple=True, metavar="TEXT", help="A candidate of the agent's own. Repeatable.")
@click.option(
    "--session", default="", envvar="MEMSKILL_SESSION", metavar="ID", help="By default, the latest conversation."
)
@quote_option
def recordnow(run: Run, answer: tuple[str, ...], add: tuple[str, ...], session: str, quote: str) -> None:
    """List what a conversation has yielded, and save what you pick. The rest is rejected.

    \b
    memskill recordnow --add "Seed the database before the e2e tests"
    memskill recordnow 1,2
    """

    vault, picked = run.vault(), " ".join(answer)
    if add or not picked:
        found = vault.conversation(session).candidates.listed(add)
    if not picked:
        lines = [
            f"{n}. {views.clipped(each.entry.text, 4)}\n   {views.dim(vault.inbox.action(each))}"
            for n, each in enumerate(found, 1)
        ]
        rows = [_json(vault, each) | {"number": n} for n, each in enumerate(found, 1)]
        run.answer(
            {"candidates": rows},
            lines or ["Nothing in this conversation waits to be saved. To save something anyway: memskill remember"],
        )
        if not (found and run.can_ask):
            if found and not run.as_json:
                say("Answer with `memskill recordnow all`, `1,2` or `none`. What you do not pick is rejected.")
            return
        say("What you do not pick is rejected, and not proposed again. Ctrl-C leaves them all in the inbox.")
    while True:
        try:
            typed = picked or click.prompt("Save which? all, none, or numbers such as 1,2", err=True)
            _answered(run, vault, *vault.conversation(session).candidates.pick(typed, quote))
            return
        except UsageError as error:
            if picked:
                raise
            say(str(error))
