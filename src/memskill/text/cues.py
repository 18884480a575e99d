"""What a prompt says apart from its subject: that a skill is in use, or that the user is satisfied."""

from __future__ import annotations

import re

_LEAD_IN = r"\W*(?:(?:ok(?:ay)?|yes|yep|thanks|thank you|wow|ah|oh|now)\W+)*"
_EXCLAIMED = r"great|perfect|excellent|awesome|brilliant|nice|lgtm|well done|(?:good|great|nice) (?:job|work)"
_IT = r"(?:that|this|it|everything|all)"
_PRAISES = (
    rf"(?:{_EXCLAIMED})(?=\s*(?:[^\w\s]|$|thank|that|it))",
    rf"{_IT}(?: all| now| finally)? (?:works|worked|(?:fixed|solved|did) it|did the trick|is working)",
    rf"(?:{_IT}(?: is|'s| looks)|looks) (?:all |very )?(?:ok|okay|good|great|fine|perfect|fixed|exactly)\b",
    r"works (?:now|great|perfectly)|太好了|完美|可以了|完璧",
)
_PRAISE = rf"(?i){_LEAD_IN}(?:{'|'.join(_PRAISES)})"
_HINTS = ("great", "perfect", "excellent", "awesome", "brilliant", "nice", "lgtm", "done", "good", "work")
_PRAISE_HINTS = (*_HINTS, "fixed", "solved", "did ", "ok", "fine", "exactly")
_RESERVATION = (
    r"(?i)\b(?:but\b|however|except|still|although|though|only|not\b"
    r"|(?:ok|okay|fine|good) (?:to|if) (?!me\b))|n't|[?？]"
)
_WEIGHING = r"(?i)\b(?:pros|cons|trade-?offs?|compar(?=ison|ed)|versus|vs\b|"
_WEIGHING += r"recommend|root cause|option [ab12]\b|verdict|downside)"
_LEAST_ANALYSIS = 600


def is_satisfied(prompt: str) -> bool:
    opening = prompt[:300].replace("’", "'")
    # The pattern takes longer to compile than most prompts take to rule out.
    if opening.isascii() and not any(word in opening[:100].lower() for word in _PRAISE_HINTS):
        return False
    return re.match(_PRAISE, opening) is not None and not re.search(_RESERVATION, opening)


def invoked(prompt: str) -> list[str]:
    """The skill that a prompt calls as `/name`."""
    return re.findall(r"\A\s*/([a-zA-Z][\w:-]*)(?=\s|$)", prompt)


def mentioned(prompt: str) -> list[str]:
    """What may be skills, called as `$name`; or shell variables."""
    return re.findall(r"(?<!\S)\$([a-z][\w:-]*\w)", prompt)[:5]


def is_analysis(answer: str) -> bool:
    """Whether an agent's answer weighs options or explains a cause, at some length and with some structure."""
    if len(answer) < _LEAST_ANALYSIS:
        return False
    is_structured = answer.count("\n|") >= 4 or len(re.findall(r"(?m)^(?:#{1,4} |\*\*|\d\. )", answer)) >= 2
    return is_structured and len({found.lower() for found in re.findall(_WEIGHING, answer)}) >= 2
