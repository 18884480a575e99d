"""Recalling notes, and staying silent: served and noise."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import data
from benchmarks.baseline import BM25
from memskill import Vault

Recall = Callable[[str], Sequence[object]]
Asked = Sequence[tuple[str, object]]
SETTINGS = {"no model": False, "default": True}


def _figures(recall: Recall, asked: Asked, unrelated: Sequence[str]) -> str:
    served = data.percent(wanted in recall(query)[:3] for query, wanted in asked)
    return f"{served} / {data.percent(bool(recall(prompt)) for prompt in unrelated)}"


def _once(recall: Recall) -> Recall:
    answers: dict[str, Sequence[object]] = {}
    return lambda query: answers[query] if query in answers else answers.setdefault(query, recall(query))


def _baseline(texts: Sequence[str], keys: Sequence[object]) -> Recall:
    index = BM25(texts)
    floor = index.floor(data.prompts()[0::2])
    return lambda query: [keys[at] for at in index.recall(query, floor)]


def _by(vault: Vault, field: str) -> Recall:
    return lambda query: [getattr(hit.entry, field) for hit in vault.recall(query).hits]


def _positions(vault: Vault, position: dict[str, int], deep: bool) -> Recall:
    return lambda query: [position[hit.entry.id] for hit in vault.recall(query, deep=deep).hits]


def threads(name: str, scratch: Path, tuning_only: bool, with_deep: bool = False) -> None:
    notes = data.load(f"{name}/threads.jsonl")
    titles = [" ".join(note["question"].split()) for note in notes]
    texts = ["\n\n".join(note["answers"]) for note in notes]
    recalls = {"BM25": _baseline([f"{a}\n{b}" for a, b in zip(titles, texts, strict=True)], range(len(notes)))}
    for setting, model in SETTINGS.items():
        vault = Vault.init(scratch / str(model), model=model)
        saved = (vault.remember(text, title=title).entry for title, text in zip(titles, texts, strict=True))
        position = {entry.id: at for at, entry in enumerate(saved) if entry}
        vault.reindex()
        for label, deep in {setting: False, **({"deep": True} if model and with_deep else {})}.items():
            recalls[label] = _positions(vault, position, deep)
    recalls = {setting: _once(recall) for setting, recall in recalls.items()}
    unrelated = data.halves(data.prompts(), tuning_only)

    def rows() -> Iterator[list[str]]:
        for half, positions in data.halves(range(len(notes)), tuning_only).items():
            asked = [(query, at) for at in positions for query in notes[at]["queries"]]
            figures = (_figures(recall, asked, unrelated[half]) for recall in recalls.values())
            yield [f"{half} ({len(asked):,} queries, {len(unrelated[half])} prompts)", *figures]

    data.table(f"{name}: served / noise", ["Half", *recalls], rows())


def til(scratch: Path, tuning_only: bool) -> None:
    folder = data.unpack_til(scratch)
    files = sorted(folder.rglob("*.md"))
    paths = [file.relative_to(folder).as_posix() for file in files]
    asked = [(each["prompt"], each["path"]) for each in data.own("benchmarks/til_questions.json")]
    asked = asked[0::2] if tuning_only else asked
    unrelated = data.prompts()[0::2] if tuning_only else data.prompts()[1::2]
    row = [_figures(_baseline([file.read_text(encoding="utf-8") for file in files], paths), asked, unrelated)]
    row += [_figures(_by(Vault.init(folder, adopt=True, model=m), "path"), asked, unrelated) for m in SETTINGS.values()]
    data.table("TIL vault: served / noise", ["Notes", "BM25", *SETTINGS], [[f"{len(files):,}", *row]])


def filler(count: int) -> list[tuple[str, str]]:
    """Titles and texts recombined from the sentences of three public sets."""
    rng = random.Random(1)
    samples = data.load("locomo/locomo10.json")
    said = [
        turn["text"]
        for s in samples
        for turns in s["conversation"].values()
        if isinstance(turns, list)
        for turn in turns
    ]
    pools = [said, said]
    for name in ("stackfaq", "codenn-sql"):
        texts = ("\n".join([*note["answers"], note["question"]]) for note in data.load(f"{name}/threads.jsonl"))
        pools.append(
            [part for text in texts for part in re.split(r"(?<=[.?!])\s+|\n+", text) if 4 < len(part.split()) < 60]
        )
    chosen = (rng.choice(pools) for _ in range(count))
    return [(" ".join(rng.choice(pool).split()[:8]), " ".join(rng.sample(pool, rng.randint(1, 4)))) for pool in chosen]


def write_vault(folder: Path, entries: Sequence[tuple[str, str]], files: int = 2000) -> None:
    """As topic files, written directly: a hundred thousand commits would take an hour."""
    (folder / "knowledge-base").mkdir(parents=True)
    for number in range(min(files, len(entries))):
        bullets = ((title, text.replace("\n", "\n  ")) for title, text in entries[number::files])
        text = "\n".join(f"## {title}\n**Best Practice:**\n- {bullet}\n" for title, bullet in bullets)
        (folder / "knowledge-base" / f"part-{number}.md").write_text(text, encoding="utf-8")


def sizes(scratch: Path, tuning_only: bool, counts: Sequence[int] = (3, 40, 1000, 10_000)) -> None:
    """The project's own small set among more and more filler. At 3, it is cut into vaults of three."""
    own = data.own("tests/search/guard.json")
    entries = [(entry["title"], entry["text"]) for entry in own["entries"]]
    title_of = {entry["id"]: entry["title"] for entry in own["entries"]}
    unrelated = data.prompts()[0::2] if tuning_only else data.prompts()[1::2]
    related = own["related"][0::2] if tuning_only else own["related"]
    odd = {each["prompt"] for each in own["related"][1::2]}

    def row(count: int) -> list[str]:
        groups = [entries[at : at + count] for at in range(0, len(entries), count)]
        outcomes: dict[str, tuple[dict[str, bool], list[bool]]] = {name: ({}, []) for name in ("BM25", *SETTINGS)}
        for number, group in enumerate(groups):
            held = group + (filler(count - len(entries)) if count > len(entries) else [])
            folder = scratch / f"{count}-{number}"
            write_vault(folder, held)
            asked = [(each["prompt"], title_of[each["id"]]) for each in related if title_of[each["id"]] in dict(group)]
            for name, (served, noise) in outcomes.items():
                if name == "BM25":
                    recall = _baseline([f"{title}\n{text}" for title, text in held], [title for title, _ in held])
                else:
                    recall = _by(Vault.init(folder, model=SETTINGS[name]), "title")
                served |= {prompt: title in recall(prompt)[:3] for prompt, title in asked}
                noise += [bool(recall(prompt)) for prompt in unrelated]
        return [f"{count:,}", *(cell(served, noise) for served, noise in outcomes.values())]

    def cell(served: dict[str, bool], noise: list[bool]) -> str:
        held_out = "" if tuning_only else f" ({data.percent(served[prompt] for prompt in odd)})"
        return f"{data.percent(served.values())}{held_out} / {data.percent(noise)}"

    data.table(
        "The floor at each size: served (on the odd questions) / noise",
        ["Entries", "BM25", *SETTINGS],
        map(row, counts),
    )
