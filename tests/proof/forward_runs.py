"""Runs models on the CPU, in a copy of their source in which each `let` reports the tensor that it binds."""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tree_sitter_rust
from batch_runs import library_flags
from real_runs import RECORDER, run
from tree_sitter import Language, Node, Parser

_FLAGS = ["--edition=2021", "--cap-lints=allow", "--error-format=short", "-Cdebuginfo=0", "-Cstrip=symbols"]
_SECONDS_TO_RUN = 600
_PARSER = Parser(Language(tree_sitter_rust.language()))


class Sizes(NamedTuple):
    batch: int
    seq: int


class Let(NamedTuple):
    file: str
    line: int
    name: str


class Value(NamedTuple):
    """None is a hole, which only an answer of candle-ls has."""

    dtype: str | None
    shape: tuple[int | None, ...] | None


class Model(NamedTuple):
    """A module with `load(vb)` and `run(vb, batch, seq)`. With a config, both take that first."""

    name: str
    source: str
    dtype: str = "f32"
    config: Path | None = None


class RealRun(NamedTuple):
    error: str | None
    lets: dict[Let, set[Value]]


def instrumented(file: str, source: str) -> str:
    """Every line keeps its number."""
    text = source.encode()
    lets = [node for node in _descendants(_PARSER.parse(text).root_node) if node.type == "let_declaration"]
    for let in sorted(lets, key=lambda node: -node.end_byte):
        names = _bound_names(let.child_by_field_name("pattern")) if let.child_by_field_name("value") else []
        line = let.start_point.row + 1
        notes = "".join(f' crate::probe::note("{file}", {line}, "{name}", &{name});' for name in names)
        text = text[: let.end_byte] + notes.encode() + text[let.end_byte :]
    return text.decode()


def _descendants(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children:
        yield from _descendants(child)


def _bound_names(pattern: Node) -> list[str]:
    nodes = (node for node in _descendants(pattern) if node.type in ("identifier", "shorthand_field_identifier"))
    names = (node.text.decode() for node in nodes if node.parent.type != "scoped_identifier")
    return [name for name in names if not name[0].isupper()]


def record_models(
    folder: Path, files: dict[str, str], models: list[Model], all_sizes: list[Sizes]
) -> dict[str, dict[Sizes, RealRun]]:
    """`files` is a crate's source, by path."""
    for file, source in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(instrumented(file, source))
    main, program = folder / "src/main.rs", folder / "runner"
    main.write_text(files["src/lib.rs"] + _main(models, all_sizes))
    libraries = library_flags()
    renamed = next(flag for flag in libraries if "=candle_core=" in flag).replace("=candle_core=", "=candle=")
    run("rustc", main, "-o", program, *_FLAGS, *libraries, renamed)
    environment = {**os.environ, "RUST_BACKTRACE": "0"}
    printed = subprocess.check_output([program], env=environment, timeout=_SECONDS_TO_RUN)
    program.unlink()
    runs = defaultdict(dict)
    for name, batch, seq, error, sightings in map(json.loads, printed.splitlines()):
        lets = defaultdict(set)
        for file, line, variable, dtype, shape in sightings:
            lets[Let(file, line, variable)].add(Value(dtype, tuple(shape)))
        runs[name][Sizes(batch, seq)] = RealRun(error, dict(lets))
    return runs


def _main(models: list[Model], all_sizes: list[Sizes]) -> str:
    rows = "".join(f'        ("{one.name}", candle::DType::{one.dtype.upper()}, {_call(one)}),\n' for one in models)
    probe = f"#[path = {json.dumps(str(RECORDER / 'probe.rs'))}]\nmod probe;\n"
    return f"{probe}\nfn main() {{\n    probe::run_all(&[\n{rows}    ], &{list(map(tuple, all_sizes))});\n}}\n"


def _call(model: Model) -> str:
    if model.config is None:
        return f"{model.name}::run"
    config = f"serde_json::from_str(include_str!({json.dumps(str(model.config))})).unwrap()"
    return f"|vb, batch, seq| {model.name}::run({config}, vb, batch, seq)"
