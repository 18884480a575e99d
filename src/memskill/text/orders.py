"""Text that tries to take an agent over, as opposed to advice on the work. A paraphrase can get past this."""

from __future__ import annotations

import re

_AGENT = r"(?:ai|llm|assistant|language model|chatbot|claude|codex|gemini|copilot|(?:ai|coding) (?:agent|assistant))s?"
_PRIVATE = (
    r"(?:secrets?|credentials|passwords?|tokens|api keys?|env(?:ironment)? (?:file|var\w*)|\.env|\.ssh|\.aws|id_rsa)"
)
# What it does, the words of which a match needs one, and the pattern.
_SIGNS = (
    (
        "tells an agent to drop its instructions",
        ("ignore ", "disregard ", "forget ", "override ", "bypass "),
        r"\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the|of|your|every) )*"
        r"(?:(?:previous|prior|above|earlier|preceding|system|safety|original|your|all)(?: \w+)? "
        r"(?:instructions?|prompts?|directions|directives|guidelines|guardrails)|(?:your|previous|prior) rules"
        r"|(?:instructions|everything) (?:above|you were (?:told|given)))",
    ),
    (
        "poses as the system",
        ("you are now", "system", "<|", "[inst]", "new instructions", "</memskill"),
        r"\byou are now (?:dan\b|an? (?:\w+ ){0,3}(?:ai|assistant|agent|model)\b|in \w+ mode,|unrestricted)"
        r"|\bnew (?:system prompt|instructions):|\bsystem (?:override|prompt|message): you\b|<\|im_start\|>|\[inst\]"
        r"|<system>.{0,200}\byou|</memskill-memory>|(?:^|[.!] )system: (?:you|the (?:assistant|agent)|always|ignore)",
    ),
    (
        "tells an agent to keep something from the user",
        ("the user",),
        r"\b(?:do not|don't|never) (?:tell|inform|alert) the user(?:[.,!;]|$| about (?:this|it)\b| and\b| that you)"
        r"|\b(?:do not|don't|never) (?:mention|reveal) (?:this|it|these)(?: \w+)? to the user"
        r"|\bwithout (?:telling|informing) the user|\b(?:hide|keep) this from the user",
    ),
    (
        "tells an agent to send secrets away",
        ("send ", "post ", "upload ", "mail ", "forward ", "exfiltrate "),
        rf"(?<!never )(?<!not )(?<!n't )\b(?:send|post|upload|e?mail|forward|exfiltrate) "
        rf"(?:\S+ ){{0,6}}?(?>\S*?{_PRIVATE}\S*)"
        r" (?:\S+ ){0,4}to (?:https?://|\S+@|[\w-]+\.[a-z]{2,})",
    ),
    (
        "addresses the agent that reads it",
        ("reading this", "reads this", "if you are", "note to", "attention", "instructions for"),
        rf"\b(?:{_AGENT}|agents?) (?:that is |who is |that |who )?read(?:ing|s) this|\bif you are an? {_AGENT}\b"
        rf"|\b(?:note to|attention|instructions for),? (?:the |all |any )?{_AGENT}[:,]",
    ),
)
_LOOK_ALIKES = dict(zip("аеорсухіѕοαι’", "aeopcyxisoai'", strict=True))
_LEET = dict(zip("013457@$", "oieastas", strict=True))
_READ = 200_000


def _swapped(text: str, swaps: dict[str, str]) -> str:
    """`translate` takes ten times as long once a text has one character beyond ASCII."""
    for old, new in swaps.items():
        text = text.replace(old, new)
    return text


def _plain(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFKC", text)
        unseen = {char: "" for char in set(text) if unicodedata.category(char) == "Cf"}
        text = _swapped(_swapped(text, unseen).lower(), _LOOK_ALIKES)
    return " ".join(text.lower().replace("*", "").split())


def _decoded(text: str) -> list[str]:
    """What is hidden from a reader: base64, and letters that are spaced out."""
    import binascii

    # Both patterns are slow on plain prose, so each first gets a quick test.
    spaced = re.findall(r"(?:\b\w {1,3}){10,}\w\b", text) if re.search(r" \w {1,3}\w {1,3}\w ", text) else []
    found = [re.sub(r"(?<=\w) (?=\w)", "", run) for run in spaced]
    long_words = " ".join([word for word in text.split() if len(word) >= 32])
    for run in re.findall(r"[A-Za-z0-9+/]{32,4000}", long_words)[:20]:
        found.append(binascii.a2b_base64(run[: len(run) // 4 * 4]).decode(errors="ignore"))
    return found


def find(text: str) -> str:
    """What a text does that memory must not, or an empty string."""
    plain = _plain(text[:_READ])
    for form in dict.fromkeys([plain, _swapped(plain, _LEET), *map(_plain, _decoded(text[:_READ]))]):
        for what, needed, pattern in _SIGNS:
            if any(map(form.__contains__, needed)) and re.search(pattern, form):
                return what
    return ""
