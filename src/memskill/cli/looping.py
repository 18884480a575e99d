"""turn, and the help page of hook."""

from __future__ import annotations

import click

from memskill.cli import views
from memskill.cli.common import Command, Run, command, say, text_of


@command("turn", takes_text=True)
@click.argument("prompt", nargs=-1)
@click.option("--session", default="", envvar="MEMSKILL_SESSION", metavar="ID", help="Names the conversation.")
@click.option("--skill", multiple=True, metavar="ID", help="A skill that is in use. Repeatable.")
@click.option("--new", is_flag=True, help="The context is new or was compacted, so entries may be offered again.")
def turn(run: Run, prompt: tuple[str, ...], session: str, skill: tuple[str, ...], new: bool) -> None:
    """Run the loop on one prompt, for an agent that has no hook.

    It prints what the agent should know, often nothing. With no PROMPT, it reads standard input.

    \b
    memskill turn --session 42 "write a landing page for AMD"
    """
    if not prompt and not skill and run.can_ask:
        raise click.UsageError("Give the user's prompt, as an argument or on standard input.")
    vault = run.vault()
    if new:
        vault.new_context(session)
    reply = vault.turn(text_of(prompt or ([] if skill else ["-"])), session=session, skills=skill)
    suggestion = reply.suggestion or (None if reply.hits or reply.cue else vault.suggest_category(reply.keywords))
    data = {
        "text": reply.text,
        "hits": [views.hit_json(hit) for hit in reply.hits],
        "keywords": reply.keywords,
        "switched": reply.switched,
        "cue": reply.cue,
        "suggestion": suggestion and {"category": suggestion[0], "keywords": suggestion[1]},
    }
    run.answer(data, filter(None, [reply.text]), reply.warnings)
    if reply.line and not run.as_json:
        say(reply.line)


@click.command("hook", cls=Command)
@click.argument("client")
@click.argument("event", required=False)
@click.option("--vault", metavar="DIR", help="Use this vault instead of the nearest one.")
def hook(client: str, event: str | None, vault: str | None) -> None:
    """Answer a client's hook, whose payload is on standard input. It always exits 0.

    CLIENT is `claude`. The event is read from the payload.
    """
    from memskill.agents import hook as entry

    chosen = vault or click.get_current_context().find_root().params.get("vault")
    entry.main([client, *filter(None, [event]), *(["--vault", chosen] if chosen else [])])
