"""Carrying out a plan as one change. Nothing is deleted: a repeat is superseded, and what decayed is archived."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from memskill import clock, ids, kinds
from memskill.curate import merging
from memskill.curate.plan import Plan
from memskill.entry import Entry, Link
from memskill.results import Saved
from memskill.search import graph
from memskill.text.terms import keywords
from memskill.write import derived, placement, screen
from memskill.write.change import Writer
from memskill.write.draft import Draft


def title_of(cluster: Sequence[Entry]) -> str:
    """The words that most of its titles share, and then most of its texts."""
    shared = Counter(word for entry in cluster for word in keywords(entry.title) * (len(cluster) + 1))
    shared.update(word for entry in cluster for word in shared.keys() & keywords(entry.text[:1000], 50))
    return f"Summary: {', '.join(word for word, _ in shared.most_common(3))}"


def _summarise(writer: Writer, draft: Draft, cluster: Sequence[Entry]) -> None:
    targets = draft.shelf.read(lambda index: [graph.target_for(index, entry) for entry in cluster])
    summary = Entry(
        id=ids.new_id(),
        title=title_of(cluster),
        text="\n".join(map(derived.summary_line, cluster, targets)),
        links=tuple(Link(target=target, note="derived from: summarised here") for target in targets),
        type="note",
        source=kinds.SUMMARY_SOURCE,
        namespace=cluster[0].namespace,
        date=clock.today(),
        created=screen.now(),
        author=writer.actor.author,
        by=writer.actor.by,
    )
    routed = placement.route(draft, summary)
    while routed.path in draft.files:
        # Routing looks at the disk, which does not have this change's other summaries yet.
        routed = placement.route(draft, summary._replace(title=f"{summary.title} {ids.new_id()[:3]}"))
    draft.add(summary._replace(path=routed.path))


def apply(writer: Writer, planned: Callable[[], Plan]) -> tuple[Plan, Saved | None]:
    """Plan under the lock and write it."""
    writer.require_history("consolidating")
    with writer.changing() as draft:
        plan = planned()
        if not plan.parts:
            return plan, None
        for kept, merged in plan.merges:
            merging.merge(draft, kept, merged, with_text=False)
        for cluster in plan.clusters:
            _summarise(writer, draft, cluster)
        for entry, _ in plan.retired:
            draft.update(merging.held(draft, entry)._replace(status="archived"))
        message = ", ".join(f"{verb} {count} {what}" for count, what, verb in plan.parts).capitalize()
        return plan, writer.commit(draft, "consolidate", message, outcome="updated")
