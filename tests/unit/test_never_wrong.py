"""Programs on which a plausible shortcut gives a wrong answer. Each expected value is what rustc's program gives."""

import pytest

UNKNOWN = None
IMPORTS = "use std::{cell::Cell, rc::Rc, sync::Arc};"
ODD = "struct Odd(u8); impl Clone for Odd { fn clone(&self) -> Self { Odd(self.0 + 1) } }"
SIZE = "trait Size { fn size(&self) -> u8; } struct One; impl Size for One { fn size(&self) -> u8 { 1 } }"
TICK = "fn tick() -> u8 { static mut LEFT: u8 = 9; unsafe { LEFT -= 1; LEFT } }"
PROGRAMS = {
    "a pattern's open range includes negatives": ("", "let n = match -18i8 { ..=5 => 1, _ => 2 };", "1"),
    "a literal has the type it is copied to": ("", "let x = 200; let y: u8 = x; let n = x << 1;", "144"),
    "a literal that nothing settles is an i32": ("", "let x = 73; let n = (x << 25) as i64;", UNKNOWN),
    "a cast goes through Deref": (
        "struct W(u32); impl std::ops::Deref for W { type Target = u32; fn deref(&self) -> &u32 { &self.0 } }",
        "let w = W(9); let n = *w as u64;",
        "9",
    ),
    "Drop writes when it will": (
        "struct G<'a>(&'a std::cell::Cell<usize>); impl Drop for G<'_> { fn drop(&mut self) { self.0.set(1) } }",
        "let c = std::cell::Cell::new(0); { let _g = G(&c); c.set(8); } let n = c.get();",
        UNKNOWN,
    ),
    "the clone of what an Rc holds is apart": (
        "",
        "let a = std::rc::Rc::new(std::cell::Cell::new(1)); let b = (*a).clone(); b.set(2); let n = a.get();",
        UNKNOWN,
    ),
    "the map of an unknown may be an iterator's": (
        "",
        "let mut v = vec![1]; v.extend(other::items().map(|_| 2)); let n = v.len() > 2;",
        UNKNOWN,
    ),
    "take and rev run the closure for the items cut off": (
        "",
        "let mut n = 0; let _v: Vec<_> = (0..5).map(|i| { n += 1; i }).take(2).rev().collect();",
        UNKNOWN,
    ),
    "control characters are no whitespace": ("", 'let n = "a\\u{1f}".trim().len();', "2"),
    "a range may end in an array": ("", "let n = (0..[2, 3][1]).count() + (0..[4][0]).count();", "7"),
    "or in a qualified path": ("", "let n = (0..<Vec<Vec<u8>>>::new().len() + 2).count();", "2"),
    "the default of nothing has the closure's type": (
        "struct R { factor: Option<u8> }",
        "let r: Option<R> = None; let n = r.and_then(|r| r.factor).unwrap_or_default();",
        "0",
    ),
    "a const argument may be named": (
        "const M: usize = 1_2; fn width<const N: usize>() -> usize { N }",
        "let n = width::<M>();",
        "12",
    ),
    "a loop may give an array": ("", "let n = (loop { break [5, 6]; })[1];", "6"),
    "an f32 between two shortest texts takes the larger": ("", "let n = 16777216f32 / 5.0;", "3355443.3"),
    "an f32 may become an f64": (
        "",
        "let mut v = vec![1f64]; v.insert(0, 0.1f32.into()); let n = v[0];",
        "0.10000000149011612",
    ),
    "into leaves the type open": ("", "let n: usize = (1, 2).0; let n = n.wrapping_sub(3u8.into()) % 1000;", "614"),
    "an unknown may be negative": ("", "let n = usize::try_from(other::number()).is_ok();", UNKNOWN),
    "an index may be 0": ("", "let n = (0..3usize).filter_map(|i| { vb.pp(i); i.checked_div(i) }).count();", "2"),
    "a break may give a qualified path": ("", "let n = (loop { break <Vec<u8>>::new(); }).len();", "0"),
    "a failed call keeps what it changed": (
        'fn step(n: &mut usize) -> Result<()> { *n += 1; candle_core::bail!("no") }',
        "let mut n = 0; let _ = step(&mut n);",
        "1",
    ),
    "a position in a HashMap is not known": (
        "",
        "let m = std::collections::HashMap::from([(1, 2), (3, 4)]); let n = *m.keys().next().unwrap();",
        UNKNOWN,
    ),
    "an inspect after the map of an unknown may repeat": (
        "",
        "let mut n = 0; [1, 2, 3].rchunks(1).map(|w| w[0]).inspect(|_| n += 1).count();",
        UNKNOWN,
    ),
    "a list runs the Clone of its items": (ODD, "let n = vec![Odd(1)].clone()[0].0;", UNKNOWN),
    "a struct runs the Clone of its fields": (
        f"{ODD} #[derive(Clone)] struct S(Odd, u8);",
        "let n = S(Odd(1), 2).clone().0.0;",
        UNKNOWN,
    ),
    "its other fields are copied": (
        f"{ODD} #[derive(Clone)] struct S(Odd, u8);",
        "let n = S(Odd(1), 2).clone().1;",
        "2",
    ),
    "an iterator runs the Clone of its items": (ODD, "let n = [Odd(1)].iter().cloned().next().unwrap().0;", UNKNOWN),
    "vec! runs the Clone of its item": (ODD, "let n = vec![Odd(1); 2][0].0;", UNKNOWN),
    "the clone of an Arc runs no Clone": (ODD, "let n = Arc::new(Odd(1)).clone().0;", UNKNOWN),
    "nor does that of a field in an Arc": (
        f"{ODD} #[derive(Clone)] struct S(Arc<Odd>);",
        "let n = S(Arc::new(Odd(1))).clone().0.0;",
        "1",
    ),
    "a Clone that only copies is exact": (
        "struct P(u8); impl Clone for P { fn clone(&self) -> Self { P(self.0) } }",
        "let n = vec![P(1)].clone()[0].0;",
        "1",
    ),
    "the clone of a borrowed cell shares it": (
        "",
        "let c = Cell::new(1); let t = (&c, 0).clone(); t.0.set(2); let n = c.get();",
        UNKNOWN,
    ),
    "the clone of a cell in a struct in an Rc is apart": (
        "struct S(Cell<u8>);",
        "let s = Rc::new(S(Cell::new(1))); s.0.clone().set(2); let n = s.0.get();",
        UNKNOWN,
    ),
    "the clone of a cell that is lent from an Rc is apart": (
        "fn bump(c: &Cell<u8>) { c.clone().set(2) }",
        "let c = Rc::new(Cell::new(1)); bump(&c); let n = c.get();",
        UNKNOWN,
    ),
    "the clone of an Rc shares its cell": (
        "fn bump(c: &Rc<Cell<u8>>) { c.clone().set(2) }",
        "let c = Rc::new(Cell::new(1)); bump(&c); let n = c.get();",
        "2",
    ),
    "a pointer may have a method of its own": (
        f"{SIZE} impl<T: Size> Size for Arc<T> {{ fn size(&self) -> u8 {{ (**self).size() + 1 }} }}",
        "let n = Arc::new(One).size();",
        UNKNOWN,
    ),
    "or one of a type parameter": (
        f"{SIZE} impl<T> Size for Box<T> {{ fn size(&self) -> u8 {{ 7 }} }} "
        "fn of<T: Size>(x: T) -> u8 { T::size(&x) }",
        "let n = of(Box::new(One));",
        UNKNOWN,
    ),
    "a pointer that hands on changes nothing": (
        f"{SIZE} impl<T: Size> Size for Box<T> {{ fn size(&self) -> u8 {{ (**self).size() }} }}",
        "let n = Box::new(One).size();",
        "1",
    ),
    "a path may name the pointer": (
        f"{SIZE} impl<T: Size> Size for Arc<T> {{ fn size(&self) -> u8 {{ T::size(self) + 1 }} }}",
        "let a = Arc::new(One); let n = <Arc<One>>::size(&a) * 10 + One::size(&a);",
        "21",
    ),
    "a trait that is not in scope does not count": (
        f"{SIZE} impl<T: Size> Size for Arc<T> {{ fn size(&self) -> u8 {{ 5 }} }} "
        "mod m { trait Z { fn size(&self) -> u8; } impl<T> Z for std::sync::Arc<T> { fn size(&self) -> u8 { 6 } } }",
        "let n = <Arc<One>>::size(&Arc::new(One));",
        "5",
    ),
    "two structs read a counter twice": (
        f"{TICK} struct S(u8); fn make() -> S {{ S(tick()) }}",
        "let n = make().0 - make().0 == 0;",
        UNKNOWN,
    ),
    "two calls write a counter twice": (
        f"{TICK} fn stamp(x: &mut u8) {{ *x = tick() }}",
        "let (mut a, mut b) = (0, 0); stamp(&mut a); stamp(&mut b); let n = a - b;",
        UNKNOWN,
    ),
    "a copy of a move closure has its own variables": (
        "",
        "let mut x = 0; let mut f = move || { x += 1; x }; f(); let mut g = f; g(); g(); let n = f() * 10 + g();",
        "24",
    ),
    "so has one that is passed by value": (
        "fn run(mut f: impl FnMut(u8) -> u8) { f(0); } fn lend(f: &mut dyn FnMut(u8) -> u8) { f(0); }",
        "let mut x = 0; let mut f = move |_| { x += 1; x }; run(f); Some(0).map(f); lend(&mut f); let n = f(0);",
        "2",
    ),
    "and one in a tuple": (
        "",
        "let mut x = 0; let mut a = (move || { x += 1; x }, 0); let mut b = a; (b.0)(); let n = (a.0)();",
        "1",
    ),
}


