"""turn, mcp, and the help page of hook."""

from __future__ import annotations

import click

from memskill.cli import views
from memskill.cli.common import Command, Run, command, say, text_of
from memskill.storage.contexts import BRIEF_HEADING


@command("turn", takes_text=True)
@click.argument("prompt", nargs=-1)
@click.option("--session", default="", envvar="MEMSKILL_SESSION", metavar="ID", help="Names the conversation.")
@click.option("--skill", multiple=True, metavar="ID", help="A skill that is in use. Repeatable.")
@click.option("--new", is_flag=True, help="The context is new or was compacted: offer entries again, and preferences.")
def turn(run: Run, prompt: tuple[str, ...], session: str, skill: tuple[str, ...], new: bool) -> None:
    """Run the loop on one prompt, for an agent that has no hook.

    It prints what the agent should know, often nothing. With no PROMPT, it reads standard input.

    \b
    memskill turn --session 42 "write a landing page for AMD"
    """
    if not prompt and not skill and run.can_ask:
        raise click.UsageError("Give the user's prompt, as an argument or on standard input.")
    vault = run.vault()
    talk = vault.conversation(session)
    if new:
        talk.forget_context(start_is_due=True)
    # Without a stop event, only the next prompt shows that the last turn is over.
    run.vault().conversation(session).answered("")
    reply = talk.prompt(text_of(prompt or ([] if skill else ["-"])), skill)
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
    # The brief is in the text already, and an agent's shell shows it both streams.
    if (line := reply.line.partition(BRIEF_HEADING)[0].rstrip()) and not run.as_json:
        say(line)


@click.command("hook", cls=Command)
@click.argument("client")
@click.argument("event", required=False)
@click.option("--vault", metavar="DIR", help="Use this vault instead of the nearest one.")
def hook(client: str, event: str | None, vault: str | None) -> None:
    """Answer a client's hook, whose payload is on standard input. It always exits 0.

    CLIENT is claude, codex, gemini, copilot, opencode, cursor or hermes, and EVENT is that client's name for the event.
    `memskill install` writes these commands for you.
    """
    from memskill.agents import hook as entry

    chosen = vault or click.get_current_context().find_root().params.get("vault")
    entry.main([client, *filter(None, [event]), *(["--vault", chosen] if chosen else [])])


@click.command("mcp", cls=Command)
@click.option("--compat", type=click.Choice(["memos"]), help="Serve MemOS's five main tools instead of memskill's.")
@click.option("--vault", metavar="DIR", help="Use this vault instead of the nearest one.")
def mcp(compat: str | None, vault: str | None) -> None:
    """Serve memory to an agent over MCP, on standard input and output.

    The client starts and ends it. While it runs, it keeps the model warm for that project's hooks.
    """
    from memskill.agents.mcp import server

    server.serve(vault or click.get_current_context().find_root().params.get("vault"), compat)
