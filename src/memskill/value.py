"""A frozen, keyword-only data class. `dataclasses` and `typing` alone would double the start-up time of a hook."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, Self, dataclass_transform
else:

    def dataclass_transform(**_: object) -> object:
        return lambda cls: cls


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Value:
    """Subclasses declare their fields as annotations. Defaults are shared, so they must be immutable."""

    if TYPE_CHECKING:
        _fields: ClassVar[tuple[str, ...]]
        _allowed: ClassVar[frozenset[str]]
        _required: ClassVar[frozenset[str]]

    def __init_subclass__(cls) -> None:
        cls._fields = tuple(cls.__annotations__)
        cls._allowed = frozenset(cls._fields)
        cls._required = frozenset(name for name in cls._fields if not hasattr(cls, name))

    def __init__(self, **fields: Any) -> None:
        if not self._required <= fields.keys() <= self._allowed:
            wrong = (self._required - fields.keys()) | (fields.keys() - self._allowed)
            raise TypeError(f"{type(self).__name__}: missing or unknown fields: {', '.join(sorted(wrong))}")
        self.__dict__.update(fields)

    def _replace(self, **fields: Any) -> Self:
        return type(self)(**{**self.__dict__, **fields})

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def _given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        cls = type(self)
        given = self.__dict__
        named = (name for name in cls._fields if name in given)
        return {name: given[name] for name in named if name in cls._required or given[name] != getattr(cls, name)}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and type(other) is type(self) and self._asdict() == other._asdict()

    def __hash__(self) -> int:
        return hash(tuple(self._asdict().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in self._given().items())})"
