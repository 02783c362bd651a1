"""Features as Cargo unifies them. `lib` reads one key for each feature that it is built with."""

import pytest

FEATURES = ("a", "b", "base")
LIB = "".join(f'#[cfg(feature = "{name}")] vb.get(1, "{name}");' for name in FEATURES)
PATH = 'path = "lib"'
WORKSPACE = "[workspace.dependencies]\nlib = { path = 'lib', features = ['a'], default-features = false }\n"


def package(name, rest, source=""):
    manifest = f'[package]\nname = "{name}"\nedition = "2021"\n[dependencies]\ncandle-nn = "0.11"\n{rest}\n'
    return f"//- {name}/Cargo.toml\n{manifest}//- {name}/src/lib.rs\n{source}\n"


SOURCE = (
    "fn load(vb: VarBuilder) { lib::part(vb) }\n"
    + package(
        "lib",
        '[features]\ndefault = ["base"]\nbase = []\na = []\nb = []\nboth = ["a", "b"]',
        f"pub fn part(vb: candle_nn::VarBuilder) {{ {LIB} }}",
    )
    + package(
        "side",
        'lib = { path = "../lib", optional = true, default-features = false, features = ["a"] }\n'
        '[features]\nweak = ["lib?/b"]\nstrong = ["lib/b"]\non = ["dep:lib"]',
    )
)


def side(*features):
    return f'lib = {{ {PATH}, default-features = false }}\nside = {{ path = "side", features = {list(features)} }}'


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        (f"lib = {{ {PATH} }}", "base"),
        (f'lib = {{ {PATH}, default-features = false, features = ["both"] }}', "a b"),
        (f'lib = {{ {PATH} }}\n[features]\ndefault = ["lib/a"]\nother = ["lib/b"]', "a base"),
        (side("weak"), ""),
        (side("strong"), "a b"),
        (side("weak", "on"), "a b"),
        (f'lib = {{ {PATH} }}\n[dev-dependencies]\nlib = {{ {PATH}, features = ["a"] }}', "base"),
        (f"lib = {{ {PATH} }}\n[target.'cfg(any())'.dependencies]\nlib = {{ {PATH}, features = ['a'] }}", "base"),
        (f'lib = {{ workspace = true, features = ["b"] }}\n{WORKSPACE}', "a b"),
        (f"lib = {{ workspace = true, default-features = true }}\n{WORKSPACE}", "a base"),
    ],
)
def test_package_gets_what_the_build_asks_of_it(crate, settings, keys):
    assert crate(SOURCE, settings=settings + "\n").keys("--entry", "load") == keys.split()
