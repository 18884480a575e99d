"""An entry's Markdown as HTML that runs nothing and loads nothing. It is the only HTML that the page takes in."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import unquote

from linkify_it import LinkifyIt  # type: ignore[import-untyped]
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_OUTSIDE = re.compile(r"(?i)https?://|mailto:")
_NOTE = re.compile(r"(?!//)[^:#]+(#.*)?")
_LEAVES = 'target="_blank" rel="noopener noreferrer"'
_MOST = 100_000  # characters rendered; beyond that the parser takes seconds


def _wikilink(state: StateInline, silent: bool) -> bool:
    """The vault has found the links already, so this only recognises them."""
    if not state.src.startswith("[[", state.pos):
        return False
    for target, address in state.env["links"].items():
        if state.src.startswith(f"[[{target}]]", state.pos, state.posMax):
            if not silent:
                state.push("wikilink", "", 0).meta = {"target": target, "address": address}
            state.pos += len(target) + 4
            return True
    return False


def _show_wikilink(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    target, address = tokens[at].meta["target"], tokens[at].meta["address"]
    label = escape(target.rpartition("|")[2])
    if address:
        return f'<a href="{escape(address)}">{label}</a>'
    return f'<span class="broken" title="It leads to no entry">{label}</span>'


def _show_link(_: RendererHTML, tokens: Sequence[Token], at: int, __: Any, env: Mapping[str, Any]) -> str:
    address = str(tokens[at].attrGet("href"))
    if _NOTE.fullmatch(address) and (inside := env["locate"](unquote(address))):
        return f'<a href="{escape(inside)}">'
    leads = f'href="{escape(address)}" {_LEAVES}' if _OUTSIDE.match(address) else 'class="inert"'
    return f'<a {leads} title="{escape(address)}">'


def _show_image(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    image = tokens[at]
    label = escape(f"Image not loaded: {image.content or image.attrGet('src')}")
    return f'<span class="image" title="{escape(str(image.attrGet("src")))}">{label}</span>'


def _show_cell(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """The content security policy allows no style attribute."""
    side = str(tokens[at].attrGet("style") or "").partition(":")[2]
    return f'<{tokens[at].tag} class="{side}">' if side else f"<{tokens[at].tag}>"


_MARKDOWN = MarkdownIt("commonmark", {"html": False, "linkify": True}).enable(["table", "strikethrough", "linkify"])
# Only what begins with a scheme is a link, since `setup.py` would pass for a host.
_MARKDOWN.linkify = LinkifyIt({"//": None, "ftp:": None}, {"fuzzy_link": False, "fuzzy_email": False})
_MARKDOWN.inline.ruler.before("link", "wikilink", _wikilink)
for _name, _rule in {
    "wikilink": _show_wikilink,
    "link_open": _show_link,
    "image": _show_image,
    "th_open": _show_cell,
    "td_open": _show_cell,
}.items():
    _MARKDOWN.add_render_rule(_name, _rule)


def html(text: str, links: Mapping[str, str], locate: Callable[[str], str]) -> str:
    """`links` has the page's address for each wikilink, and `locate` finds a file's. Either may be empty."""
    rest = f"<pre>{escape(text[_MOST:])}</pre>" if len(text) > _MOST else ""
    return str(_MARKDOWN.render(text[:_MOST], {"links": links, "locate": locate})) + rest


def properties(details: str, links: Mapping[str, str], locate: Callable[[str], str]) -> str:
    """A note's own keys, which its entry has as lines of `key: value`."""
    rows = []
    for part in re.split(r"\n(?=[^\s:][^:\n]*: )", details[:_MOST]):
        key, _, value = part.partition(": ")
        shown = _MARKDOWN.renderInline(value, {"links": links, "locate": locate})
        rows.append(f"<dt>{escape(key)}</dt><dd><span>{shown}</span></dd>")
    return f'<dl class="facts properties">{"".join(rows)}</dl>'
