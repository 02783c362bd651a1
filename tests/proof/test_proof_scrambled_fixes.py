"""Every fix that is offered in real loaders, with comments and line breaks put in at random, leaves code that compiles.

The loaders are candle-transformers' own, read from Cargo's registry, and the examples. `FIX_SEED` picks another run.
"""

import json
import os
import random
import re
import shutil
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest
from checkpoint_damage import DAMAGES
from hollow_checkpoint import write_hollow_checkpoint
from proof_cases import MINILM, MODELS_CRATE, TRANSFORMER, Case, model_cases
from real_runs import RECORDER, TARGET, build_recorder, cargo_build
from scrambling import scrambled

from candle_ls.analysis.session import Session
from candle_ls.ide.diagnostics import findings_in
from candle_ls.ide.fixes import fixes_for
from candle_ls.syntax.tokens import comment_spans

SEED = int(os.environ.get("FIX_SEED", "1"))
MODELS = {
    "bert",
    "blip_text",
    "efficientnet-b0",
    "falcon",
    "glm4",
    "hiera-tiny",
    "llama",
    "mamba2",
    "marian",
    "mixtral",
    "resnet18",
}
TITLES = ("Change", "Add the prefix", "Remove the prefix", "Use", "Pass", "Swap", "Load the weight", "Ignore")
CONSTRUCTOR = re.compile(r"\b(?:linear|conv\dd|layer_norm)(?:_no_bias|_b)?(?=[,;}])")
MANIFEST = """\
[package]
name = "scrambled-fixes"
version = "0.0.0"
edition = "2021"

[workspace]

[dependencies]
candle = { package = "candle-core", version = "=0.11.0" }
candle-nn = "=0.11.0"
candle-transformers = "=0.11.0"
serde = { version = "1", features = ["derive"] }
tracing = "0.1"
"""
# With the recorder's dependencies and profile, its build of candle is used again.
SHARED_BUILD = f"""\
recorder = {{ path = {json.dumps(str(RECORDER))} }}

[profile.dev]
debug = false
incremental = false
"""
# The copies are private, so rustc checks them and generates no code.
LIBRARY = """\
#![allow(unused)]
use candle_transformers::utils;
mod models {
    pub use candle_transformers::models::*;
MODS}
"""


class Loader(NamedTuple):
    case: Case
    source: str
    entry: str


class Applied(NamedTuple):
    title: str
    before: bytes
    after: bytes
    child: str  # a module below it, which takes its imports through `super`
    is_manifest: bool


def real_loaders() -> list[Loader]:
    build_recorder()  # which fetches the sources
    cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    published = next(cargo_home.glob("registry/src/*/candle-transformers-0.11.0/src/models"))
    loaders = [Loader(case, (case.crate / "src/lib.rs").read_text(), case.entry) for case in (TRANSFORMER, MINILM)]
    for case in model_cases():
        if case.name in MODELS:
            file = f"{case.entry.partition('::')[0]}.rs"
            caller = (MODELS_CRATE / "src" / file).read_text().partition("pub fn load")[2]
            model = (published / file).read_text()
            loaders.append(Loader(case, f"{model}\npub fn load_model{caller}", "load_model"))
    return [loader._replace(source=loader.source.replace("candle_core::", "candle::")) for loader in loaders]


def child_of(source: str) -> str:
    names = {name for line in re.findall(r"(?m)^use [^;]*;", source) for name in CONSTRUCTOR.findall(line)}
    return "".join(f"use super::{name};\n" for name in sorted(names))


def write_crate(folder: Path, manifest: str, modules: dict[str, tuple[bytes, str]]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, (source, child) in modules.items():
        (folder / "src/models" / name).mkdir(parents=True)
        (folder / f"src/models/{name}.rs").write_bytes(source)
        (folder / f"src/models/{name}/below.rs").write_text(child)
    (folder / "src/lib.rs").write_text(LIBRARY.replace("MODS", "".join(f"    mod {name};\n" for name in modules)))
    (folder / "Cargo.toml").write_text(manifest)
    shutil.copyfile(RECORDER / "Cargo.lock", folder / "Cargo.lock")


def offered(folder: Path, loader: Loader, source: str, child: str, shapes: dict) -> list[Applied]:
    binding = (
        f'[[package.metadata.candle-ls.models]]\nentry = "copy::{loader.entry}"\ncheckpoint = "model.safetensors"\n'
    )
    if loader.case.config:
        binding += f"config = {json.dumps(str(loader.case.config))}\n"
    write_crate(folder, MANIFEST + binding, {"copy": (source.encode(), child)})
    write_hollow_checkpoint(folder / "model.safetensors", shapes)
    session, applied = Session(fetch=None), []

    def findings():
        workspace, module = session.locate(folder / "src/models/copy.rs")
        return [(workspace, *pair) for pair in findings_in(workspace, [module]) if pair[1].is_bound]

    # Trying a fix may rebuild the workspace, so the findings are looked up again for each.
    for number in range(len(findings())):
        for fix in fixes_for(session, *findings()[number]):
            applied.append(Applied(fix.title, fix.file.text, fix.result, child, fix.file.path.suffix == ".toml"))
    return applied


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """For each loader and damage: the fixes in the code as it is published, and those in the scrambled code."""
    folder, found = tmp_path_factory.mktemp("scrambled").resolve() / "crate", {}
    for loader in real_loaders():
        for damage in DAMAGES:
            name = f"{loader.case.name} {damage.__name__}"
            chance = random.Random(f"{SEED} {name}")
            shapes, child = damage(loader.case.real, chance), chance.choice(["", child_of(loader.source)])
            source = f"{loader.source}\nmod below;\n"
            found[name] = [offered(folder, loader, text, child, shapes) for text in (source, scrambled(source, chance))]
    return found


@pytest.fixture(scope="module")
def applied(trials):
    return [one for _, in_scrambled in trials.values() for one in in_scrambled]


def comments(text: bytes) -> list[bytes]:
    return [text[start:end].rstrip() for start, end in comment_spans(text) if not text.startswith(b"///", start)]


def test_every_kind_of_fix_is_met(applied):
    assert [kind for kind in TITLES if not any(one.title.startswith(kind) for one in applied)] == []


def test_comments_and_line_breaks_change_no_offer(trials):
    titles = {name: [[one.title for one in fixes] for fixes in pair] for name, pair in trials.items()}
    assert {name: pair for name, pair in titles.items() if pair[0] != pair[1]} == {}


def test_no_comment_is_lost(applied):
    sources = [one for one in applied if not one.is_manifest]
    assert [one.title for one in sources if sorted(comments(one.before)) != sorted(comments(one.after))] == []


def test_manifests_stay_valid(applied):
    for one in applied:
        if one.is_manifest:
            assert tomllib.loads(one.after.decode())["package"]["metadata"]["candle-ls"]["models"][0]["ignore-unused"]


def test_fixed_loaders_compile_in_one_batch(applied):
    results = dict.fromkeys((one.after, one.child) for one in applied if not one.is_manifest)
    assert len(results) > 50
    crate = TARGET / "proof/scrambled-fixes"
    write_crate(crate, MANIFEST + SHARED_BUILD, {f"fixed_{at:03}": result for at, result in enumerate(results)})
    cargo_build(crate)
