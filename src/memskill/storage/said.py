"""The sentences that the prompt hook lately saw the user type, so that a quote can be checked.

Only checksums are kept: a secret in a prompt does not reach the disk this way.
"""

from __future__ import annotations

import re

from memskill import clock, ids
from memskill.errors import ReadOnlyError
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place

_FILE = "said.json"
_LATELY = 12 * 3600
_MOST_PROMPTS = 50
_MOST_SENTENCES = 200


def _sentences(text: str) -> list[str]:
    """A question keeps its mark: "use npm?" does not say "use npm"."""
    parts = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text.replace("’", "'"))
    plain = (" ".join(part.casefold().split()).strip("\"“”'.!。！ ").lstrip("-*• ") for part in parts)
    return [ids.checksum(sentence) for sentence in plain if sentence]


def _recent(place: Place) -> list[list[str]]:
    since = clock.later(-_LATELY)
    prompts = files.read_state(place.state(_FILE)).get("prompts", [])
    return [prompt for prompt in prompts if prompt[0] >= since]


def note(place: Place, prompt: str) -> None:
    sentences = _sentences(prompt)
    half = _MOST_SENTENCES // 2
    kept = sentences if len(sentences) <= _MOST_SENTENCES else sentences[:half] + sentences[-half:]
    prompts = [*_recent(place), [clock.now(), *kept]][-_MOST_PROMPTS:]
    try:
        files.write_state(place.state(_FILE), {"prompts": prompts}, sync=False)
    except ReadOnlyError:
        return


def check(place: Place, quote: str) -> bool | None:
    """Whether the user typed a quote, as whole sentences of one prompt. None where no hook has been listening."""
    prompts = _recent(place)
    wanted = set(_sentences(quote))
    return any(wanted and wanted <= set(prompt[1:]) for prompt in prompts) if prompts else None
