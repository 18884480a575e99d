"""Short ids. They start with a letter and have no vowels, so YAML reads them as text and they spell nothing."""

import os

_LETTERS = "bdfghjkmnqrstvwx"
_SYMBOLS = "0123456789bcdfghjkmnpqrstvwxz"

CHANGE = "c"
PROPOSAL = "p"


def _spell(seed: bytes, first: str = "") -> str:
    number = int.from_bytes(seed[1:9])
    rest = "".join(_SYMBOLS[number // len(_SYMBOLS) ** place % len(_SYMBOLS)] for place in range(7))
    return (first or _LETTERS[seed[0] % len(_LETTERS)]) + rest


def new_id(first: str = "") -> str:
    """A random id. Changes and proposals pass their own first letter, which no entry's id has."""
    return _spell(os.urandom(9), first)


def derived_id(*parts: str) -> str:
    """The id of something that has none written down. The recipe is part of the file format."""
    return _spell(bytes.fromhex(digest("\0".join(parts))))


def quick_id(text: str) -> str:
    """As `derived_id`, for a hook, which cannot afford the hashing library."""
    return _spell(bytes.fromhex(checksum(text)))


def digest(text: str) -> str:
    """A 128-bit name for a text."""
    import hashlib

    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def checksum(text: str) -> str:
    """A 64-bit name for a text that is quick to import, for the hook's path. It does not resist forgery."""
    import zlib

    data = text.encode("utf-8", "surrogatepass")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def strong_checksum(text: str) -> str:
    """One that does, and is as quick to import, since it goes round the hashing library."""
    from _blake2 import blake2s

    return blake2s(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def kind_of(text: str) -> str:
    """What an id that we made names: `change`, `proposal` or `entry`. For any other text, nothing."""
    if len(text) != 8 or not set(text) <= set(_SYMBOLS):
        return ""
    return {CHANGE: "change", PROPOSAL: "proposal"}.get(text[0], "entry" if text[0] in _LETTERS else "")


def is_id(text: str) -> bool:
    """Whether a text is safe to use as an id, and so in a file name."""
    return 0 < len(text) <= 64 and text.isascii() and text.replace("-", "").replace("_", "").isalnum()
