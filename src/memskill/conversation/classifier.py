"""Scores for a typed sentence, from weights that `benchmarks/cues.py` learns.

It is a logistic regression on the sentence's words, and on its vector where an embedder is at hand. Without one it
needs no library, so a hook can afford it at every prompt.
"""

from __future__ import annotations

import os
import re
import sys
import zlib
from bisect import bisect_left

from memskill.entry import Value
from memskill.errors import ModelError
from memskill.storage.settings import NO_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.adapters.local_models import Embedder

FOLDER = os.path.join(os.path.dirname(__file__), "weights")
# There is a file of weights for words alone, and one for each of these values of the setting `model`.
WORDS, MODELS = "words", ("default", "multilingual")
KINDS = ("preference", "correction", "decision", "environment", "pull_request")
OUTPUTS = ("lasting", "plain", "satisfied", "trouble", *KINDS)
KEY_BYTES = 4
_ROW_BYTES = KEY_BYTES + len(OUTPUTS)


class Scores(Value):
    """Each is above zero where the answer is yes."""

    lasting: float = -1.0  # it may be worth remembering
    plain: float = -1.0  # it states a rule, a decision or a fact so plainly that no agent has to judge it first
    satisfied: float = -1.0
    trouble: float = -1.0  # something is still wrong
    kind: str = KINDS[0]


def words(sentence: str) -> list[str]:
    """A number, a name from code and a quotation each count as one word, whatever they say."""
    bare = re.sub(r'"[^"]{12,}"|“[^”]{12,}”|`[^`]*`', " _ ", sentence.replace("’", "'"))
    found = re.findall(r"\w(?:[\w'./\\-]*\w)?|\S", bare)
    # A pattern for the range of emoji takes milliseconds to compile.
    kept = (each for each in found if each[0].isalnum() or each[0] in "_?!,:" or "\u2600" <= each <= "\U0001faff")
    return [_word(each.replace("'", "")) for each in kept]


def _word(written: str) -> str:
    if written == "_":
        return "<quoted>"
    if written[0].isdigit():
        return "<number>"
    return "<name>" if re.search(r"[./\\_]|[a-z][A-Z]", written) else written.lower()


def features(sentence: str) -> set[str]:
    """Its words, each two in a row, and roughly its length."""
    found = words(sentence)
    pairs = (f"{first} {second}" for first, second in zip(["<start>", *found], [*found, "<end>"], strict=True))
    return {*found, *pairs, f"<length {(len(found) ** 2).bit_length()}>"}


def key(feature: str) -> bytes:
    return zlib.crc32(feature.encode("utf-8", "replace")).to_bytes(KEY_BYTES)


class Weights:
    """A file of them has three parts, and each row in it has one signed byte for each of `OUTPUTS`.

    1. A line of numbers: the vector's width, what one step of a byte is worth, and each output's bias.
    2. A row for each dimension of the vector.
    3. A row for each feature, behind its key and sorted by it, so that nothing has to be parsed.
    """

    def __init__(self, data: bytes) -> None:
        self._data, self._signed = data, memoryview(data).cast("b")
        self._start = data.index(b"\n") + 1
        width, self._step, *self._biases = map(float, data[: self._start].split())
        self._rows = range(self._start + int(width) * len(OUTPUTS), len(data), _ROW_BYTES)

    @classmethod
    def shipped(cls, name: str) -> Weights:
        with open(os.path.join(FOLDER, f"{name}.bin"), "rb") as file:
            return cls(file.read())

    def scores(self, sentence: str, vector: Sequence[float] = ()) -> Scores:
        found = features(sentence)
        rows = [self._signed[at : at + len(OUTPUTS)] for feature in found if (at := self._find(key(feature)))]
        totals = {}
        for column, name in enumerate(OUTPUTS):
            by_words = sum(row[column] for row in rows) / len(found) ** 0.5
            dimensions = self._signed[self._start + column : self._rows.start : len(OUTPUTS)]
            by_meaning = sum(weight * value for weight, value in zip(dimensions, vector, strict=True))
            totals[name] = self._biases[column] + self._step * (by_words + by_meaning)
        kinds = {kind: totals.pop(kind) for kind in KINDS}
        return Scores(**totals, kind=max(kinds, key=kinds.__getitem__))

    def _find(self, wanted: bytes) -> int | None:
        """Where the row with this key begins."""
        number = bisect_left(self._rows, wanted, key=lambda at: self._data[at : at + KEY_BYTES])
        at = self._rows.start + number * _ROW_BYTES
        return at + KEY_BYTES if self._data.startswith(wanted, at) else None


def score(sentences: Sequence[str], model: str, *, may_load: bool) -> list[Scores]:
    """`model` is the setting. Without `may_load`, it is used only if this process has it warm."""
    if not sentences:
        return []
    try:
        name, embedder = _embedder(model, may_load=may_load)
        if embedder and all(map(embedder.reads, sentences)):
            return list(map(Weights.shipped(name).scores, sentences, embedder.embed(sentences).tolist()))
    except ModelError:
        pass  # A search says what is wrong with the model.
    return list(map(Weights.shipped(WORDS).scores, sentences))


def _embedder(model: str, *, may_load: bool) -> tuple[str, Embedder | None]:
    """The name of the weights that were learned on this model, and the model, if it is at hand."""
    if model == NO_MODEL or not (may_load or "numpy" in sys.modules):
        return WORDS, None
    from memskill.adapters import local_models

    wanted = local_models.embedder_name(model)
    for name in MODELS:
        files = local_models.ready(wanted) if wanted == local_models.embedder_name(name) else None
        if files and (may_load or local_models.is_warm(files)):
            return name, local_models.embedder(files)
    return WORDS, None
