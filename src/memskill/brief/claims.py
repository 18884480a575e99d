"""Finding where a text calls a pull request, branch or ticket open, and putting that right. It errs towards silence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache

from memskill.adapters.trackers.source import BRANCH, Ending
from memskill.entry import Value
from memskill.text import prose, wording

# One of these is in every claim, in some case.
HINTS = ("open", "review", "merge", "progress", "pending", "draft", "wip")

_SLUG = r"[\w.-]+/[\w.-]+"
_NAME = r"\w[\w./-]*\w"
_THING = rf"""
    (?: \[[^\]\n]{{1,60}}\]\( )? https?://[\w.:-]+/(?P<at>{_SLUG})/(?:pull|issues)/(?P<linked>\d{{1,8}})\b \)?
  | (?: (?:PR|pull\ request|issue|ticket)\ )? (?P<slug>{_SLUG})\#(?P<within>\d{{1,8}})\b
  | (?P<kind>PR|pull\ request|issue|ticket) \ ?\#?(?P<number>\d{{1,8}})\b (?!\]\()
  | (?-i: (?P<key>[A-Z][A-Z0-9_]{{1,9}}-[1-9]\d{{0,6}}) )\b
  | branch\ `?(?P<branch>{_NAME})`?
  | (?: `(?P<ticked>{_NAME})` | (?P<plain>\w+[/-]{_NAME}) )\ branch
"""
_OPEN = r"""(?: still\ | currently\ | now\ )? (?:
    open(?:\ for\ review)? | awaiting\ merge | not\ (?:yet\ )?merged(?:\ yet)? | unmerged | in\ progress
  | (?:in|under|up\ for|ready\ for|awaiting|waiting\ (?:for|on)|pending)\ (?:a\ |code\ )?review
  | pending | (?:a\ |in\ )?draft | WIP )"""
_STATE = rf"{_OPEN} (?: (?:,|,?\ and|,?\ but)\ (?:is\ )?(?:{_OPEN}|needs\ (?:a\ )?review)(?:\ (?:from|by)\ @?\w+)? )*"
# "Open" must end its clause: "PR #3 is open to abuse" says something else.
_ENDS = r"(?= [*_`]*(?: $ | [\n.,;:)|!] | \ [(|—–-] | \ (?:and|but|so|since|with|against|until|because|as\ of)\b ))"
_TITLE = r"""(?: \ \([^()\n]{1,80}\) | \ "[^"\n]{1,80}"
  | \ for (?: \ (?!(?:and|but|which|that|is|was)\b) [\w/`-]+ ){1,5}? )?"""


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    thing = rf"(?<![\w/#-])(?P<thing>{_THING})"
    forms = (
        rf"{thing} [*`]* {_TITLE} (?:,\ which)? \ (?P<verb>is|are|remains|stays)\ (?P<state>{_STATE}) {_ENDS}",
        rf"{thing} [*`]* {_TITLE} (?: \ \( | [:,]\ | \ [|—–-]\ | \ ) [*_]* (?:status:\ )? (?P<state>{_STATE}) {_ENDS}",
        rf"\b(?: (?P<event>opened|reopened) | (?P<before>(?-i:open|unmerged|pending)) )\ (?:draft\ )?{thing}",
    )
    return tuple(re.compile(form, re.IGNORECASE | re.VERBOSE) for form in forms)


_NOT_NOW = re.compile(r"(?i)\b(?:if|when|while|whether|unless|until|as long as|upstream|their|said|says|e\.g)\b|'s $")
_ELSEWHERE = re.compile(r"(?i) (?:in|on|against) \S+/\S| upstream")
_IS_A_VERB = re.compile(r"(?i)\b(?:to|please|then|and|can|should|must|will|first) $")


class OpenClaim(Value):
    subject: str
    start: int  # of what is to be replaced
    end: int
    form: str  # what takes its place, with `{}` for the ending


def _subject(match: re.Match[str]) -> str:
    if name := match["branch"] or match["ticked"] or match["plain"]:
        return BRANCH + name
    if match["number"]:
        return f"#{int(match['number'])}"
    return match["key"] or f"{(match['at'] or match['slug']).lower()}#{int(match['linked'] or match['within'])}"


def _claim(text: str, match: re.Match[str]) -> OpenClaim | None:
    before = prose.last_sentence(text[max(match.start() - 200, 0) : match.start()], prose.STOP_OR_SEMICOLON)
    after = prose.first_sentence(text[match.end() : match.end() + 200], prose.STOP_OR_SEMICOLON)
    groups = match.groupdict()
    if _NOT_NOW.search(before) or before.count('"') % 2 or after.endswith("?") or _ELSEWHERE.match(after):
        return None
    claim = OpenClaim(subject=_subject(match), start=match.end(), end=match.end(), form=" ({})")
    if groups.get("state"):
        start, form = (match.start("verb"), "was {}") if groups.get("verb") else (match.start("state"), "{}")
        return claim._replace(start=start, form=form)
    if re.search(r"(?i)\b(?:merged|closed)\b", after) or (groups["before"] and _IS_A_VERB.search(before)):
        return None
    return claim if groups["event"] else claim._replace(start=match.start(), form=match["thing"] + " ({})")


def find(text: str) -> Iterator[OpenClaim]:
    """In order of the forms. Code in a fence is an example, not a claim."""
    if not re.search(r"(?i)#\d|branch|[a-z]-\d|/(?:pull|issues)/|(?:pr|request|issue|ticket) ?\d", text):
        return
    taken = [fence.span() for fence in re.finditer(r"(?s)```.*?(?:```|\Z)", text)]
    for pattern in _patterns():
        for match in pattern.finditer(text):
            is_free = not any(start < match.end() and match.start() < end for start, end in taken)
            if is_free and (claim := _claim(text, match)):
                taken.append(match.span())
                yield claim


def in_words(ending: Ending) -> str:
    return f"{ending.how} on {wording.day(ending.time)}" if ending.time else ending.how


def mended(text: str, endings: Mapping[str, Ending]) -> str:
    for claim in sorted(find(text), key=lambda each: -each.start):
        if ending := endings.get(claim.subject):
            text = text[: claim.start] + claim.form.replace("{}", in_words(ending)) + text[claim.end :]
    return text
