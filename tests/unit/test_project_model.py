"""Targets, modules, names and dependencies."""

import pytest

from crate_fixture import MANIFEST, command

HELPER = 'pub fn dense(vb: candle_nn::VarBuilder) { vb.get(1, "w"); }\n'
CALL = 'fn load(vb: VarBuilder) { NAME(vb.pp("a")); }\n'


@pytest.mark.parametrize(
    ("imports", "name"),
    [
        ("", "parts::inner::dense"),
        ("use parts::inner::dense as block;", "block"),
        ("use crate::parts::*;", "dense"),
        ("use parts::{inner::{self as deep}, *};", "deep::dense"),
    ],
)
def test_name_is_resolved_through_imports(crate, imports, name):
    files = f"//- src/parts/mod.rs\npub mod inner;\npub use self::inner::dense;\n//- src/parts/inner.rs\n{HELPER}"
    assert crate(f"mod parts;\n{imports}\n{CALL.replace('NAME', name)}{files}").keys("--entry", "load") == ["a.w"]


def test_local_function_shadows_a_glob_import(crate):
    source = 'fn linear(_: usize, _: usize, vb: VarBuilder) { vb.get(1, "own"); }\n'
    source += "fn load(vb: VarBuilder) { linear(1, 1, vb); }"
    assert crate(source).keys() == ["own"]


def test_renamed_crate_is_still_candle(crate):
    manifest = MANIFEST.replace("candle-nn = ", 'nn = { package = "candle-nn", version = "0.11" }\n# ')
    source = f'fn load(vb: nn::VarBuilder) {{ nn::prelu(None, vb.pp("a")); }}\n//- Cargo.toml\n{manifest}'
    assert crate(source, prelude="").keys() == ["a.weight"]


def test_type_with_candles_name_is_not_candles(crate):
    source = "struct VarBuilder;\nimpl VarBuilder { fn get(&self, _: usize, _: &str) {} }\n"
    source += 'fn load(vb: VarBuilder) { vb.get(1, "a"); }'
    assert crate(source, prelude="").keys() == []


@pytest.mark.parametrize("target", ["src/main.rs", "src/bin/tool.rs", "examples/demo/main.rs"])
def test_other_targets_call_into_the_library(crate, target):
    source = f"{HELPER}//- {target}\nuse candle_nn::VarBuilder;\n{CALL.replace('NAME', 'demo::dense')}"
    assert crate(source).keys() == ["a.w"]


@pytest.mark.parametrize(
    ("spec", "folder"),
    [
        ('{ path = "../blocks" }', "../blocks"),
        ('"0.2"', "../cargo/registry/src/index-0/blocks-0.2.5"),
        ('{ git = "https://example.com/blocks" }', "../cargo/git/checkouts/blocks-0123456789abcdef/abcdef0"),
    ],
    ids=["path", "registry", "git"],
)
def test_call_is_followed_into_a_dependency(crate, tmp_path, monkeypatch, spec, folder):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    theirs = MANIFEST.replace('"demo"', '"blocks"').replace("0.1.0", "0.2.5")
    files = f"//- {folder}/Cargo.toml\n{theirs}//- {folder}/src/lib.rs\n{HELPER}"
    [tensor] = crate(CALL.replace("NAME", "blocks::dense") + files, settings=f"blocks = {spec}\n").tensors()
    assert (tensor["key"], tensor["file"]) == ("a.w", "src/lib.rs")


def test_absent_source_is_mentioned_once(crate, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    source = "fn load(vb: VarBuilder) { candle_transformers::a(vb.clone()); candle_transformers::b(vb); }"
    assert crate(source, settings='candle-transformers = "0.11"\n').run("keys").err.count("`cargo fetch`") == 1


def test_file_outside_any_crate_works_alone(tmp_path):
    (tmp_path / "model.rs").write_text(HELPER)
    assert "w  [1]" in command("keys", tmp_path / "model.rs").out


def test_default_features_decide_cfg(crate):
    source = """fn load(vb: VarBuilder) {
        #[cfg(feature = "on")] vb.get(1, "on");
        #[cfg(feature = "off")] vb.get(1, "off");
    }"""
    assert crate(source, settings='[features]\ndefault = ["on"]\non = []\noff = []\n').keys() == ["on"]


def test_function_called_only_by_tests_is_an_entry(crate):
    source = HELPER + "#[cfg(test)] mod tests { fn check(vb: candle_nn::VarBuilder) { super::dense(vb.pp(1)); } }"
    assert [model["entry"] for model in crate(source).json("keys")["models"]] == ["dense"]
