"""Measures each goal beside its floor and its peer, and prints a Markdown table. Run `tests/run` first."""

import argparse
import compileall
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import editor_timings as editor
import workloads
from editor_timings import timed
from workloads import CANDLE_LS, EXPERTS, LAYERS, REPOSITORY

sys.path += [str(workloads.PROOF), str(REPOSITORY / "tests"), str(REPOSITORY / "tests/editors")]
RUNS = 7


def process(*words, **options):
    return lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)


def medians(*works, runs=RUNS):
    """In turns, so that a change in the machine's load meets each alike."""
    return [median(times) for times in zip(*([timed(work) for work in works] for _ in range(runs)), strict=True)]


def seconds(value):
    return f"{value:.2f} s" if value >= 0.2 else f"{value * 1000:.1f} ms"


def row(work, ours, beside, theirs, goal="", unit=seconds):
    verdict = f"≤ {goal:g}, {'met' if ours <= goal * theirs else 'missed'}" if goal else ""
    print(f"| {work} | {unit(ours)} | {beside}: {unit(theirs)} | {ours / theirs:.2f} | {verdict} |", flush=True)


def megabytes(value):
    return f"{value:.0f} MB"


def editor_rows(crate, scratch):
    deberta, shared = crate / "src/models/debertav2.rs", crate / "src/models/with_tracing.rs"
    starts = [(editor.first_hints(crate, deberta), editor.empty_start(crate)) for _ in range(RUNS)]
    first, empty = map(median, zip(*starts, strict=True))
    row("Start to first hints on debertav2.rs", first, "an empty pygls server", empty, 2)
    hints, hover = editor.keystrokes(crate, deberta, (None, "textDocument/hover"))
    row("Keystroke to fresh hints there, p95", hints, "one parse", editor.one_parse(deberta), 3)
    row("The same in with_tracing.rs", editor.keystrokes(crate, shared)[0], "debertav2.rs", hints, 2)
    row("Keystroke to hover, p95", hover, "hints", hints, 2)
    bound = workloads.with_bound_bert(crate, scratch / "bound")
    methods = {
        "fresh hints": (None, 2),
        "completion": ("textDocument/completion", 2),
        "quick fixes": ("textDocument/codeAction", ""),
        "the tree": ("candle-ls/models", ""),
        "a key search of the crate": ("workspace/symbol", ""),
    }
    times = editor.keystrokes(bound, bound / "src/models/bert.rs", [method for method, _ in methods.values()])
    for (answer, (_, goal)), ours in zip(methods.items(), times, strict=True):
        row(f"Keystroke to {answer}, in bert.rs with a checkpoint", ours, "hints in debertav2.rs", hints, goal)
    large = workloads.ten_times(crate, scratch / "large")
    [in_large] = editor.keystrokes(large, large / "copy0/src/models/debertav2.rs")
    row("Keystroke in a workspace ten times the size", in_large, "one crate", hints, 1.2)


def forward_rows(crate, scratch):
    for name in ("llama.rs", "qwen2.rs", "t5.rs"):
        path = crate / "src/models" / name
        [in_forward], [in_loader] = (
            editor.keystrokes(crate, path, marks=editor.IN_FORWARD),
            editor.keystrokes(crate, path),
        )
        row(f"Keystroke in `forward` to fresh hints, in {name}", in_forward, "one in its loader", in_loader, 2)
    user = workloads.user_crate(scratch / "stacked")
    stacks = []
    for layers in (32, 2):
        (scratch / f"{layers}-layers").mkdir()
        flags = workloads.fitting_checkpoint(user, "llama", scratch / f"{layers}-layers", num_hidden_layers=layers)
        stacks.append(process(CANDLE_LS, "shapes", user, *flags))
    deep, shallow = medians(*stacks)
    row("`shapes` of Llama with 32 layers", deep, "2 layers", shallow, 1.5)
    whole, keys = medians(*(process(CANDLE_LS, command, crate) for command in ("check", "keys")), runs=3)
    row("`check` on the whole crate", whole, "`keys`", keys)


def memory_rows(crate, scratch):
    early, late, searched = editor.memory_over_edits(crate, crate / "src/models/debertav2.rs", 5000)
    row("Peak memory over 5,000 edits", late, "the goal", 150, 1, megabytes)
    row("The same", late, "after 1,000", early, 1.05, megabytes)
    row("The same, after a key search of the crate", searched, "the goal", 150, 1, megabytes)


