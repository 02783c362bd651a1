import pytest
from analyser_runs import check, keys, keys_named
from comparisons import exact
from real_runs import EXAMPLES, train_example
from safetensors.numpy import load_file, save_file

TRAINING = EXAMPLES / "training"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "classifier.safetensors"
    train_example(path)
    return path


def test_saved_file_is_accepted(saved):
    assert check(TRAINING, "--checkpoint", saved) == []


def test_saved_file_holds_the_listed_tensors(saved):
    stored = {key: list(array.shape) for key, array in load_file(saved).items()}
    assert len(stored) == 4
    assert exact(stored, keys(TRAINING)) == []


def test_saved_file_without_a_bias_is_refused(saved, tmp_path):
    damaged = tmp_path / "damaged.safetensors"
    save_file({key: array for key, array in load_file(saved).items() if key != "output.bias"}, damaged)
    findings = check(TRAINING, "--entry", "Classifier::load", "--checkpoint", damaged)
    assert keys_named(findings, "missing-tensor") == {"output.bias"}
