"""The key terms of a short statement, the choices that it names, and the key by which it is known again."""

from __future__ import annotations

import re

from memskill import ids
from memskill.text.clauses import KEYED_NEGATION
from memskill.text.stems import stems
from memskill.text.terms import common_terms, entry_terms

# Tools and styles of which a project, for one purpose, has one.
_RIVALS = (
    "npm pnpm yarn bun",
    "pip poetry uv pipenv conda pdm",
    "jest vitest mocha jasmine",
    "pytest unittest nose",
    "cypress playwright selenium puppeteer",
    "webpack vite rollup esbuild parcel",
    "eslint biome oxlint",
    "flake8 pylint ruff",
    "mypy pyright",
    "maven gradle bazel",
    "postgres postgresql mysql mariadb sqlite mongodb",
    "redis memcached valkey",
    "kafka rabbitmq sqs nats",
    "aws gcp azure heroku vercel netlify",
    "jenkins circleci travis buildkite",
    "docker podman",
    "terraform pulumi cloudformation",
    "react vue svelte angular",
    "django flask fastapi",
    "bash zsh fish",
    "tabs spaces",
)


def key_terms(text: str) -> list[str]:
    common = common_terms()
    return [term for term in entry_terms(re.sub(f"(?i){KEYED_NEGATION}", " ", text)) if term not in common]


def denied(text: str) -> set[str]:
    """The first key term after each negation, within its clause."""
    rests = re.split(f"(?i){KEYED_NEGATION}", text.replace("’", "'"))[1:]
    clauses = (re.split(r"[,;]|\.\s", rest)[0] for rest in rests)
    return {terms[0] for clause in clauses if (terms := key_terms(clause))}


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)*", text))


def rivals(first: set[str], second: set[str]) -> list[tuple[str, str]]:
    """Each pair of alternatives, where two sets of terms choose differently."""
    found = []
    for family in _RIVALS:
        names = {
            stem: name.removesuffix("ql") if "gresql" in name else name for name, stem in stems(family.split()).items()
        }
        ours, theirs = ({names[term] for term in terms & names.keys()} for terms in (first, second))
        if ours and theirs and not ours & theirs:
            found.append((min(ours), min(theirs)))
    return found


def key(text: str) -> str:
    """A name for what a text says, which survives a change of word order, case or endings, and gives no word away.

    Keys are stored, so this must never change.
    """
    terms = sorted(set(key_terms(text))) or text.casefold().split()
    return ids.digest(" ".join([*terms, "|", *sorted(denied(text))]))


def families(text: str) -> list[str]:
    """The alternatives to each tool or style that a text names."""
    named = set(re.findall(r"[a-z0-9]+", text.lower()))
    return [family for family in _RIVALS if named.intersection(family.split())]


def close(first: str, second: str) -> bool:
    """Whether one may be a rewording of the other, for a purge, which would rather remove too much."""
    ours, theirs = set(key_terms(first)), set(key_terms(second))
    fewer, more = sorted((len(ours), len(theirs)))
    alike = fewer > 0 and len(ours & theirs) >= max(0.8 * fewer, 0.5 * more)
    values, others = numbers(first), numbers(second)
    agree = (values <= others or others <= values) and denied(first) & theirs == denied(second) & ours
    return alike and agree and not rivals(ours, theirs)
