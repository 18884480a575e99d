"""Everything about ranking that depends on the embedder."""

from __future__ import annotations

import re

from memskill.entry import Value

_BEYOND_LATIN = r"[^\W\x00-\u024f\u1e00-\u1eff]"


class Calibration(Value):
    least_chance: float = 0.23  # Below this a cosine says nothing, however small the vault.
    margin: float = 0.25  # How far above chance a match must be.
    agreed_margin: float = 0.12  # The same, where keywords pass their own floor.
    keyword_weight: float = 0.3  # Keywords settle near ties in meaning; more lets them overrule it.
    latin_only: bool = True  # It was trained on English.

    def reads(self, text: str) -> bool:
        """Whether a text's vector means anything. To an English model, all Chinese looks alike."""
        if not self.latin_only or text.isascii():
            return True
        return 4 * len(re.findall(_BEYOND_LATIN, text)) < sum(map(str.isalpha, text))


def for_model(name: str) -> Calibration:
    return Calibration(latin_only="multilingual" not in name.lower())
