"""Macros, `cfg` and syntax, each as rustc reads it. A case is some items, a body, and the keys that it really reads."""

import pytest

from candle_ls.syntax.lower import lower_body
from candle_ls.syntax.parser import parse
from crate_fixture import Crate

READ = "macro_rules! read { ($vb:expr, $key:expr) => { $vb.get(1, &$key.to_string()).unwrap() } }\n"


def reader(key, name="part", attribute=""):
    return f'{attribute} pub fn {name}(vb: &crate::VarBuilder) {{ vb.get(1, "{key}").unwrap(); }}\n'


def says(key, name="m", attribute=""):
    return f'{attribute} macro_rules! {name} {{ ($vb:expr) => {{ $vb.get(1, "{key}").unwrap() }} }}\n'


OFF = '#[cfg(feature = "off")]'
EXACT = {
    "local of a macro": (
        "macro_rules! m { ($n:expr) => {{ let n = 10; n + $n }} }",
        "let n = 1; read!(vb, m!(n)); read!(vb, m!(m!(n)));",
        "11 21",
    ),
    "local at the definition": ("", "let n = 1; macro_rules! m { () => { n } } let n = 2; read!(vb, m!() + n);", "3"),
    "constant behind a local": (
        "fn n() -> usize { 5 } macro_rules! m { () => { n() } }",
        "let n = || 1; read!(vb, m!() + n());",
        "6",
    ),
    "let that outlives the macro": (
        "macro_rules! m { ($x:ident) => { let $x = 2; let y = 9; } }",
        "let (x, y) = (1, 1); m!(x); read!(vb, x + y);",
        "3",
    ),
    "label": (
        "macro_rules! m { ($e:expr) => { 'a: for _ in 0..1 { $e; } } }",
        "let mut n = 0; 'a: for _ in 0..3 { n += 1; m!(break 'a); } read!(vb, n);",
        "1",
    ),
    "captured name in a template": (
        'macro_rules! m { ($t:literal) => {{ let i = 7; format!($t) + &format!("{i}") }} }',
        'let i = 1; read!(vb, m!("é{i}"));',
        "é17",
    ),
    "function that a macro writes": (
        "macro_rules! m { ($x:ident) => { fn f($x: usize) -> usize { let x = 10; x + $x } } } m!(x);",
        "read!(vb, f(1));",
        "11",
    ),
    "macro that a macro defines": (
        "macro_rules! def { ($m:ident) => { let n = 4; macro_rules! $m { () => { n } } } }",
        "def!(m); let n = 1; read!(vb, m!() + n);",
        "5",
    ),
    "redefined": (says("a") + "fn f(vb: &VarBuilder) { m!(vb); }" + says("b"), "f(&vb); m!(vb);", "a b"),
    "redefined in a block": (says("a"), "m!(vb); {" + says("b") + "m!(vb); }", "a b"),
    "macro_use": (says("a") + f"#[macro_use] mod x {{ {says('b')} }} mod y {{ {says('c')} }}", "m!(vb);", "b"),
    "macro_export": (f"mod x {{ {says('a', attribute='#[macro_export]')} }}", "crate::m!(vb);", "a"),
    "imported macro": (
        f"mod x {{ {says('a')} pub(crate) use m; }} mod y {{ {says('b')} pub(crate) use m; }} use y::m as n;",
        "n!(vb); { use x::*; m!(vb); }",
        "b a",
    ),
    "named like std": (says("a", "println") + says("b", "vec"), "println!(vb); vec!(vb);", "a b"),
    "imported and named like log": (
        f"mod x {{ {says('a', 'info')} pub(crate) use info; }} use x::*;",
        "info!(vb);",
        "a",
    ),
    "rule that is no expression": (
        "macro_rules! m { ($e:expr) => { 1 }; (@ $e:expr) => { 2 }; ($k:ident : $e:expr) => { 3 } }",
        "read!(vb, m!(@ 0)); read!(vb, m!(k: 0));",
        "2 3",
    ),
    "forwarded expression": (
        "macro_rules! a { (1) => { 1 }; ($e:expr) => { 2 } } macro_rules! b { ($e:expr) => { a!($e) } }",
        "read!(vb, b!(1));",
        "2",
    ),
    "nested repetition": (
        "macro_rules! m { ($($a:literal: [$($b:expr),*]);*) => { 0 $($(+ $a * $b)*)* } }",
        "read!(vb, m!(2: [1, 1 + 1]; 10: [3]));",
        "36",
    ),
    "stringify": (
        "macro_rules! m { ($e:expr) => { stringify!($e) } }",
        "read!(vb, m!(a . 0.b)); let key = stringify!(c::d); read!(vb, key);",
        "a.0.b c::d",
    ),
    "concat": ("", 'read!(vb, format!(concat!(1.50, "{}", 0x10, true, -1), "_"));', "1.50_16true-1"),
    "matches": (
        "",
        "let n = Some(3); read!(vb, matches!(n, Some(k) if k > 3,)); read!(vb, matches!(n, Some(1..=3)));",
        "false true",
    ),
    "writeln": (
        "use std::fmt::Write;",
        'let mut s = String::new(); writeln!(s, "a"); writeln!(s); read!(vb, s.len());',
        "3",
    ),
    "precision": (
        "",
        'let p = 1; read!(vb, format!("{:.*}_{:.p$}_{:03$.4$}", 2, 0.5, 0.5, 5, 1).len());'
        'read!(vb, format!("{:.*}", 2, "abc"));',
        "14 ab",
    ),
    "printed": (
        "",
        'let mut n = 0; println!("{} {k}", { n += 1; n }, k = vb.get(1, "a").unwrap().rank() > 0); read!(vb, n);',
        "a 1",
    ),
    "string in a message": ("", 'println!("{}", "a".len()); read!(vb, matches!("b", "b"));', "true"),
    "dbg": ("", "let (a, b) = dbg!(1, 2); read!(vb, a + b);", "3"),
    "debug_assert": ("", 'debug_assert!(vb.get(1, "a").unwrap().rank() > 0);', "a"),
    "disabled import": (
        f"mod a {{ {reader('a')} }} mod b {{ {reader('b')} }} {OFF} use a::part; {OFF} use a::*; use b::*;",
        "part(&vb);",
        "b",
    ),
    "disabled item behind a glob": (
        f"mod a {{ {reader('a', attribute=OFF)} }} mod b {{ {reader('b')} }} use a::*; use b::*;",
        "part(&vb);",
        "b",
    ),
    "disabled module": (f"{OFF} mod a {{ {reader('a')} }} mod b {{ {reader('b')} }} use b as a;", "a::part(&vb);", "b"),
    "inner cfg": (
        f"mod a {{ #![cfg(any())] {reader('a')} }} mod b {{ {reader('b')} }} use b as a;",
        "a::part(&vb);",
        "b",
    ),
    "disabled parameter": (
        f"fn f({OFF} #[allow(unused)] a: usize, b: usize) -> usize {{ b }}",
        "read!(vb, f(2));",
        "2",
    ),
    "disabled field": (
        f"struct S {{ {OFF} a: usize, b: usize }} struct T({OFF} u8, usize);",
        f"let a = 1; let S {{ {OFF} a, b }} = S {{ b: T(2).0 }}; read!(vb, a + b);",
        "3",
    ),
    "crate under another name": (
        "extern crate self as me;" + reader("a") + "mod x { pub fn f(vb: &me::VarBuilder) { ::me::part(vb) } }",
        "x::f(&vb);",
        "a",
    ),
    "range to a dereference": ("", "let n = &1; for i in 0..*n + 1 { read!(vb, i); }", "0 1"),
    "range to a negative": ("", "for i in -2..-1 { read!(vb, i); }", "-2"),
    "range up to": ("", "read!(vb, [1, 2, 3][..=1].len());", "2"),
    "break with a value": (
        "",
        "let n = &4; read!(vb, loop { break -1 }); read!(vb, 'a: loop { break 'a *n });",
        "-1 4",
    ),
    "statement after a macro": (
        "macro_rules! m { () => {} }",
        "let mut n = 1; m! {} (n, _) = (2, 0); read!(vb, n);",
        "2",
    ),
    "cast before a comparison": ("", "read!(vb, 1 as usize <= 2);", "true"),
}


