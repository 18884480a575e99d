"""Choosing the engine for a shelf. The settings are the user's own, never the vault's."""

from __future__ import annotations

from memskill.search.default_engine import DefaultEngine
from memskill.storage.settings import NO_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.search.engine import Engine
    from memskill.storage.places import Place
    from memskill.storage.settings import Settings


def make(place: Place, settings: Settings, *, without_model: bool) -> Engine:
    model = NO_MODEL if without_model else settings.get("model")
    return DefaultEngine(model, settings.get("reranker"), turns=place.kind == "conversations")
