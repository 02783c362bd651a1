"""Each input gets an answer or a refusal that says why, and the function beside it is still analysed."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("candle-ls")
MEMORY = 2 * 1024**3  # of address space, which counts the thread's stack
READ = 'vb.get(1, "x")'
DEEP = 20_000


def loader(body, *items):
    return f"pub fn load(vb: VarBuilder) {{ {body} }}\n" + "\n".join(items)


def wrapped(first, weight="1"):
    """A value whose two alternatives both hold the one before it."""
    arm = f"Box::new(x), {weight}"
    return f"let x = {first};" + f"let x = if coin() {{ Net::A({arm}) }} else {{ Net::B({arm}) }};" * 60


NET = "enum Net { End, A(Box<Net>, usize), B(Box<Net>, usize), Cache(std::cell::Cell<u8>), Lazy(VarBuilder<'static>) }"
CACHE = "Net::Cache(std::cell::Cell::new(0))"
CASES = {
    "recursion": loader("load(vb.pp(1));"),
    "recursion that branches": loader(
        "tree(40, vb);",
        f"fn tree(n: usize, vb: VarBuilder) {{ if n > 0 {{ tree(n - 1, vb.pp(0)); tree(n - 1, vb.pp(1)); }} {READ}; }}",
    ),
    "loop": loader(f"loop {{ {READ}; }}"),
    "loop that grows a prefix": loader(f"let mut vb = vb; loop {{ vb = vb.pp(1); {READ}; }}"),
    "range of four billion": loader('for i in 0..4_000_000_000u64 { vb.pp(i).get(1, "x"); }'),
    "four billion shapes": loader('for i in 0..4_000_000_000usize { vb.pp(i).get(i, "x"); }'),
    "nested ranges": loader("for i in 0..5000 { for j in 0..5000 { vb.pp(i).pp(j).get(i + j, 0); } }"),
    "many large families": loader("".join(f'for i in 0..400_000 {{ vb.pp(i).get(1, "x{n}"); }}' for n in range(200))),
    "string that doubles": loader(
        'let mut s = "a".to_string(); for _ in 0..99 { s = format!("{s}{s}"); } vb.get(1, &s);'
    ),
    "list that doubles": loader("let mut v = vec![1]; for _ in 0..99 { v.extend(v.clone()); } vb.get(v.len(), 0);"),
    "tuple that doubles": loader("let t = (vb, 1);" + "let t = (t.clone(), t);" * 80 + "other(t);"),
    "array that doubles": loader("let t = [1];" + "let t = [t, t];" * 80 + "vb.get(t.len(), 0);"),
    "choice that doubles, with a cell": loader(f"{wrapped(CACHE)} other(&x); {READ};", NET),
    "choice that doubles, with a builder": loader(f"{wrapped('Net::Lazy(vb)')} let mut x = x; other(&mut x);", NET),
    "choice that doubles, with an index": loader(
        f"let mut v = vec![]; for i in 0..4 {{ {READ}; {wrapped('Net::End', 'i')} v.push(x); }} other(&v[1]);", NET
    ),
    "text of many choices": loader(
        'vb.get(1, &format!("' + "{}" * 60 + '", ' + 'if coin() { "a" } else { "b" },' * 60 + "));"
    ),
    "nested brackets": loader(f"{'(' * DEEP}{READ}{')' * DEEP};"),
    "nested blocks": loader(f"{'{' * DEEP}{READ}{'}' * DEEP};"),
    "open brackets": loader(f"{READ};\n{'(' * DEEP}\n"),
    "nested types": f"pub fn load(vb: VarBuilder, x: {'Vec<' * DEEP}u8{'>' * DEEP}) {{ {READ}; }}",
    "nested imports": f"use {'a::{' * DEEP}b{'}' * DEEP};" + loader(f"{READ}; b();"),
    "nested modules": "mod m {" * DEEP + "}" * DEEP + loader(f"{READ};"),
    "chain of methods": loader(f'vb{".pp(1)" * 5000}.get(1, "x");'),
    "chain of calls": loader("f0(vb);", *(f"fn f{n}(vb: VarBuilder) {{ f{n + 1}(vb); }}" for n in range(5000))),
    "cycle of imports": loader(
        "a::f(vb);",
        "mod a { pub use super::b::*; pub use super::b::f; } mod b { pub use super::a::*; pub use super::a::f; }",
    ),
    "cycle of modules": loader(f"{READ};", '#[path = "hostile.rs"] mod again;'),
    "macro that recurses": loader("m!(vb);", "macro_rules! m { ($v:expr) => { m!($v); m!($v); }; }"),
    "file of 50 MB": loader(f"{READ};") + "// padding\n" * 4_600_000,
}


def keys_of(folder):
    done = subprocess.run(
        [COMMAND, "keys", folder, "--format", "json"],
        capture_output=True,
        text=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr[-2000:]
    return {model["entry"]: model for model in json.loads(done.stdout)["models"]}, done.stderr


@pytest.mark.parametrize("name", CASES)
def test_hostile_file_is_answered_or_refused(crate, name):
    demo = crate('mod hostile;\nfn fine(vb: VarBuilder) { vb.get(1, "fine"); }')
    (demo.folder / "src/hostile.rs").write_text("use candle_nn::VarBuilder;\n" + CASES[name])
    models, notes = keys_of(demo.folder)
    assert [tensor["key"] for tensor in models["fine"]["tensors"]] == ["fine"]
    hostile = models.get("hostile::load", {"tensors": [], "unresolved": []})
    assert hostile["tensors"] or hostile["unresolved"] or "hostile.rs" in notes
    assert "please report" not in json.dumps(hostile["unresolved"])


def test_cycle_of_symlinks_ends(crate):
    demo = crate('mod again;\nfn fine(vb: VarBuilder) { vb.get(1, "fine"); }\n//- src/mod.rs\nmod again;')
    (demo.folder / "src/again").symlink_to(".")
    (demo.folder / "examples").symlink_to("examples")
    assert list(keys_of(demo.folder)[0]) == ["fine"]


def test_editor_leaves_a_file_in_which_function_after_function_is_refused(crate):
    workspace, module = crate(CASES["chain of calls"]).located
    assert len(workspace.records_for(workspace.entries.loaders_in(module))) == 5
