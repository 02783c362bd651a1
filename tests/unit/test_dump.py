import pytest

from candle_ls.cli.arguments import parse_arguments

MODEL = """
    struct Config { depth: usize, tied: bool }
    fn layer(vb: VarBuilder) -> Result<Tensor> {
        vb.get(4, "w")
    }
    fn load(cfg: &Config, vb: VarBuilder) -> Result<()> {
        for i in 0..cfg.depth {
            layer(vb.pp(i))?;
        }
        if !cfg.tied && vb.contains_tensor("head") {
            vb.get((2, 3), "head")?;
        }
        elsewhere::load(vb.pp("rest"));
        Ok(())
    }
"""


def dumped(crate, *flags):
    """The lines of the IR and those of the events, without their headings."""
    ran = crate.run("dump", "--entry", "load", *flags)
    assert ran.status == 0, ran.err
    parts = ran.out.replace(f"{crate.main}:", "line ").split("\n\n")
    return [[line.removeprefix("  ") for line in part.splitlines()[1:]] for part in parts]


def test_the_ir_is_a_tree_with_variables_and_lines(crate):
    ir, _ = dumped(crate('fn load(vb: VarBuilder) -> Result<Tensor> {\n    vb.get(0, "w")\n}'))
    assert ir == [
        "parameter: Bind vb#0",
        "body: Block",
        '  tail: MethodCall name="get" expected=Result<Tensor> propagates  line 4',
        "    receiver: Local vb#0",
        "    args[0]: Const 0",
        '    args[1]: Const "w"',
    ]


def test_events_have_their_guards_loops_and_lines(crate):
    _, events = dumped(crate(MODEL))
    assert events == [
        "call 1: load(cfg, vb[])  line 7",
        "  prefix vb[] in vb#1  line 7",
        "  prefix vb[{i}]  for i in 0..cfg.depth  line 9",
        "  call 2: layer(vb[{i}])  for i in 0..cfg.depth  line 9",
        "    prefix vb[{i}] in vb#0  line 4",
        "    read {i}.w [4] by get  line 5",
        "    requires {i}.w loads",
        "  probe head: the checkpoint has head  when !cfg.tied  line 11",
        "  read head [2, 3] by get  when !cfg.tied && the checkpoint has head  line 12",
        "  prefix vb[rest]  line 14",
        "  lost vb[rest]: a builder goes into `elsewhere::load`, which is not followed  line 14",
        "  requires {i} loads  when cfg.depth > 0",
        "  requires head loads  when !cfg.tied && the checkpoint has head",
    ]


def test_a_binding_and_the_flags_decide_what_they_can(crate):
    _, events = dumped(crate(MODEL, checkpoint={"m.0.w": [4]}), "--set", "cfg.depth=2", "--prefix", "m")
    assert "    read m.0.w [4] by get (found)  line 5" in events
    assert "  call 3: layer(vb[m.1])  pass i = 1  line 9" in events
    assert "    requires m.1.w loads (false)" in events


def test_a_remembered_call_is_written_out_once(crate):
    levels = [f"fn f{n}(vb: &VarBuilder) {{ f{n + 1}(vb); f{n + 1}(vb); }}" for n in range(10)]
    source = [*levels, 'fn f10(vb: &VarBuilder) { vb.get(1, "w"); }', "fn load(vb: VarBuilder) { f0(&vb) }"]
    _, events = dumped(crate("\n".join(source)))
    assert sum("read w" in line for line in events) == 1
    assert sum(line.endswith("as above") for line in events) == 10


def test_a_function_with_no_events_says_why_it_fails(crate):
    _, events = dumped(crate("fn load() -> usize { 1 / 0 }"))
    assert events == ["call 1: load()  line 3", "  fails: the code divides by zero  line 3"]


def test_control_characters_stay_text(crate):
    ir, events = dumped(crate('fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(1, "\\x1b[2J\\n") }'))
    for lines in (ir, events):
        assert all(line.isprintable() for line in lines)
        assert any("\\u{1b}[2J\\u{a}" in line for line in lines)


@pytest.mark.parametrize("words", [[], ["--entry", "load", "--format", "json"]])
def test_it_needs_an_entry_and_has_one_format(words, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse_arguments(["dump", *words])
