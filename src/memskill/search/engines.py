"""Choosing the engine for a shelf. The settings are the user's own, never the vault's."""

from __future__ import annotations

from memskill.search.default_engine import DefaultEngine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.search.engine import Engine
    from memskill.storage.places import Place
    from memskill.storage.settings import Settings


def make(place: Place, settings: Settings) -> Engine:
    return DefaultEngine(settings.get("model"), settings.get("reranker"), turns=place.kind == "conversations")