def command_rows(crate, scratch):
    parse_only = process(sys.executable, "-c", workloads.PARSE_ONLY, crate / "src")
    whole, floor = medians(process(CANDLE_LS, "keys", crate, "--format", "json"), parse_only)
    row("`keys` on the whole crate", whole, "parsing alone", floor, 4)
    large = workloads.ten_times(crate, scratch / "larger")
    row(
        "`keys` on ten times the size",
        timed(process(CANDLE_LS, "keys", large, "--format", "json")),
        "one crate",
        whole,
        11,
    )
    user = workloads.user_crate(scratch / "user")
    flags = workloads.fitting_checkpoint(user, "mixtral", scratch, num_hidden_layers=LAYERS, num_local_experts=EXPERTS)
    ours, floor = medians(
        process(CANDLE_LS, "check", user, *flags), process(sys.executable, "-c", workloads.DECODE_ONLY, flags[-1])
    )
    row("`check` of Mixtral, 92,583 tensors", ours, "decoding its header", floor, 5)
    for words in (["size"], ["where", "lm_head.weight"]):
        row(f"`{words[0]}` on it", *medians(process(CANDLE_LS, *words, user, *flags)), "`check`", ours)
    small = workloads.fitting_checkpoint(user, "llama", scratch)
    [ours] = medians(process(CANDLE_LS, "keys", user, *small))
    for name, path in workloads.other_formats(scratch).items():
        row(
            f"`keys` of Llama with a {name} file",
            *medians(process(CANDLE_LS, "keys", user, *small[:-1], path)),
            "a small safetensors file",
            ours,
        )


def rebuild_rows(crate, scratch):
    user = workloads.user_crate(scratch / "rebuilt")
    flags = workloads.fitting_checkpoint(user, "llama", scratch)
    build = process("cargo", "build", "--target-dir", REPOSITORY / "target/benchmarks", cwd=user)
    build()

    def edit_and_build():
        with (user / "src/llama.rs").open("a") as source:
            source.write("const _: u8 = 0;\n")
        build()

    ours, theirs = medians(process(CANDLE_LS, "check", user, *flags), edit_and_build, runs=5)
    row("`check` of one model from a user's crate", ours, "a rebuild", theirs, 0.1)


def rust_analyzer_rows(crate, scratch):
    from editor_support import find_program
    from neovim_driver import RUST_ANALYZER_SETTINGS

    path = crate / "src/models/debertav2.rs"
    first, times, memory = editor.rust_analyzer(find_program("rust-analyzer"), RUST_ANALYZER_SETTINGS, crate, path)
    row("Start to first hints", editor.first_hints(crate, path), "rust-analyzer", first)
    row(
        "Keystroke to fresh hints, p95", editor.keystrokes(crate, path)[0], "rust-analyzer's median", median(times), 0.5
    )
    row("Peak memory", editor.memory_over_edits(crate, path, 100)[1], "rust-analyzer", memory, unit=megabytes)


def candle_graph_rows(crate, scratch):
    from proof_cases import model_cases

    ours = [CANDLE_LS, "keys", crate, "--format", "json"]
    theirs = [workloads.candle_graph(), crate, "--query", "parameters", "--limit", "1000000", "--format", "json"]
    whole, peer = medians(process(*ours), process(*theirs))
    row("Keys of the whole crate", whole, "candle-graph", peer, 0.5)
    one, peer = medians(
        process(*ours, "--entry", "llama::Llama::load"), process(*theirs, "--root", "models::llama::Llama")
    )
    row("Keys of Llama", one, "candle-graph", peer, 0.5)
    our_keys = [t["key"] for model in json.loads(subprocess.check_output(ours))["models"] for t in model["tensors"]]
    their_keys = [item["key"] for item in json.loads(subprocess.check_output(theirs))["items"]]
    recorded = [key for case in model_cases() for key in case.real]
    found = [covered(recorded, keys) for keys in (our_keys, their_keys)]
    row(f"Recorded keys found, of {len(recorded):,}", found[0], "candle-graph", found[1], unit="{:,}".format)


def covered(recorded, families):
    """By a key, or by a family whose holes stand for numbers."""
    outlines = {re.sub(r"\{(?:[^{}]|\{[^{}]*\})*\}|\d+", "#", family) for family in families}
    return sum(re.sub(r"\d+", "#", key) in outlines for key in recorded)


GROUPS = {
    "editor": editor_rows,
    "forward": forward_rows,
    "commands": command_rows,
    "memory": memory_rows,
    "rebuild": rebuild_rows,
    "rust-analyzer": rust_analyzer_rows,
    "candle-graph": candle_graph_rows,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", action="append", choices=GROUPS, help="may be repeated (default: all)")
    groups = parser.parse_args().group or GROUPS
    compileall.compile_dir(REPOSITORY / "server", quiet=1)  # as installing does
    print("| Work | candle-ls | Beside | Ratio | Goal |\n|---|--:|---|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        crate = workloads.transformers_copy(scratch / "candle-transformers")
        for group in groups:
            GROUPS[group](crate, scratch)


if __name__ == "__main__":
    main()
