"""The brief as a conversation gets it: once for each context, for the agent and for the user."""

from __future__ import annotations

from memskill.results import Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.storage.places import Place
    from memskill.storage.sessions import Context
    from memskill.write.access import Access

_TOLD = "brief"
# What a hook's output has to spare beside the largest pack, cue and line.
_SPARE_BYTES = 1000


def news(
    access: Access, readable: Sequence[Place], context: Context, session: str, deadline: float, *, is_start: bool
) -> tuple[Reply, Context]:
    """A start also brings up to date the entries that call something open which has ended."""
    from memskill.curate.preview import take_preview
    from memskill.search import conflicts, pack

    if _TOLD in context.told:
        return Reply(), context
    if access.place in readable and not access.fallback and (access.settings.get("brief.start") or not is_start):
        from memskill.brief.work import Work
        from memskill.reports.work import CHECKPOINT_CUE, for_agent

        shown = Work(access).brief(session=session, hook_deadline=deadline, mend=is_start).text
        text = f"{for_agent(shown)}\n{CHECKPOINT_CUE}" if shown else ""
        line = f"memskill brief:\n{shown}" if shown else ""
    else:
        waiting = conflicts.inbox_size(map(access.shelf, readable))
        verb = "s wait" if waiting > 1 else " waits"
        text = line = f"memskill: {waiting} proposal{verb} in `memskill inbox`." * bool(waiting)
    if is_start and access.place in readable and (note := take_preview(access.place)):
        said = f"memskill: {note}"
        text, line = "\n\n".join(filter(None, (text, said))), "\n".join(filter(None, (said, line)))
    spent = max(pack.size(text) + pack.size(line) - _SPARE_BYTES, 0)
    return Reply(text=text, line=line), context._replace(told=(*context.told, _TOLD), spent=spent)


def joined(first: Reply, rest: Reply) -> Reply:
    text, line = "\n\n".join(filter(None, (first.text, rest.text))), "\n".join(filter(None, (rest.line, first.line)))
    return rest._replace(text=text, line=line)


def leave(access: Access) -> None:
    """At the end of a turn, so that the next brief tells only what came after it."""
    if not access.fallback:
        from memskill.brief.checkpoints import CheckpointStore

        CheckpointStore(access).note_visit()
