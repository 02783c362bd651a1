"""Folders that hold more than one model."""

from pathlib import Path

import pytest
from checkpoint_files import safetensors_file, write

from candle_ls.checkpoints.choose import choose_files

ADAPTER = "adapter_model.safetensors"


@pytest.mark.parametrize("own", ["pytorch_model.bin", "pytorch_model.bin.index.json", "mine.safetensors", "q4.gguf"])
def test_a_model_s_own_weights_win_over_an_adapter(own: str) -> None:
    assert choose_files([ADAPTER, own, "training_args.bin"]) == [own]


def test_an_adapter_wins_over_the_state_of_its_training() -> None:
    assert choose_files([ADAPTER, "optimizer.pt", "rng_state_0.pth", "training_args.bin"]) == [ADAPTER]


def test_a_diffusers_folder_names_its_sub_folders(crate, tmp_path: Path) -> None:
    pipeline = tmp_path / "pipeline"
    write(pipeline / "model_index.json", b"{}")
    write(pipeline / "scheduler/scheduler_config.json", b"{}")
    for part in ("unet", "vae"):
        write(pipeline / part / "diffusion_pytorch_model.safetensors", safetensors_file({"w": [2]}))
    ran = crate('fn load(vb: VarBuilder) { vb.get(2, "w"); }').run("keys", "--checkpoint", pipeline)
    assert "name one of its sub-folders: 'unet', 'vae'" in ran.err
