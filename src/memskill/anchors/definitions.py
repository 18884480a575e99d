"""The names that a source file defines. They are told by their form, in the common languages, with no parser."""

from __future__ import annotations

import re

from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

# A definition in a note or a manual is only an example.
_SOURCES = """
    py pyi js jsx mjs cjs ts tsx mts cts vue svelte go rs rb php java kt kts scala cs swift dart c h cc cpp cxx hpp
    ex exs lua pl pm sh bash zsh zig jl"""
_MOST_BYTES = 1_000_000
_FEW = 200
# Compiled at its first use, which most hooks never reach. Nothing backtracks, as a file may hold anything.
_FORMS = (
    # `async def load`, `pub(crate) fn load`, `func (s *Store) Load`, `export default class Store`
    rb"[ \t]*+(?:[a-z()]++ ){0,4}?(?:defp?|class|function\*?|func|fn|fun|sub|struct|enum|interface|trait|type) "
    rb"(?:\([^()\n]*+\) |\w++[.:](?=\w))?(\w+)"
    # At the margin: `LIMIT = 3`, `export const load =`. What is only imported is defined elsewhere.
    rb"|(?:(?:export|pub|const|let|var|val|static) )*+(\w++)(?::[^=\n]++| *+)=(?!=| *(?:require|await import)\()"
    # `static int load(char *name) {`, `async load(id): Promise<User> {`
    rb"|[ \t]*+(?!(?:if|for|while|switch|match|else|return|new) )(?:[\w<>\[\],?:]++[ *&]++){0,8}+(?:\w++::)?"
    rb"(\w++)\([^(){};]{0,400}+\)[^(){};=\n]*+\s*+\{"
)


def is_source(path: str) -> bool:
    return "." in path and path.rpartition(".")[2] in _SOURCES.split()


def found_in(data: bytes) -> dict[str, int]:
    """Each name, and where it ends in its first definition."""
    found: dict[str, int] = {}
    for match in re.finditer(rb"\n(?:%s)" % _FORMS, b"\n" + data):
        found.setdefault(match[match.lastindex or 0].decode(), match.end(match.lastindex or 0) - 1)
    return found


def among(path: str, names: Collection[str]) -> list[str]:
    """Those of the names that a file defines."""
    try:
        data = files.read(path, _MOST_BYTES) if is_source(path) and files.is_readable(path) else None
    except OSError:
        return []
    # A few names are sooner looked for than the forms are compiled.
    if not data or (len(names) < _FEW and not any(name.encode() in data for name in names)):
        return []
    defined = found_in(data)
    return [name for name in names if name in defined]