def loader(body, items=""):
    return f"{IMPORTS} {items}\nfn load(vb: VarBuilder) -> Result<()> {{\n{body}\nOk(())\n}}"


@pytest.mark.parametrize("name", PROGRAMS)
def test_value_is_rustcs_or_unknown(crate, name):
    items, body, wanted = PROGRAMS[name]
    [tensor] = crate(loader(f'{body} vb.get(1, &format!("k{{n}}"))?;', items)).tensors()[:1]
    is_certain = "{" not in tensor["key"] and tensor["when"] is None
    assert (tensor["key"][1:] if is_certain else UNKNOWN) == wanted


@pytest.mark.parametrize(
    "body",
    [
        'for i in 0..4usize { let _before = i - 1; vb.get(1, "w")?; }',
        'let _wide = 1usize << 70; vb.get(1, "w")?;',
        'assert!(other::is_supported()); vb.get(1, "w")?;',
    ],
)
def test_what_may_panic_is_no_pass_and_no_error(crate, body):
    assert crate(loader(body), checkpoint={"w": [1]}).verdicts() == (3, "unverified")


def test_checkpoint_for_an_arm_that_fails_is_no_pass(crate):
    source = """fn load(with_head: bool, vb: VarBuilder) -> Result<()> {
        vb.get(1, "w")?;
        if with_head { linear(2, 3, vb.pp("head"))?; }
        Ok(())
    }"""
    demo = crate(source, checkpoint={"w": [1], "head.bias": [3]})
    assert demo.verdicts() == (3, "unverified")
    assert "`head.weight` is missing" in next(f["message"] for f in demo.findings() if f["code"] == "unverified")


