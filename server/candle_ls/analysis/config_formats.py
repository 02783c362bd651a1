"""Parses a config file in the format that its name gives."""

import tomllib
from pathlib import Path

from ..infer import Format, parse_json

_BY_SUFFIX: dict[str, Format] = {".yaml": "yaml", ".yml": "yaml", ".toml": "toml"}
_TOML_DATE = "$__toml_private_datetime"  # the toml crate hands serde a date as a map with this key


def format_of(path: Path) -> Format:
    return _BY_SUFFIX.get(path.suffix.lower(), "json")


def parse_config(text: bytes, written_in: Format) -> object:
    """Raises ValueError or RecursionError."""
    if written_in == "yaml":
        from .yaml_configs import parse_yaml  # only a YAML config pays for the library's import

        return parse_yaml(text)
    if written_in == "toml":
        return _without_dates(tomllib.loads(text.decode("utf-8-sig")))
    return parse_json(text)


def _without_dates(data: object) -> object:
    if isinstance(data, dict):
        return {key: _without_dates(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_without_dates(item) for item in data]
    return data if isinstance(data, str | int | float) else {_TOML_DATE: str(data)}
