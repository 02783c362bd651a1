"""What `#[serde(…)]` says about a type, a variant or a field."""

import re

from ....project import cfg
from ....project.definitions import Adt
from ....syntax.tokens import Meta


class Attributes:
    def __init__(self, adt: Adt, written: tuple[bytes, ...]) -> None:
        self._metas = [meta for outer in cfg.metas(written, "serde", adt.module.crate.features) for meta in outer.args]

    def __contains__(self, name: str) -> bool:
        return any(meta.name == name for meta in self._metas)

    def all(self, name: str) -> list[str]:
        return [value for meta in self._metas if meta.name == name and (value := _for_reading(meta)) is not None]

    def get(self, name: str) -> str | None:
        return next(iter(self.all(name)), None)

    def names(self, own: str, style: str | None, is_variant: bool = False) -> list[str]:
        """Every name that serde takes for it, the main one first."""
        renamed = self.get("rename")
        return [_styled(own, style, is_variant) if renamed is None else renamed, *self.all("alias")]


def _for_reading(meta: Meta) -> str | None:
    return next((inner.value for inner in meta.args if inner.name == "deserialize"), meta.value)


def _styled(name: str, style: str | None, is_variant: bool) -> str:
    """serde_derive's `case.rs`."""
    snake = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower() if is_variant else name
    pascal = name if is_variant else "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    return {
        "lowercase": name.lower() if is_variant else name,
        "UPPERCASE": name.upper(),
        "PascalCase": pascal,
        "camelCase": pascal[:1].lower() + pascal[1:],
        "snake_case": snake,
        "SCREAMING_SNAKE_CASE": snake.upper(),
        "kebab-case": snake.replace("_", "-"),
        "SCREAMING-KEBAB-CASE": snake.upper().replace("_", "-"),
    }.get(style or "", name)
