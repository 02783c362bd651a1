"""Which changes on disk the server takes in, and which leave its analysis alone."""

import pytest

from proof.hollow_checkpoint import write_hollow_checkpoint

SOURCE = 'fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(2, "w") }'
BINDING = '[[package.metadata.candle-ls.models]]\nentry = "load"\ncheckpoint = "{}"\n'


@pytest.mark.parametrize("source", [".", "model.safetensors", "absent.safetensors"])
def test_unrelated_files_and_folders_keep_the_analysis(crate, source):
    demo = crate(SOURCE, settings='absent-crate = "1"\n' + BINDING.format(source))
    write_hollow_checkpoint(demo.folder / "model.safetensors", {"w": [2]})
    demo.located[0].project.crates[0].package.extern("absent_crate")  # looks for .cargo in every ancestor
    [before] = demo.located[0].bound_records()

    for folder in (demo.folder.parent, demo.folder):
        (folder / "downloads").mkdir()
        (folder / "notes.toml").touch()
    write_hollow_checkpoint(demo.folder / "model.safetensors", {"w": [2]})

    assert not demo.session.poll()
    assert demo.located[0].bound_records() == [before]


def test_new_workspace_manifest_above_is_taken_in(crate):
    demo = crate(SOURCE)
    assert demo.located[0].project.folder == demo.folder
    (demo.folder.parent / "Cargo.toml").write_text('[workspace]\nmembers = ["demo"]\n')
    assert demo.session.poll()
    assert demo.located[0].project.folder == demo.folder.parent


def test_download_that_finishes_in_place_is_read(crate):
    demo = crate(SOURCE, settings=BINDING.format("weights"))
    file = demo.folder / "weights/model.safetensors"
    file.parent.mkdir()
    write_hollow_checkpoint(file, {"w": [2]})
    whole = file.read_bytes()
    file.write_bytes(whole[:-1])
    assert "truncated" in demo.located[0].bound_records()[0].problem

    file.write_bytes(whole)
    assert demo.session.poll()
    assert demo.located[0].bound_records()[0].checkpoints[0].tensors.keys() == {"w"}


def test_hub_model_that_is_downloaded_later_is_found(crate, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    session, source = crate(SOURCE).session, "hf://org/name/model.safetensors"
    assert session.inputs.cached_on_disk(source) is None

    repository, commit = tmp_path / "models--org--name", "a" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    assert not session.poll()
    write_hollow_checkpoint(repository / "snapshots" / commit / "model.safetensors", {"w": [2]})
    assert session.poll()
    assert session.inputs.cached_on_disk(source).tensors.keys() == {"w"}
