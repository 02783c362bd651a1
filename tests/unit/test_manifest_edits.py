"""An edit of Cargo.toml says what was asked for, and changes no byte but its own."""

import tomllib

import pytest

from candle_ls.analysis.inputs import InputError
from candle_ls.ide.manifest_edits import binding_source, ignoring, setting_symbol

SOURCE = 'fn load(vb: VarBuilder) { linear(4, 8, vb.pp("a")); }\nfn other(vb: VarBuilder) { vb.get(1, "b"); }'
PACKAGE = '[package]\nname = "demo"\n'
NEEDS = '[dependencies]\ncandle-nn = "0.11"\n'
HEAD = PACKAGE + NEEDS
MODEL = "[[package.metadata.candle-ls.models]]\n"
LOAD = f'{HEAD}{MODEL}entry = "load"\n'
BIN = '[[bin]]\nname = "{0}"\npath = "src/{0}.rs"\n'
LAYOUTS = {
    "no settings": HEAD,
    "no last line ending": HEAD + "# the end",
    "separated bins": PACKAGE + BIN.format("a") + NEEDS + BIN.format("b"),
    "separated models": f'{PACKAGE}{MODEL}entry = "other"\n{NEEDS}{MODEL}  entry = "load" # why\n{BIN.format("a")}',
    "model at the very end": LOAD.rstrip(),
    "one CRLF": LOAD.replace("\n", "\r\n", 1),
    "all CRLF": LOAD.replace("\n", "\r\n"),
    "byte order mark": "\ufeff" + LOAD,
    "inline models": HEAD + '[package.metadata.candle-ls]\nmodels = [{ entry = "other" }, {entry="load"}]\n',
    "inline models of others": HEAD + '[package.metadata.candle-ls]\nmodels = [\n  { entry = "other" }, # ]\n]\n',
    "empty models": HEAD + "[package.metadata.candle-ls]\nmodels = []\n",
    "inline metadata": PACKAGE + "metadata = { docs = { all = true } }\n" + NEEDS,
    "empty inline metadata": PACKAGE + "metadata = {}\n" + NEEDS,
    "inline package": 'package = { name = "demo" }\n' + NEEDS,
    "dotted keys": PACKAGE + "metadata . 'candle-ls'.models = [{ entry = 'load', set.cfg.depth = 1 }]\n" + NEEDS,
    "dotted lints": PACKAGE + 'metadata.candle-ls.lints.config-named = "off"\n' + NEEDS,
    "workspace": HEAD + '[workspace]\n[[workspace.metadata.candle-ls.models]]\nentry = "load"\n',
    "one pattern": LOAD + "ignore-unused = 'old.*' # why\n",
    "a pattern a line": LOAD + 'ignore-unused = [\n    "old.*", # why\n]\n',
    "a pattern a line with no last comma": LOAD + 'ignore-unused = [\n    "old.*" # why, then\n]\n',
    "set as a section": LOAD + "[package.metadata.candle-ls.models.set]\nwide = true\n",
    "set as a deeper section": LOAD + "[package.metadata.candle-ls.models.set.cfg]\ndepth = 1\n",
    "lookalikes in strings": PACKAGE
    + f'description = """\n{MODEL}entry = "load\\""""" \nreadme = \'\'\'#\'\'\'\n{NEEDS}',
}
HARD_NAME = 'größe "\\\x1b\x7f\n.*'


def with_manifest(crate, text):
    demo = crate(SOURCE)
    (demo.folder / "Cargo.toml").write_bytes(text.encode())
    return demo


def load_record(demo):
    workspace, _ = demo.located
    return workspace, workspace.record(workspace.entries.named("load")[0])


def applied(demo, fix):
    """To the editor's buffer, with no save."""
    text = fix.result
    demo.session.set_text(fix.file.path, text)
    return text.decode()


def without_models(text):
    data = tomllib.loads(text.removeprefix("\ufeff"))
    return {**data, "package": {**data["package"], "metadata": None}, "workspace": None}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edits_with_no_save_between_them_only_insert(crate, layout):
    demo = with_manifest(crate, LAYOUTS[layout])
    for make, *arguments in [
        (ignoring, ["pooler.*"]),
        (ignoring, [HARD_NAME, "pooler.*"]),
        (setting_symbol, "cfg.layer_idx", 3),
        (setting_symbol, "cfg.name", HARD_NAME),
        (binding_source, "config", str(demo.folder / "a b/config.json")),
    ]:
        fix = make(*load_record(demo), *arguments)
        assert [edit.end - edit.start for edit in fix.edits] == [0] * len(fix.edits)
        text = applied(demo, fix)
    workspace, record = load_record(demo)
    assert workspace.settings.problems == []
    assert [one for one in record.binding.ignore_unused if one != "old.*"] == ["pooler.*", HARD_NAME]
    assert dict(record.binding.fixed).keys() >= {"cfg.layer_idx", "cfg.name"}
    assert record.binding.config == ("a b/config.json",)
    assert len(workspace.bound[record.entry]) == 1
    assert without_models(text) == without_models(LAYOUTS[layout])
    assert text.count("\r\n") == (text.count("\n") if layout == "all CRLF" else LAYOUTS[layout].count("\r\n"))


@pytest.mark.parametrize(
    "written",
    [
        "set = { cfg.depth = VALUE }\n",
        'set = { "cfg.depth" = VALUE, wide = true }\n',
        "set.cfg.depth = VALUE # why\n",
        "[package.metadata.candle-ls.models.set.cfg]\ndepth = VALUE\n",
    ],
)
def test_value_that_is_set_is_replaced_in_place(crate, written):
    demo = with_manifest(crate, LOAD + written.replace("VALUE", "1"))
    fix = setting_symbol(*load_record(demo), "cfg.depth", 12)
    assert fix.result.decode() == LOAD + written.replace("VALUE", "12")


def test_each_binding_of_an_entry_is_edited_in_its_own_table(crate):
    text = f'{LOAD}prefix = "a"\n{MODEL}entry = "load"\nprefix = "b"\n'
    workspace, first = load_record(with_manifest(crate, text))
    fix = ignoring(workspace, workspace.records(first.entry)[1], ["x"])
    assert fix.result.decode() == text + 'ignore-unused = ["x"]\n'


def test_edit_that_was_saved_a_moment_ago_is_built_on(crate):
    demo = with_manifest(crate, HEAD)
    workspace, record = load_record(demo)
    for pattern in ("a.*", "b.*"):
        fix = ignoring(workspace, record, [pattern])
        fix.file.path.write_bytes(fix.result)
    assert fix.result.decode() == f'{HEAD}\n{MODEL}entry = "load"\nignore-unused = ["a.*", "b.*"]\n'


@pytest.mark.parametrize(
    ("text", "value", "reason"),
    [
        (PACKAGE + "metadata = 1\n" + NEEDS, 1, "would not be valid TOML"),
        (HEAD + "[package.metadata.candle-ls.models]\n", 1, "is not a list of tables"),
        (LOAD, 2**63, "too large"),
    ],
)
def test_edit_that_would_break_the_manifest_is_refused(crate, text, value, reason):
    with pytest.raises(InputError, match=reason):
        setting_symbol(*load_record(with_manifest(crate, text)), "cfg.depth", value)
