import pytest

STORED = {
    **{f"layers.{i}.{name}.weight": [8, 4] for i in range(2) for name in ("gate", "up")},
    **{f"layers.{i}.scale": [4] for i in range(2)},
}
SOURCE = """
    fn dense(name: &str, vb: VarBuilder) -> Result<Linear> { linear_no_bias(4, 8, vb.pp(name)) }
    fn layer(vb: VarBuilder) -> Result<()> {
        linear_no_bias(4, 8, vb.pp("gate"))?;
        LINE
        Ok(())
    }
    fn load(depth: usize, vb: VarBuilder) -> Result<()> {
        (0..depth).try_for_each(|i| layer(vb.pp("layers").pp(i)))
    }
"""


def offered(crate, line, stored=STORED):
    return [(one.label, one.detail) for one in crate(SOURCE.replace("LINE", line), checkpoint=stored).completions()]


@pytest.mark.parametrize(
    "line",
    ['linear(4, 8, vb.pp("$0"))?;', 'let up = linear(4, 8, vb.pp("$0', 'vb.pp("u$0")', 'dense("$0", vb.clone())?;'],
    ids=["whole", "half-typed", "closed by the editor", "through a wrapper"],
)
def test_modules_under_the_prefix_are_offered_unread_first(crate, line):
    assert offered(crate, line) == [("up", "weight [8, 4], unread"), ("gate", "weight [8, 4]")]


@pytest.mark.parametrize("line", ['vb.get(4, "$0', 'vb.get_with_hints(4, "$0")'])
def test_name_of_a_get_is_offered_leaves_too(crate, line):
    assert offered(crate, line)[0] == ("scale", "[4], unread")


def test_only_the_segment_at_the_cursor_is_replaced(crate):
    demo = crate(SOURCE.replace("LINE", 'vb.get((8, 4), "up.we$0ig")?;'), checkpoint=STORED)
    [one] = demo.completions()
    assert (one.text, demo.main.read_bytes()[one.span.start : one.span.stop]) == ("weight", b"weig")


def test_stored_name_is_escaped_for_rust(crate):
    demo = crate('fn load(vb: VarBuilder) { vb.pp("$0"); }', checkpoint={'a"\\b.weight': [1]})
    assert [one.text for one in demo.completions()] == [r"a\"\\b"]


def test_nothing_is_offered_in_other_strings_or_without_a_checkpoint(crate):
    assert offered(crate, 'println!("$0");') == []
    assert offered(crate, 'vb.pp("$0");', stored=None) == []
