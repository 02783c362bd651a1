"""The command line."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

from .. import __version__
from ..checkpoints.dtypes import DTYPES

_EXAMPLES = {
    "keys": ["keys examples/transformer", "keys --entry Llama::load --config config.json --include attn"],
    "check": ["check --entry Bert::load --checkpoint model.safetensors", "check --strict --format github"],
    "where": ["where model.layers.3.mlp.up_proj.weight", 'where "cannot find tensor lm_head.weight" src'],
    "size": [
        "size --set cfg.num_hidden_layers=2",
        "size --config config.json --dtype f16 --exclude norm",
        "size --config config.json --input 'ids=u32[1, 512]'",
    ],
    "shapes": ["shapes src/model.rs", "shapes --config config.json --input 'ids=u32[batch, seq]' --set batch=2"],
    "dump": ["dump --entry Llama::load", "dump --entry Bert::load --checkpoint model.safetensors"],
}
_PURPOSES = {
    "keys": "list the tensors of each entry",
    "check": "report what is wrong or not known",
    "where": "show the lines that ask for a key, or that can give an error",
    "size": "count parameters, bytes and multiply-adds, by module",
    "shapes": "show the shape and dtype of each tensor in `forward`",
    "dump": "show how one entry is read and evaluated",
}
_EXIT_STATUSES = """

exit status:
  0  every bound model loads, and there is no error
  1  `check` found an error, or `where` found nothing
  2  a mistake in the flags or the settings, or input that cannot be read
  3  `check` could not verify a bound model"""
_FOLLOWING_TENSORS = ("shapes", "check", "size", "where")
_BUILDER_DTYPES = ("bf16", "f16", "f32", "f64")
_FORMATS = {"keys": ("nnef",), "check": ("github",)}


@dataclass
class Options:
    command: str = ""
    path: Path = Path()
    key: str = ""
    entry: str | None = None
    config: list[str] = field(default_factory=list)
    checkpoint: list[str] = field(default_factory=list)
    prefix: str | None = None
    set: list[tuple[str, str]] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    format: str = "text"
    strict: bool = False
    dtype: str | None = None
    input: list[str] = field(default_factory=list)

    @property
    def binds(self) -> bool:
        is_given = self.entry or self.config or self.checkpoint or self.set or self.input or self.builder_dtype
        return bool(is_given) or self.prefix is not None

    @property
    def follows_tensors(self) -> bool:
        return self.command in _FOLLOWING_TENSORS

    @property
    def builder_dtype(self) -> str | None:
        return None if self.command == "size" else self.dtype


def parse_arguments(words: list[str] | None) -> Options:
    parser = argparse.ArgumentParser(
        prog="candle-ls",
        description="Works out the tensor keys and shapes of candle models, and checks them against checkpoints.",
        epilog=_epilog([examples[0] for examples in _EXAMPLES.values()]) + _EXIT_STATUSES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"candle-ls {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    server = commands.add_parser("server", help="run the language server on stdio")
    server.add_argument("--stdio", action="store_true", help="accepted, since editors pass it")
    for name, purpose in _PURPOSES.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.",
            epilog=_epilog(_EXAMPLES[name]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        _add_options(command, name)
    return parser.parse_args(words, Options())


def _epilog(examples: list[str]) -> str:
    return "examples:" + "".join(f"\n  candle-ls {example}" for example in examples)


def _add_options(command: argparse.ArgumentParser, name: str) -> None:
    add = command.add_argument
    if name == "where":
        add("key", metavar="KEY", help="a key, a part of one, or candle's error from loading or from `forward`")
    add("path", metavar="PATH", nargs="?", type=Path, default=Path(), help="a workspace, crate or file (default: here)")
    add("--entry", metavar="NAME", required=name == "dump", help="the end of a function's path, such as Llama::load")
    configs = "a JSON, YAML or TOML config; may be repeated (default: the config.json beside the checkpoint)"
    add("--config", metavar="FILE", action="append", default=[], help=configs)
    sources = "a file, a shard index, a folder, or hf://org/name[@revision][/file]; may be repeated"
    add("--checkpoint", metavar="SRC", action="append", default=[], help=sources)
    add("--prefix", metavar="P", help="the prefix of the builder that the entry is given")
    add("--set", metavar="NAME=VALUE", action="append", default=[], type=_assignment, help="fix one symbol")
    if name == "dump":
        return
    if name in _FOLLOWING_TENSORS:
        inputs = "state a tensor parameter of a forward method, as in 'ids=u32[batch, seq]'; may be repeated"
        add("--input", metavar="TENSOR", action="append", default=[], help=inputs)
    if name in ("shapes", "check", "where"):
        add("--dtype", type=str.lower, choices=_BUILDER_DTYPES, help="the dtype of the builder that the entry is given")
    if name != "shapes":
        add("--include", metavar="S", action="append", default=[], help="keep only the keys that contain any S")
        add("--exclude", metavar="S", action="append", default=[], help="then drop the keys that contain any S")
    add("--format", choices=("text", "json", *_FORMATS.get(name, ())), default="text")
    if name == "check":
        add("--strict", action="store_true", help="fail on warnings too")
    if name == "size":
        add(
            "--dtype",
            metavar="DTYPE",
            type=str.lower,
            choices=DTYPES,
            help="convert the selected tensors: f16, q4_k, …",
        )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value
