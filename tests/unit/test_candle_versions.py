"""Which candle-nn a project gets, and what follows where its source is absent or changed."""

import pytest

from candle_ls.ide.hints import HintSettings
from crate_fixture import MANIFEST

NORM = 'fn load(vb: VarBuilder) -> Result<LayerNorm> { layer_norm(4, 1e-5, vb.pp("norm")) }\n'
OLD_NAMES = {"norm.gamma": [4], "norm.beta": [4]}
NEW_NAMES = {"norm.weight": [4], "norm.bias": [4]}
LIBRARY = """
pub mod var_builder;
pub use var_builder::VarBuilder;
pub struct LayerNorm { weight: candle_core::Tensor }
pub fn layer_norm(size: usize, _: f64, vb: VarBuilder) -> candle_core::Result<LayerNorm> {
    let name = ["scale", "g"].into_iter().find(|name| vb.contains_tensor(name)).unwrap_or("scale");
    Ok(LayerNorm { weight: vb.get(size, name)? })
}
"""


@pytest.fixture(autouse=True)
def no_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))


def lock(version, source="registry+index"):
    return f'//- Cargo.lock\n[[package]]\nname = "candle-nn"\nversion = "{version}"\nsource = "{source}"\n'


def fork(folder, version="0.11.0"):
    manifest = f'[package]\nname = "candle-nn"\nversion = "{version}"\n[dependencies]\ncandle-core = "0.11"\n'
    return f"//- {folder}/Cargo.toml\n{manifest}//- {folder}/src/lib.rs\n{LIBRARY}//- {folder}/src/var_builder.rs\n"


def requiring(demo, requirement):
    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('candle-nn = "0.11"', f"candle-nn = {requirement}"))
    return demo


@pytest.mark.parametrize(
    ("requirement", "files", "verdict"),
    [
        ('"0.11"', "", (0, "loads")),
        ('"=0.11.0"', "", (1, "fails")),
        ('"0.11"', lock("0.11.0"), (1, "fails")),
        ('"0.11"', lock("0.11.1"), (0, "loads")),
        ('"0.9"', "", (1, "fails")),
        ('"0.11"', lock("0.11.7"), (3, "unverified")),
        ('"0.12"', "", (3, "unverified")),
        ('{ git = "https://example.com/candle" }', "", (3, "unverified")),
    ],
)
def test_catalog_is_the_ground_for_a_verdict_only_on_a_proved_release(crate, requirement, files, verdict):
    assert requiring(crate(NORM + files, checkpoint=OLD_NAMES), requirement).verdicts() == verdict


def test_release_that_is_not_proved_needs_its_source_for_a_pass_too(crate):
    [finding] = requiring(crate(NORM + lock("0.12.0"), checkpoint=NEW_NAMES), '"0.12"').findings()
    assert finding["message"].endswith("the source of candle-nn 0.12.0 is not on this machine; run `cargo fetch`")


PATCH = '[patch.crates-io]\ncandle-nn = { path = "../nn" }\n'
VENDOR = '//- .cargo/config.toml\n[source.vendored]\ndirectory = "../vendor"\n'


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        pytest.param(fork("../nn"), PATCH, id="patch"),
        pytest.param(fork("../nn") + f"//- .cargo/config.toml\n{PATCH}", "", id="patch in the config"),
        pytest.param(fork("../vendor/candle-nn") + VENDOR, "", id="vendored"),
        pytest.param(fork("../cargo/registry/src/index-0/candle-nn-0.11.7") + lock("0.11.7"), "", id="newer"),
    ],
)
def test_changed_source_is_followed(crate, files, settings):
    assert crate(NORM + files, checkpoint={"norm.g": [4]}, settings=settings).verdicts() == (0, "loads")
    demo = crate(NORM + files, checkpoint=NEW_NAMES, settings=settings)
    assert demo.verdicts() == (1, "fails")
    assert {finding["file"] for finding in demo.findings()} == {"src/lib.rs"}


def test_patch_that_does_not_meet_the_requirement_is_not_used(crate):
    assert crate(NORM + fork("../nn", "0.8.0"), checkpoint=NEW_NAMES, settings=PATCH).verdicts() == (0, "loads")


def test_dependency_gets_the_version_that_the_workspace_pins(crate):
    theirs = MANIFEST.replace('"demo"', '"blocks"')
    files = f"//- ../blocks/Cargo.toml\n{theirs}//- ../blocks/src/lib.rs\nuse candle_nn::*;\npub {NORM}"
    demo = requiring(crate(files, checkpoint=OLD_NAMES), '"=0.11.0"\nblocks = { path = "../blocks" }')
    assert demo.verdicts() == (1, "fails")


@pytest.mark.parametrize(
    ("files", "settings", "hint"), [("", "", "norm.{weight,bias}"), (fork("../nn"), PATCH, "norm.scale")]
)
def test_fallback_in_the_library_adds_no_noise(crate, files, settings, hint):
    demo = crate(NORM + files, settings=settings)
    assert [one.label for one in demo.hints(HintSettings(builders=False))] == [hint]
    assert demo.findings() == []
