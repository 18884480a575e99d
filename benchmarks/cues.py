"""Learning the weights of `conversation/classifier.py`, and measuring them with each project held out.

`python -m benchmarks.cues` writes the weights that are shipped. It needs the default and the multilingual model.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import data
from memskill.adapters import local_models
from memskill.conversation import classifier, statements
from memskill.conversation.classifier import KINDS, OUTPUTS, WORDS, Scores, Weights
from memskill.text import prompts, terms

Matrix = NDArray[np.float32]

# The log-odds above which an output says yes. `--tuning` shows what other values would give.
THRESHOLDS = {"lasting": 0.4, "plain": 1.4, "satisfied": -0.5, "trouble": 0.5}
THRESHOLDS_FOR_WORDS = THRESHOLDS | {"lasting": 0.3, "plain": 0.9}
# On the square of each weight. What lasts is the least certain of the labels, so it is followed least closely.
PENALTIES = np.array([0.5 if name == "lasting" else 0.1 for name in OUTPUTS], np.float32)
# Far fewer real sentences last than pass.
LASTING_WEIGHT = 2.0
FILLINGS = 6
STEPS, RATE = 150, 0.3

_BLANK = r"\{\w+\}"
_PASSING = {"lasting": False, "plain": False, "satisfied": False}
_PLAIN = {"lasting": True, "plain": True, "satisfied": False, "trouble": False}
# What each section of cue_examples.txt teaches. Of an output that it leaves out, it says nothing.
SECTIONS = {kind: _PLAIN | {other: other == kind for other in KINDS} for kind in KINDS} | {
    "announcing": _PLAIN,
    "implied": _PLAIN | {"plain": False},
    "passing": _PASSING,
    "neutral": _PASSING | {"trouble": False},
    "trouble": _PASSING | {"trouble": True},
    "satisfied": _PASSING | {"satisfied": True, "trouble": False},
}


@dataclass
class Example:
    text: str
    answers: Mapping[str, bool]
    project: str = ""  # none if a model wrote it
    weight: float = 1.0


class Meanings:
    """One model's vectors, each made once."""

    def __init__(self, model: str) -> None:
        self.embedder = local_models.embedder(local_models.fetch(local_models.embedder_name(model), progress=False))
        self._known: dict[str, Matrix] = {}

    def of(self, texts: Sequence[str]) -> Matrix:
        new = sorted(set(texts) - self._known.keys())
        self._known.update(zip(new, self.embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts], np.float32)

    def vocabulary(self) -> set[str]:
        tokens = json.loads(Path(self.embedder.files.tokenizer).read_text(encoding="utf-8"))["model"]["vocab"]
        return {token for token in tokens if re.fullmatch("[a-z]{2,}", token)}


def projects() -> dict[str, list[dict[str, Any]]]:
    names = sorted(path.parent.name for path in data.path("conversations").glob("*/prompts.jsonl"))
    return {name: data.load(f"conversations/{name}/prompts.jsonl") for name in names}


def _sections() -> dict[str, list[str]]:
    text = (data.ROOT / "benchmarks/cue_examples.txt").read_text(encoding="utf-8")
    _, *parts = re.split(r"(?m)^\[(\S+)\]$", text)
    return {name: lines.strip().split("\n") for name, lines in zip(parts[::2], parts[1::2], strict=True)}


def written() -> Iterator[Example]:
    sections, chance = _sections(), random.Random(0)
    for section in SECTIONS:
        for line in sections[section]:
            is_order = section == "passing" and line.split()[0].lower() in terms.ORDERS
            for _ in range(FILLINGS if re.search(_BLANK, line) else 1):
                text = re.sub(_BLANK, lambda blank: chance.choice(sections[blank[0]]), line)
                yield Example(text, SECTIONS["neutral" if is_order else section])
    labelled = data.own("benchmarks/statements.json")
    yield from (Example(each["prompt"], SECTIONS[each["kind"]]) for each in labelled["tuning"])
    yield from (Example(prompt, SECTIONS["passing"]) for prompt in labelled["passing_tuning"])


def real(english: Meanings) -> Iterator[Example]:
    """A label is for a whole prompt. Of one that lasts, the sentences closest to what the label says are taken."""
    for project, rows in projects().items():
        for row in {row["text"]: row for row in rows}.values():
            texts = statements.to_score(statements.sentences(prompts.read(row["text"]).typed))
            if texts and row["lasting"]:
                closest = (english.of(texts) @ english.of(row["lasting"]).T).argmax(axis=0)
                for at in sorted(set(closest)):
                    yield Example(texts[at], {"lasting": True, "satisfied": False}, project, LASTING_WEIGHT)
            elif texts:
                yield from (Example(text, _PASSING, project, len(texts) ** -0.5) for text in texts)