PICK = "fn pick(sizes: &[usize], at: usize) -> usize { sizes[at] }"
PANICS = {
    "an index into a list that is not followed": "let mut v = vec![1]; v.chunks_mut(1).count(); let _x = v[3];",
    "the same in a helper": "let mut v = vec![1]; v.chunks_mut(1).count(); pick(&v, 3);",
    "an index that is not known": "let _x = [1, 2][7usize.reverse_bits()];",
    "a bad index on a path that is not known": "if 7usize.reverse_bits() > 1 { pick(&[1], 3); }",
    "a slice": "let mut v = vec![1]; v.chunks_mut(1).count(); let _x = &v[1..4];",
    "a write": "let mut v = vec![1]; v.chunks_mut(1).count(); v[2] = 0;",
    "a position that a method takes": "let mut v = vec![1]; v.chunks_mut(1).count(); v.swap(0, 2);",
    "a key of a map": "let m = std::collections::HashMap::from([(1, 2)]); let _x = m[&7usize.reverse_bits()];",
    "a divisor": "let _x = 4 / 0usize.reverse_bits();",
    "a literal that turns out narrow": "let mut x = 100; for _ in 0..2 { x *= 2; } let _y: u8 = x / 4;",
    "a literal that a field makes narrow": "let mut x = 100; for _ in 0..2 { x *= 2; } Small(x / 4);",
    "a literal that turns out unsigned": "let mut x = 1; for _ in 0..2 { x -= 1; } pick(&[1], x + 1);",
    "a literal that stays an i32": "let mut x = 100_000; for _ in 0..2 { x *= 1000; }",
    "a narrow number that is not known": "let x: u8 = 1u8.reverse_bits(); let _y = x + 200;",
}


@pytest.mark.parametrize("name", PANICS)
def test_program_that_panics_is_no_pass(crate, name):
    source = loader(f'{PANICS[name]} vb.get(1, "w")?;', f"{PICK} struct Small(u8);")
    assert crate(source, checkpoint={"w": [1]}).verdicts() == (3, "unverified")


@pytest.mark.parametrize(
    "body", ["let _x = vec![0; 5000][5000];", "let (v, a) = (vec![1, 2], 2); let _x = &v[a..1];", 'let _x = &"é"[1..];']
)
def test_index_that_is_known_to_panic_fails_the_load(crate, body):
    assert crate(loader(f'{body} vb.get(1, "w")?;'), checkpoint={"w": [1]}).verdicts() == (1, "fails")


@pytest.mark.parametrize(
    "body",
    [
        "let v = vec![1, 2, 3]; for i in 0..3 { vb.pp(i); pick(&v, i); }",
        "let v: Vec<usize> = other::sizes(); for i in 0..v.len() { let _x = v[i]; }",
        "let mut v = vec![0f32; 9000]; for i in 0..9 { v[i * 1000] = 1.0; }",
        "let mut width = 64; for _ in 0..4 { width *= 2; }",
    ],
)
def test_what_cannot_panic_passes(crate, body):
    assert crate(loader(f'{body} vb.get(1, "w")?;', PICK), checkpoint={"w": [1]}).verdicts() == (0, "loads")


def test_index_outside_the_loader_is_no_gap(crate):
    source = """fn load() -> Result<()> {
        let _prompt = &std::env::args().collect::<Vec<String>>()[1];
        let vb = unsafe { VarBuilder::from_mmaped_safetensors(&["model.safetensors"], DType::F32, &Device::Cpu)? };
        vb.get(1, "w")?;
        Ok(())
    }"""
    assert crate(source, checkpoint={"w": [1]}).verdicts() == (0, "loads")
