"""What the author of a search engine needs. docs/engines.md says which parts of these are promised."""

from memskill.errors import EngineError
from memskill.results import Notice
from memskill.search.engine import Engine, Host, Match, Query
from memskill.search.index import Index

__all__ = ["Engine", "EngineError", "Host", "Index", "Match", "Notice", "Query"]
