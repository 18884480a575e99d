"""Work in progress as one-line receipts and as JSON, for the command line and MCP alike."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from memskill import clock
from memskill.brief import plans
from memskill.brief.resume import plan_lines as plan_lines
from memskill.brief.work import Plan, Work
from memskill.messages import count
from memskill.text.wording import quoted

NO_PLAN = "No plan is under way on this branch."


def receipt(work: Work) -> str:
    parts = [
        f"task {quoted(work.task_title)}" * bool(work.task),
        count(len(work.threads), "open thread") * bool(work.threads),
        count(len(work.plans), "plan") * bool(work.plans),
        f"next {quoted(work.next)}" * bool(work.next),
    ]
    where = f" on {work.branch}" * bool(work.branch)
    return f"Checkpoint{where}: {', '.join(filter(None, parts)) or 'nothing is open'}."


def plan_receipt(plan: Plan) -> str:
    owed = plans.left(plan)
    step = f"Next: {quoted(owed[0].text, 100)}" if owed else "Finish it to record what was built"
    return f"Plan {quoted(plan.title)}: {plans.progress(plan)}. {step}."


def plan_json(plan: Plan) -> dict[str, Any]:
    steps = [{"text": step.text, "done": step.done} for step in plans.steps(plan.text)]
    return {"title": plan.title, "file": plan.file or None, "steps": steps}


def work_json(work: Work) -> dict[str, Any]:
    texts = {name: getattr(work, name) or None for name in ("branch", "head", "note", "next", "task")}
    return texts | {"time": clock.stamp(datetime.fromtimestamp(work.time, UTC)), "threads": list(work.threads)}