def program(items, body):
    return f"{READ}{items}\npub fn load(vb: VarBuilder) {{\n{body}\n}}\n"


def loaded(demo):
    return demo.tensors("--entry", "load")


@pytest.mark.parametrize("name", EXACT)
def test_reads_what_rustc_does(crate, name):
    items, body, keys = EXACT[name]
    tensors = loaded(crate(program(items, body)))
    assert [(tensor["key"], tensor["when"]) for tensor in tensors] == [(key, None) for key in keys.split()]


ON, NOT = "#[cfg(fused)]", "#[cfg(not(fused))]"
UNKNOWN = {
    "two functions": (reader("a", attribute=ON) + reader("b", attribute=NOT), "part(&vb);"),
    "function over a glob": (reader("a", attribute=ON) + f"mod b {{ {reader('b')} }} use b::*;", "part(&vb);"),
    "import of two functions": (
        f"mod a {{ {reader('a', attribute=ON)} {reader('b', attribute=NOT)} }}"
        f"mod c {{ {reader('c')} }} use a::part; use c::*;",
        "part(&vb);",
    ),
    "two methods": (
        f"struct S; impl S {{ {reader('a', attribute=ON)} {reader('b', attribute=NOT)} }}",
        "S::part(&vb);",
    ),
    "two macros": (says("a", attribute=ON) + says("b", attribute=NOT), "m!(vb);"),
    "field of two types": (
        f"#[derive(Default)] struct S {{ {ON} n: usize, {NOT} n: bool }}",
        "read!(vb, S::default().n);",
    ),
    "element": ("", f"read!(vb, [1, {ON} 2].len());"),
    "included over a glob": (
        f'mod b {{ {reader("b")} }} use b::*; include!(concat!(env!("OUT_DIR"), "/a.rs"));',
        "part(&vb);",
    ),
    "static over a glob": (
        "mod b { pub const N: &usize = &1; } use b::*; lazy_static::lazy_static! { static ref N: usize = 2; }",
        "read!(vb, *N);",
    ),
    "spacing of stringify": ("", "read!(vb, stringify!(a  +b));"),
    "foreign macro named like std": ("use other::format;", 'read!(vb, format!("a"));'),
    "logged": ("", 'tracing::info!(target: "t", ok = ?vb.get(1, "a").unwrap().rank() > 0, "read");'),
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_states_nothing_that_is_not_known(crate, name):
    [model] = crate(program(*UNKNOWN[name])).json("keys", "--entry", "load")["models"]
    certain = [tensor["key"] for tensor in model["tensors"] if tensor["when"] is None and "{" not in tensor["key"]]
    assert certain == []
    assert model["tensors"] or model["unresolved"]


@pytest.mark.parametrize(
    "body",
    [
        'if cfg!(fused) { vb.get(1, "a").unwrap(); } else { vb.get(1, "b").unwrap(); }',
        f'{ON} vb.get(1, "a").unwrap(); {NOT} vb.get(1, "b").unwrap();',
        f'{ON} let key = "a"; {NOT} let key = "b"; vb.get(1, key).unwrap();',
        f'let key = {{ {ON} {{ "a" }} {NOT} {{ "b" }} }}; vb.get(1, key).unwrap();',
        f'let key = match 1 {{ {ON} 1 => "a", _ => "b" }}; vb.get(1, key).unwrap();',
    ],
)
def test_undecided_cfg_is_a_condition(crate, body):
    tensors = loaded(crate(program("", body)))
    assert sorted(tensor["key"] for tensor in tensors) == ["a", "b"]
    assert all(tensor["when"] for tensor in tensors)


def test_uses_of_one_option_agree(crate):
    body = 'if cfg!(fused) && cfg!(not(fused)) { vb.get(1, "never").unwrap(); } vb.get(1, "a").unwrap();'
    assert crate(program("", body)).keys() == ["a"]


def test_printed_builder_is_not_lost(crate):
    [model] = crate(program("", 'println!("{:?}", vb); vb.get(1, "a").unwrap();')).json("keys")["models"]
    assert model["unresolved"] == []


def test_unchanged_body_follows_a_macro_that_is_added(crate):
    demo = crate(program("// here", 'println!(vb); vb.get(1, "b").unwrap();'))
    item = next(item for item in demo.located[1].items if item.name == "load")
    before = lower_body(item, demo.located[1])
    assert lower_body(item, demo.located[1]) is before
    other = Crate(demo.folder.parent / "other", "//- src/lib.rs\n" + says("a", "println")).located[1]
    assert lower_body(item, other) is not before


def test_dollar_crate_is_the_crate_of_the_definition(crate):
    theirs = "use candle_nn::VarBuilder;\n" + reader("theirs")
    theirs += "#[macro_export] macro_rules! m { ($vb:expr) => { $crate::part(&$vb) } }"
    manifest = '[package]\nname = "blocks"\nedition = "2021"\n[dependencies]\ncandle-nn = "0.11"\n'
    source = program(reader("ours") + "#[macro_use] extern crate blocks;", "m!(vb);")
    source += f"//- blocks/Cargo.toml\n{manifest}//- blocks/src/lib.rs\n{theirs}"
    assert [one["key"] for one in loaded(crate(source, settings='blocks = { path = "blocks" }\n'))] == ["theirs"]


def test_path_of_an_inline_module_counts_from_its_file(crate):
    source = program("mod a;", "a::b::c::part(&vb);") + '//- src/a.rs\n#[path = "x"] pub mod b { pub mod c; }\n'
    source += f"//- src/x/c.rs\n{reader('right')}//- src/a/x/c.rs\n{reader('wrong')}"
    assert [one["key"] for one in loaded(crate(source))] == ["right"]


@pytest.mark.parametrize(
    "text",
    [
        "struct F<'a>(Box<dyn 'a + Fn(u8) -> u8>);",
        "fn f(#[a] #[b] x: u8) { let S { #[a] x, .. } = s; (x, /* why */ #[a] y); }",
        "fn f() { loop { break &mut x; } }",
        "fn f<T>() where (): A<T>, T: , {}",
        "struct S where u8: A;",
        "type T = R<-1, 1>;",
        "fn f() { let P::<A> { x } = p; str![a]; try!(a); match a { raw @ 1 => () } }",
        "macro_rules! m { (~ $) => { n!([$]) } }",
        'unsafe extern "C" { safe fn f(); pub type T; }',
    ],
)
def test_valid_rust_is_no_syntax_error(text):
    root = parse(text.encode()).root_node
    assert (root.has_error, root.text) == (False, text.encode())
