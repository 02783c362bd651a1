"""The inputs of the benchmarks, and the programs that they are compared with."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
PROOF = REPOSITORY / "tests/proof"
TOOLS = REPOSITORY / ".tools"
CANDLE_LS = Path(sys.executable).with_name("candle-ls")
LAYERS, EXPERTS = 60, 512

EMPTY_SERVER = [sys.executable, "-c", "from pygls.lsp.server import LanguageServer as S; S('empty', '0').start_io()"]
PARSE_ONLY = """
import pathlib, sys, tree_sitter, tree_sitter_rust
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
for path in pathlib.Path(sys.argv[1]).rglob("*.rs"):
    parser.parse(path.read_bytes())
"""
DECODE_ONLY = """
import json, sys
with open(sys.argv[1], "rb") as file:
    json.loads(file.read(int.from_bytes(file.read(8), "little")))
"""


def transformers_copy(folder):
    subprocess.run(["cargo", "fetch", "--quiet", "--manifest-path", PROOF / "recorder/Cargo.toml"], check=True)
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    return shutil.copytree(next(home.glob("registry/src/*/candle-transformers-0.11.0")), folder)


def ten_times(crate, folder):
    """A workspace whose first member is the crate, beside nine copies under other names."""
    for number in range(10):
        manifest = shutil.copytree(crate, folder / f"copy{number}") / "Cargo.toml"
        manifest.write_text(re.sub(r'name = "candle.transformers"', f'name = "copy{number}"', manifest.read_text()))
    (folder / "Cargo.toml").write_text('[workspace]\nmembers = ["copy*"]\n')
    return folder


def user_crate(folder):
    """A program that loads one of candle-transformers' models."""
    models = PROOF / "cases/models"
    (folder / "src").mkdir(parents=True)
    shutil.copy(PROOF / "recorder/Cargo.lock", folder)
    (folder / "Cargo.toml").write_text((models / "Cargo.toml").read_text() + "\n[workspace]\n")
    for name in ("llama", "mixtral"):
        shutil.copy(models / f"src/{name}.rs", folder / "src")
    used = "std::hint::black_box((llama::load as fn(_, _) -> _, mixtral::load as fn(_, _) -> _));"
    (folder / "src/main.rs").write_text(f"mod llama;\nmod mixtral;\n\nfn main() {{\n    {used}\n}}\n")
    return folder


def fitting_checkpoint(crate, model, folder, **sizes):
    """The flags that bind a model to a config and to a file with just its tensors."""
    from hollow_checkpoint import write_hollow_checkpoint

    config = folder / f"{model}.json"
    config.write_text(json.dumps(json.loads((PROOF / f"cases/configs/{model}.json").read_text()) | sizes))
    flags = ["--entry", f"{model}::load", "--config", config]
    [listed] = json.loads(subprocess.check_output([CANDLE_LS, "keys", crate, "--format", "json", *flags]))["models"]
    shapes = {tensor["key"]: tensor["shape"] for tensor in listed["tensors"]}
    return [*flags, "--checkpoint", write_hollow_checkpoint(folder / f"{model}.safetensors", shapes)]


def with_bound_bert(crate, folder):
    """A copy of the crate whose manifest binds its BERT."""
    copy = shutil.copytree(crate, folder)
    *_, config, _, checkpoint = fitting_checkpoint(PROOF / "cases/models", "bert", copy)
    with (copy / "Cargo.toml").open("a") as manifest:
        manifest.write('\n[[package.metadata.candle-ls.models]]\nentry = "models::bert::BertModel::load"\n')
        manifest.write(f'config = "{config.name}"\ncheckpoint = "{checkpoint.name}"\n')
    return copy


def other_formats(folder):
    """The same 2,000 tensors as GGUF, with a vocabulary of 150,000 tokens, and as npz."""
    import gguf
    import numpy as np

    arrays = {f"layers.{number}.weight": np.zeros((4, 4), np.float32) for number in range(2000)}
    np.savez(folder / "model.npz", **arrays)
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    writer.add_token_list([f"<{token}>" for token in range(150_000)])
    for key, array in arrays.items():
        writer.add_tensor(key, array)
    for step in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file, writer.close):
        step()
    return {
        "GGUF": folder / "model.gguf",
        "npz": folder / "model.npz",
        "PyTorch": REPOSITORY / "tests/checkpoints/samples/plain.pth",
    }


def candle_graph():
    program = TOOLS / "candle-graph/bin/candle-graph"
    if not program.exists():
        subprocess.run(
            ["cargo", "install", "candle-graph", "--version", "0.3.0", "--root", program.parents[1]], check=True
        )
    return program
