"""The keyword floor: a margin above what an unrelated prompt reaches by chance in this vault.

It follows the vault's content, not its size: a thousand notes on git are met by chance far more often than a thousand
recipes.
"""

from __future__ import annotations

from memskill.search.ranking.evidence import Prompt
from memskill.search.ranking.probes import PROBES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.search.indexing.index import Index

LEAST_FLOOR = 0.38  # About one rare word of a two-word prompt, in a short entry.
MARGIN = 0.1  # How far above chance a match must be, where that is higher.

_KEY = "chance"
_CANDIDATES = 30
# Chance moves slowly, so it is measured again only when this share of the entries has come, gone or changed.
_DRIFT = 0.03


def measure(index: Index) -> None:
    """Store the mean strength of each probe's best hit, if what is stored is out of date."""
    size, newest = index.totals()[0], index.newest_doc
    _, then_size, then_newest = index.noted(_KEY) or (0.0, -1, -1)
    if then_size < 0 or max(abs(size - then_size), newest - then_newest) > _DRIFT * size:
        with index.snapshot():
            found = (Prompt(probe, index).evidence(_CANDIDATES, None) for probe in PROBES)
            chance = sum(max((each.strength for each in listed), default=0.0) for listed in found) / len(PROBES)
        index.note(_KEY, [chance, size, newest])


def floor(index: Index) -> float:
    return max(LEAST_FLOOR, float((index.noted(_KEY) or [0.0])[0]) + MARGIN)