def _common_features(examples: Sequence[Example]) -> list[str]:
    """What only one project has teaches nothing about others, and could give its text away."""
    sources = defaultdict(set)
    for each in examples:
        for feature in classifier.features(each.text):
            sources[feature].add(each.project or each.text)
    own_words = {word for each in examples if not each.project for word in classifier.words(each.text)}
    return sorted(feature for feature, where in sources.items() if len(where) > 1 or feature in own_words)


def _fit(inputs: Matrix, examples: Sequence[Example]) -> tuple[Matrix, Matrix]:
    """The weights and biases of a logistic regression for each output, by Adam with a falling rate."""
    answers = np.array([[each.answers.get(name, False) for name in OUTPUTS] for each in examples], np.float32)
    counts = np.array([[each.weight * (name in each.answers) for name in OUTPUTS] for each in examples], np.float32)
    fitted, mean, square = np.zeros((3, inputs.shape[1] + 1, len(OUTPUTS)), np.float32)
    for step in range(1, STEPS + 1):
        errors = (1 / (1 + np.exp(-(inputs @ fitted[:-1] + fitted[-1]))) - answers) * counts
        slope = np.vstack([(errors.T @ inputs).T + PENALTIES * fitted[:-1], errors.sum(axis=0)])
        mean = 0.85 * mean + 0.15 * slope
        square = 0.99 * square + 0.01 * slope**2
        direction = mean / (1 - 0.85**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
        fitted -= RATE * (1 - step / (STEPS + 1)) * direction
    return fitted[:-1], fitted[-1]


def train(name: str, examples: Sequence[Example], meanings: Meanings) -> bytes:
    """A file of weights.

    Those for words alone learn from the sum of each word's own vector, in place of the sentence's. That sum is linear,
    so it folds into one weight a word, and "colour" counts though only "color" was in an example.
    """
    common = _common_features(examples)
    columns = {feature: at for at, feature in enumerate(common)}
    known = sorted(meanings.vocabulary() | set(filter(str.isalpha, common))) if name == WORDS else []
    word_vectors = dict(zip(known, meanings.of(known), strict=True))
    width = meanings.of([""]).shape[1]
    inputs = np.zeros((len(examples), len(common) + width), np.float32)
    for row, each in zip(inputs, examples, strict=True):
        found = sorted(classifier.features(each.text))
        row[[columns[feature] for feature in found if feature in columns]] = 1
        row[-width:] = sum(word_vectors.get(feature, 0) for feature in found)
        row[:] /= len(found) ** 0.5
    if name != WORDS:
        inputs[:, -width:] = meanings.of([each.text for each in examples])
    weights, biases = _fit(inputs, examples)
    table, by_dimension = dict(zip(common, weights, strict=False)), weights[-width:]
    for word, vector in word_vectors.items():
        table[word] = table.get(word, 0) + vector @ by_dimension
    thresholds = THRESHOLDS_FOR_WORDS if name == WORDS else THRESHOLDS
    biases -= np.array([thresholds.get(output, 0) for output in OUTPUTS], np.float32)
    return _packed(table, by_dimension[: 0 if name == WORDS else width], biases)


def _packed(table: Mapping[str, Matrix], by_dimension: Matrix, biases: Matrix) -> bytes:
    step = float(np.abs(np.vstack([*table.values(), by_dimension])).max()) / 127

    def as_bytes(weights: Matrix) -> bytes:
        return np.rint(weights / step).astype(np.int8).tobytes()

    head = " ".join(f"{number:.5g}" for number in (len(by_dimension), step, *biases))
    rows = sorted(classifier.key(feature) + as_bytes(weights) for feature, weights in table.items())
    return b"".join([f"{head}\n".encode(), as_bytes(by_dimension), *rows])


@dataclass
class Reading:
    """What the product makes of one prompt."""

    sentences: list[statements.Sentence]
    scores: list[Scores]

    @classmethod
    def of(cls, prompt: str, weights: Weights, meanings: Meanings | None) -> "Reading":
        found = statements.sentences(prompts.read(prompt).typed)
        texts = statements.to_score(found)
        vectors = meanings.of(texts).tolist() if meanings else [[] for _ in texts]
        return cls(found, list(map(weights.scores, texts, vectors)))

    def raised(self, output: str, by: float) -> "Reading":
        """As it would be with a higher threshold."""
        return Reading(self.sentences, [each._replace(**{output: getattr(each, output) - by}) for each in self.scores])

    @property
    def is_satisfied(self) -> bool:
        return statements.is_satisfied(self.sentences, self.scores)

    @property
    def is_cued(self) -> bool:
        return self.is_satisfied or bool(statements.find(self.sentences, self.scores, {}))

    @property
    def kinds(self) -> list[str]:
        """Of its candidates."""
        return [each.kind for each in statements.find(self.sentences, self.scores, {}) if each.is_candidate]


def _figures(read: Sequence[tuple[Reading, bool]]) -> list[str]:
    """Caught and precision, of cues and then of candidates."""
    figures = []
    for said in ([each.is_cued for each, _ in read], [bool(each.kinds) for each, _ in read]):
        pairs = [(yes, lasts) for yes, (_, lasts) in zip(said, read, strict=True)]
        right = [lasts for yes, lasts in pairs if yes]
        figures += [data.percent(yes for yes, lasts in pairs if lasts), f"{sum(right)} of {len(right)}"]
        figures[-1] = f"{data.percent(right)} ({figures[-1]})" if right else "-"
    return figures


def held_out(_: Path, tuning_only: bool) -> None:
    """Each project's prompts, by weights that were learned without that project."""
    models = {name: Meanings(name) for name in classifier.MODELS}
    examples, rows = [*written(), *real(models["default"])], projects()
    header = ("Cue: caught", "precision", "Candidate: caught", "precision")
    halves = data.halves(list(rows), tuning_only)
    for name in (WORDS, *models):
        read = {}
        for project in halves.get("all", halves["even"]):
            others = [each for each in examples if each.project != project]
            weights = Weights(train(name, others, models.get(name, models["default"])))
            read[project] = [
                (Reading.of(row["text"], weights, models.get(name)), bool(row["lasting"])) for row in rows[project]
            ]
        groups = {project: [project] for project in read} | halves
        pooled = {group: [each for project in within for each in read[project]] for group, within in groups.items()}
        for by in (-1, -0.5, -0.25, 0.25, 0.5, 1) if tuning_only else ():
            moved = [(each.raised("lasting", by).raised("plain", by), lasts) for each, lasts in pooled["even"]]
            pooled[f"even, thresholds {by:+}"] = moved
        table = ((group, *_figures(each)) for group, each in pooled.items())
        data.table(f"Cues with each project held out: {name}", ("Projects", *header), table)


def shipped(_: Path, tuning_only: bool) -> None:
    """The shipped weights, on prompts that they were not trained on."""
    labelled = data.own("benchmarks/statements.json")
    lasting = labelled["tuning" if tuning_only else "held_out"]
    sets = {"lasting statements": [each["prompt"] for each in lasting]}
    sets["passing remarks"] = labelled["passing_tuning" if tuning_only else "passing_held_out"]
    if not tuning_only:
        sets |= {"praise": labelled["satisfied_held_out"], "look-alikes of praise": labelled["unsatisfied_held_out"]}
        sets["real prompts"] = data.prompts()
    for name in (WORDS, *classifier.MODELS):
        weights, meanings = Weights.shipped(name), None if name == WORDS else Meanings(name)
        read = {title: [Reading.of(prompt, weights, meanings) for prompt in each] for title, each in sets.items()}
        rows = [
            (title, len(each), *(data.percent(bool(getattr(one, what)) for one in each) for what in _REPORTED))
            for title, each in read.items()
        ]
        found = zip(read["lasting statements"], lasting, strict=True)
        right = data.percent(label["kind"] in each.kinds for each, label in found if each.kinds)
        header = ("Set", "Prompts", "Cued, %", "With a candidate, %", "Satisfied, %")
        data.table(f"Shipped weights: {name}. {right}% of candidates have the labelled kind", header, rows)


_REPORTED = ("is_cued", "kinds", "is_satisfied")


def main() -> None:
    models = {name: Meanings(name) for name in classifier.MODELS}
    examples = [*written(), *real(models["default"])]
    for name, meanings in {WORDS: models["default"], **models}.items():
        path = Path(classifier.FOLDER, f"{name}.bin")
        path.write_bytes(train(name, examples, meanings))
        print(f"Wrote {path} from {len(examples):,} sentences.")


if __name__ == "__main__":
    main()
