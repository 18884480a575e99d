"""Finding turns: LoCoMo under the protocol that MemOS publishes, and DevMemBench."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.baseline import BM25
from memskill import Turn, Vault

SETTINGS = {"no model": (False, False), "default": (True, False), "deep": (True, True)}
Conversations = dict[str, list[Turn]]


def _vault(folder: Path, conversations: Conversations, model: bool) -> Vault:
    vault = Vault.init(folder, model=model)
    for name, turns in conversations.items():
        vault.add_turns(name, turns)
    vault.reindex()
    return vault


def _top_ten(folder: Path, conversations: Conversations, questions: list[str]) -> dict[str, list[list[str]]]:
    """For each setting and question, the ids of the turns found."""
    turns = [turn for listed in conversations.values() for turn in listed]
    baseline = BM25([f"{turn.speaker}: {turn.text}" for turn in turns])
    found = {"BM25": [[turns[at].id for at, _ in baseline.search(question, 10)] for question in questions]}
    for setting, (model, deep) in SETTINGS.items():
        vault = _vault(folder / str(model), conversations, model)
        found[setting] = [[hit.entry.turn_id for hit in vault.search(each, limit=10, deep=deep)] for each in questions]
    return found


def _sessions(sample: dict[str, Any]) -> Conversations:
    said = sample["conversation"]
    return {
        name: [
            Turn(
                id=turn["dia_id"],
                speaker=turn["speaker"],
                text=turn["text"],
                at=datetime.strptime(said[f"{name}_date_time"], "%I:%M %p on %d %B, %Y"),
            )
            for turn in turns
        ]
        for name, turns in said.items()
        if isinstance(turns, list)
    }


def locomo(scratch: Path, tuning_only: bool) -> None:
    samples = data.load("locomo/locomo10.json")
    parts = data.halves(range(len(samples)), tuning_only)
    results: dict[int, dict[str, list[tuple[set[str], set[str]]]]] = {}
    for at in sorted({at for part in parts.values() for at in part}):
        asked = [each for each in samples[at]["qa"] if each["evidence"]]
        found = _top_ten(scratch / str(at), _sessions(samples[at]), [each["question"] for each in asked])
        evidence = [set(each["evidence"]) for each in asked]
        results[at] = {setting: list(zip(evidence, map(set, ids), strict=True)) for setting, ids in found.items()}

    def row(name: str) -> list[str]:
        pooled = [[pair for at in parts[name] for pair in results[at][setting]] for setting in ("BM25", *SETTINGS)]
        cells = (
            f"{data.percent(bool(a & b) for a, b in each)} / {data.percent(a <= b for a, b in each)}" for each in pooled
        )
        return [f"{name} ({len(pooled[0]):,} questions)", *cells]

    data.table("LoCoMo: Hit@10 / all evidence@10", ["Conversations", "BM25", *SETTINGS], map(row, parts))


def devmembench(scratch: Path, tuning_only: bool) -> None:
    """Its evidence is whole conversations, so a turn counts if it is from one of them."""
    conversations = {
        session["sessionId"]: [
            Turn(
                id=f"{session['sessionId']}:{n}",
                speaker=each["role"],
                text=each["content"],
                at=session["metadata"]["date"],
            )
            for n, each in enumerate(session["messages"])
        ]
        for session in data.load("devmembench/sessions.json")
    }
    for half, questions in data.halves(data.load("devmembench/questions.json"), tuning_only).items():
        _devmembench_table(scratch, conversations, half, questions)


def _devmembench_table(scratch: Path, conversations: Conversations, half: str, questions: Sequence[Any]) -> None:
    found = _top_ten(scratch, conversations, [each["question"] for each in questions])
    unanswerable = [each["question"] for each in questions if each["questionType"] == "abstention"]
    answerable = [at for at, each in enumerate(questions) if each["questionType"] != "abstention"]
    changed = [at for at in answerable if questions[at]["questionType"] == "knowledge-update"]

    def within(positions: list[int], top: int, latest: bool) -> list[str]:
        def is_found(at: int, ids: list[str]) -> bool:
            wanted = sorted(questions[at]["haystackSessionIds"], key=lambda name: str(conversations[name][0].at))
            return any(turn.partition(":")[0] in (wanted[-1:] if latest else wanted) for turn in ids[:top])

        return [data.percent(is_found(at, ids[at]) for at in positions) for ids in found.values()]

    baseline = BM25([turn.text for turns in conversations.values() for turn in turns])
    floor = baseline.floor(data.prompts()[0::2])
    vaults = [(Vault.open(scratch / str(model)), deep) for model, deep in SETTINGS.values()]

    def silent(asked: list[str]) -> list[str]:
        ours = (
            data.percent(vault.recall(q, pool="event", deep=deep).abstained for q in asked) for vault, deep in vaults
        )
        return [data.percent(not baseline.recall(question, floor) for question in asked), *ours]

    rows = [
        [f"Answerable ({len(answerable)}): first turn is from a right conversation", *within(answerable, 1, False)],
        [f"Changed facts ({len(changed)}): first turn is from the latest right one", *within(changed, 1, True)],
        ["Changed facts: one of the first three is", *within(changed, 3, True)],
        [f"Unanswerable ({len(unanswerable)}): recall abstains", *silent(unanswerable)],
        ["Answerable: recall abstains", *silent([questions[at]["question"] for at in answerable])],
    ]
    data.table(f"DevMemBench, {half}", ["Questions", "BM25", *SETTINGS], rows)
