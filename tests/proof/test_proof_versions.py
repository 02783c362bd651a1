"""The catalog holds on each release that it stands in for, and any other candle-nn is followed from its source."""

import re

import pytest
from analyser_runs import keys_by_entry, verdicts
from comparisons import exact
from hollow_checkpoint import write_hollow_checkpoint
from real_runs import build_on, record, source_of

from candle_ls.project.candle import RELEASES, constructors_checksum
from candle_ls.project.files import Files

RENAMED = ("src/embedding.rs", '"weight"', '"table"')
BUILDS = {release: (release, None) for release in RELEASES} | {"patched": ("0.11.1", RENAMED)}


def usual_spellings(listed):
    """Where candle-nn takes either of two names, the recording backend has the first."""
    either = re.compile(r"the checkpoint has it, (or|and) has no \w+ beside it")
    kept = [tensor for tensor in listed if not (tensor["when"] or "").startswith("the checkpoint has it, and")]
    return [tensor | {"when": None} if either.fullmatch(tensor["when"] or "") else tensor for tensor in kept]


@pytest.mark.parametrize("build", BUILDS)
def test_every_constructor_gives_the_keys_that_this_candle_reads(build):
    batch = build_on(*BUILDS[build])
    listed = keys_by_entry(batch.crate)
    real = {entry: record(entry, program=batch.program).tensors for entry in listed}
    assert len(real) == 115
    assert {entry: faults for entry in real if (faults := exact(real[entry], usual_spellings(listed[entry])))} == {}
    assert any(key.endswith("table") for tensors in real.values() for key in tensors) == (build == "patched")


@pytest.mark.parametrize("release", RELEASES)
def test_checksum_is_that_of_the_published_source(release):
    folder = source_of("candle-nn", build_on(release).runner)
    assert constructors_checksum(Files(), folder) == RELEASES[release]


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("names", [("weight", "bias"), ("gamma", "beta"), ("gamma", "bias"), ("gamma", "shift")])
def test_old_norm_names_load_just_where_this_candle_takes_them(build, names, tmp_path):
    batch = build_on(*BUILDS[build])
    path = write_hollow_checkpoint(tmp_path / "norm.safetensors", {f"norm.{name}": [3] for name in names})
    assert verdicts(batch.files, "--entry", "norm", "--checkpoint", path) == [batch.outcome("norm", path)]
