"""reflect, and reflection's part in init, import and status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from memskill import Vault, clock
from memskill.cli import views
from memskill.cli.common import Run, command, say, text_of
from memskill.errors import ReflectionError
from memskill.reports.conversation import Reflected, ReflectionCost

_TURN_ON = "memskill config reflect.command client"
_OFFER = """\
Memory can fill itself. When a conversation ends, the client that had it (Claude Code, Codex or Gemini CLI)
reads it once more, with no tools. It is sent your prompts, parts of its answers, failed commands and the
closest entries. That takes about 2,000 tokens of your quota for a conversation, and at most {daily} requests a day."""


def as_json(done: Reflected) -> dict[str, Any]:
    entries = {name: [views.entry_json(entry) for entry in getattr(done, name)] for name in ("entries", "held")}
    plain = ("conversations", "requests", "tokens", "proposals", "triggered", "changes")
    return {name: getattr(done, name) for name in plain} | entries | {"repeated": [each.id for each in done.repeated]}


def lines(done: Reflected) -> Iterator[str]:
    if done.requests:
        what = f" about {views.count(len(done.conversations), 'conversation')}" if done.conversations else ""
        yield f"Made {views.count(done.requests, 'request')}{what}, of about {done.tokens:,} tokens."
    headings = {
        "Saved for you alone:": done.entries,
        "Proposed, for `memskill inbox review`:": done.held,
        "You had to say these again, so they now start each conversation:": done.repeated,
    }
    for heading, entries in headings.items():
        if entries:
            yield heading
            yield from (f"  {views.dim(entry.id)}  {views.clipped(entry.title, 12)}" for entry in entries)
    if done.triggered:
        yield f"Gave triggers to {views.count(len(done.triggered), 'entry', 'entries')}."
    if done.changes:
        yield "Undo: " + "; ".join(f"memskill undo {change}" for change in done.changes)
    elif not (done.held or done.repeated or done.error):
        yield "Nothing lasting was found." if done.requests or done.conversations else "There is nothing new to read."


def fail_if_stopped(done: Reflected) -> None:
    """What was done before the failure is said first."""
    if done.error:
        for line in lines(done) if done.requests else ():
            say(line)
        raise ReflectionError(f"{done.error} Nothing is lost: the next run goes on from there.")


@command("reflect")
@click.option("--session", default="", metavar="NAME", help="Only this conversation, by its name or its client's id.")
@click.option("--request", is_flag=True, help="For agents: print the request, to answer it inside the conversation.")
@click.option("--answer", metavar="JSON", help="For agents: the answer to that request, or `-` for standard input.")
@click.option("--due", is_flag=True, help="For hooks: only the conversations that have ended or gone idle.")
def reflect(run: Run, session: str, request: bool, answer: str | None, due: bool) -> None:
    """Have your own model read conversations for what should last.

    It reads those that wait, or else the latest, and then gives triggers to entries that have none. What you plainly
    said is saved for you alone, and the rest follows the policy. The setting reflect.command turns it on.

    \b
    memskill config reflect.command client
    memskill reflect
    """
    if request + (answer is not None) + due > 1 or (due and session):
        raise click.UsageError("Give only one of --request, --answer and --due. --session does not go with --due.")
    reflection = run.vault().reflection
    if request:
        text = reflection.request(session)
        run.answer({"request": text}, [text or "There is nothing new to read."])
        if text and not run.as_json:
            say("Give the answer to `memskill reflect --answer -`, on standard input.")
        return
    if answer is not None:
        done = reflection.take_answer(text_of([answer]), session)
    else:
        with run.waiting("Asking the model…"):
            done = reflection.run_due() if due else reflection.run(session)
    fail_if_stopped(done)
    run.answer(as_json(done), lines(done), done.warnings)


def _cost(cost: ReflectionCost) -> str:
    parts = [
        views.count(number, name)
        for number, name in ((cost.conversations, "conversation"), (cost.comments, "review comment"))
        if number
    ]
    programs = ", ".join(f"`{each}`" for each in cost.programs)
    size = f"{views.count(cost.requests, 'request')} and about {cost.tokens:,} tokens"
    return f"Reflecting on {' and '.join(parts)} takes {size} of your quota, through {programs}."


def over_the_past(
    run: Run, vault: Vault, *, conversations: bool, reviews: bool, dry_run: bool
) -> tuple[ReflectionCost, Reflected]:
    """Say the cost first, and ask if there is anyone to ask."""
    reflection = vault.reflection
    with run.waiting("Gathering what there is to read…"):
        cost = reflection.plan_past(conversations=conversations, reviews=reviews)
    if cost.requests:
        say(_cost(cost))
    if dry_run or (cost.requests and run.can_ask and not click.confirm("Go on?", default=True, err=True)):
        return cost, Reflected()
    return cost, reflection.run_past()


def offer_at_init(run: Run, vault: Vault, wired: list[str]) -> list[str]:
    """It asks once, and only a person."""
    if not vault.reflection.is_to_offer(wired):
        return []
    if not run.can_ask:
        return [f"To have your own model read finished conversations for what should last: {_TURN_ON}"]
    say(_OFFER.format(daily=vault.setting("reflect.daily")))
    is_wanted = click.confirm("Turn reflection on?", default=True, err=True)
    vault.setup.configure("reflect.command", "client" if is_wanted else "off")
    if not is_wanted:
        return [f"Reflection is off. To turn it on later: {_TURN_ON}"]
    return ["Reflection is on. To have past conversations read too: memskill import --reflect"]


def fact(found: dict[str, Any]) -> str:
    """For `status`."""
    if not found["on"]:
        return "off" if found["command"] == "off" else "off, as capture is"
    parts = [f"{found['today']} of {found['daily']} requests today"]
    if last := found["last"]:
        parts.insert(0, f"last run {clock.age(last['time'])}, about {last['tokens']:,} tokens")
    if found["waiting"]:
        parts.append(f"{views.count(found['waiting'], 'conversation')} not yet read")
    reader = "each conversation's own client" if found["command"] == "client" else f"`{found['command']}`"
    return f"through {reader}; {'; '.join(parts)}"
