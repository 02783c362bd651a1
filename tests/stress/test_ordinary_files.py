import pytest

from candle_ls.lsp.documents import path_of
from crate_fixture import Crate

SOURCE = """
    #[derive(serde::Deserialize)]
    struct Config { größe: usize, limit: f64 }
    // 層
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Tensor> {
        vb.get(cfg.größe, "層.\\
            w")?;
        vb.get(2, "b") // candle-ls: allow(unused-tensor)
    }
"""
STORED = {"層.w": [3], "b": [5]}
VARIANTS = {
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "no last newline": bytes.rstrip,
    "tabs": lambda data: data.replace(b"    ", b"\t"),
}


def answers(demo):
    return demo.json("keys"), [(finding["message"], finding["line"]) for finding in demo.findings()]


def assert_only_adds_a_warning(demo, clean, cause):
    """serde_json refuses what Python's json takes, but the analysis goes on with the values."""
    keys, [(warning, _), *others] = answers(demo)
    assert (keys, others) == clean
    assert cause in warning


@pytest.fixture
def demo(crate):
    return crate(SOURCE, checkpoint=STORED, config={"größe": 3, "limit": 1})


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ["src/lib.rs", "Cargo.toml", "config.json"])
def test_variant_gives_the_clean_result(demo, name, variant):
    clean, path = answers(demo), demo.folder / name
    path.write_bytes(VARIANTS[variant](path.read_bytes()))
    if (name, variant) == ("config.json", "BOM"):
        assert_only_adds_a_warning(demo, clean, "byte order mark")
    else:
        assert answers(demo) == clean
    assert len(clean[1]) == 1


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity"])
def test_numbers_as_python_writes_them(demo, number):
    clean, path = answers(demo), demo.folder / "config.json"
    path.write_text(path.read_text().replace('"limit": 1', f'"limit": {number}'))
    assert_only_adds_a_warning(demo, clean, number)


@pytest.mark.parametrize("name", ["src/lib.rs", "Cargo.toml", "config.json"])
def test_file_that_is_not_utf8_is_named_with_the_cause(demo, name):
    path = demo.folder / name
    path.write_bytes(path.read_text().encode("utf-16"))
    message = demo.run("check").err
    assert name in message
    assert "not UTF-8" in message


def test_spaces_and_accents_in_the_path(demo, tmp_path):
    elsewhere = Crate(tmp_path / "mes modèles #1 [a]", SOURCE, checkpoint=STORED, config={"größe": 3, "limit": 1})
    assert answers(elsewhere) == answers(demo)


@pytest.mark.parametrize(
    ("uri", "ending"),
    [
        ("file:///c%3A/My%20Mod%C3%A8le/a.rs", "c:/My Modèle/a.rs"),
        ("file:///C:/My Modèle/a.rs", "c:/My Modèle/a.rs"),
        ("file:///a;b%23.rs", "/a;b#.rs"),
    ],
)
def test_each_spelling_of_a_uri_is_one_path(uri, ending):
    assert path_of(uri).as_posix().endswith(ending)


def test_buffer_that_is_no_file_has_no_path():
    assert path_of("untitled:Untitled-1") is None


def test_lines_that_end_in_cr_alone_are_named_as_the_cause(demo):
    demo.main.write_bytes(demo.main.read_bytes().replace(b"\n", b"\r"))
    assert "CR alone" in demo.run("keys").err
