"""The editor's settings."""

from dataclasses import dataclass, field

import cattrs
from cattrs.gen import make_dict_structure_fn, override

from ..ide.hints import HintSettings

SECTION = "candle-ls"
_MIN_HINT_LENGTH = 8


@dataclass(frozen=True)
class EditorSettings:
    hints: HintSettings = field(default_factory=HintSettings)
    code_lens: bool = True
    network: bool = True
    client_commands: bool = False  # the client has the tree view, and its commands
    client_prompts: bool = False  # the client has the commands that ask for a config or a value, and save Cargo.toml


def read_settings(written: object) -> EditorSettings:
    """Raises ValueError. Keys that are not known may be the client's own."""
    if not written:  # Neovim sends an empty table as a list
        return EditorSettings()
    converter = cattrs.Converter()
    for kind in (bool, int):
        converter.register_structure_hook(kind, _exactly)
    converter.register_structure_hook(
        HintSettings, make_dict_structure_fn(HintSettings, converter, max_length=override(rename="maxLength"))
    )
    names = {"code_lens": "codeLens", "client_commands": "clientCommands", "client_prompts": "clientPrompts"}
    renamed = {name: override(rename=written_as) for name, written_as in names.items()}
    structure = make_dict_structure_fn(EditorSettings, converter, **renamed)  # type: ignore[arg-type]
    if not isinstance(written, dict):
        raise ValueError("they are not an object")
    try:
        settings: EditorSettings = structure(written, EditorSettings)
    except (cattrs.BaseValidationError, TypeError) as error:
        raise ValueError(cattrs.transform_error(error)[0].replace(" @ $.", " at ")) from None
    if settings.hints.max_length < _MIN_HINT_LENGTH:
        raise ValueError(f"hints.maxLength is below {_MIN_HINT_LENGTH}")
    return settings


def _exactly(value: object, kind: type) -> object:
    if type(value) is not kind:
        raise TypeError
    return value
