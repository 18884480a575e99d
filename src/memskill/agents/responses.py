"""What each event does, and how that reaches the model and the user in each client."""

from __future__ import annotations

from memskill.adapters.clients import ANSWER, COMPACT, END, FAILURE, PROMPT, START, STOP, TOOL
from memskill.agents import events
from memskill.results import Reply
from memskill.storage import places, sessions, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.agents.events import Event

_LINE_BYTES = 800


def respond(event: Event, chosen: str | None, deadline: float) -> dict[str, object]:
    place = places.find(event.cwd, chosen)
    if place is None and not places.any_beyond_projects():
        return {}
    client, home = event.client, place or places.personal()
    usage.note_hook(home, client.name)
    if not event.is_subagent:
        _sync(event, place)
    reply = Reply()
    try:
        if event.kind not in (TOOL, FAILURE) or not _is_idle(event, home):
            reply = _reply(event, place, deadline)
    except Exception as error:  # noqa: BLE001 - a start that fails each time must still be able to say so
        usage.note_fault(f"{type(error).__name__}: {error}")
    recalled, heading, brief = reply.line.partition("memskill brief:\n")
    lines = [recalled.rstrip("\n"), *(f"({notice.message})" for notice in reply.warnings if recalled)]
    is_start = event.kind == START or (event.kind == PROMPT and START not in client.hears)
    # What waits to be told to the user is left for their own conversation.
    if is_start and not event.is_subagent and (fault := usage.take_fault()):
        lines.append(f"memskill: a hook failed: {fault}")
    line = "\n".join(filter(None, lines))[:600].encode("utf-8", "replace")[:_LINE_BYTES].decode(errors="ignore")
    if client.tells_user and event.kind != END and not event.is_subagent:
        room = _LINE_BYTES - len(line.encode())
        waiting = usage.take_receipts(home, room)
        if not waiting and event.kind not in (TOOL, FAILURE):
            # A command with --global leaves its line in the personal vault.
            waiting = usage.take_receipts(places.personal(), room)
        line = "\n".join(filter(None, (line, *waiting)))
    if client.tells_user:
        return events.output(event, reply.text, "\n".join(filter(None, (line, heading + brief))))
    relay = [line and f"Pass this on to the user, in one line: {line}", brief and "Show the user the brief first."]
    return events.output(
        event, "\n\n".join(filter(None, (reply.text, *relay))) if event.kind in client.hears else "", ""
    )


def _sync(event: Event, place: places.Place | None) -> None:
    """Gemini's, OpenCode's and Hermes's first prompt is their start, and OpenCode ends a session only to delete it."""
    client = event.client
    stands_in = (event.kind == PROMPT and START not in client.events.values()) or (event.kind, client.name) == (
        STOP,
        "opencode",
    )
    if (event.kind in (START, END) and not event.is_new_context) or stands_in:
        from memskill.sharing import autosync

        autosync.at(event.kind, place)


def _is_idle(event: Event, place: places.Place) -> bool:
    """Most tool calls are, and finding that out must cost little."""
    is_followed = (event.command or event.edits) and sessions.awaits_fix(place, event.session)
    if event.skills or event.error or is_followed or "gh pr " in event.command:
        return False
    if not event.files:
        return True
    from memskill.anchors import lookup

    beside = [places.beside(place), place.unmerged if places.has_unmerged(place) else None]
    return all(lookup.finds_none(each, event.files) for each in (place, *beside) if each)


def _reply(event: Event, place: places.Place | None, deadline: float) -> Reply:
    from memskill.conversation.conversation import Conversation
    from memskill.write.access import Access

    access = Access.around(place, by="agent", folder=event.cwd)
    access.looks_once = True
    talk = Conversation(access, event.session, deadline, event.context, event.client.name)
    hears = event.client.hears
    if event.kind == START:
        return talk.start(is_new=event.is_new_context)
    if event.kind == COMPACT:
        talk.forget_context(start_is_due=True)
    elif event.kind == PROMPT:
        return talk.prompt(event.prompt, hooked=True, is_subagent=event.is_subagent, may_start=START not in hears)
    elif event.kind in (ANSWER, STOP, END) and event.is_subagent:
        # Its answer is not to the user. Only in a session of its own has it a turn to end, and candidates to keep.
        if event.context in ("", event.session):
            talk.answered("")
    elif event.kind in (ANSWER, STOP, END):
        talk.answered(event.answer, is_over=event.kind != ANSWER)
        if event.kind != ANSWER:
            talk.checkpoint()
        if event.kind == END:
            talk.preview_upkeep()
    else:
        reply = talk.tool(event.skills, event.files, event.error, later=event.kind not in hears)
        return talk.command(reply, event.command, event.output, event.error, event.edits)
    return Reply()
