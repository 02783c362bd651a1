"""Random changes to a model's checkpoints and configs, in its project and in both caches of the Hub."""

import json
import shutil

from candle_ls.checkpoints.hub.cache import HeaderCache
from candle_ls.checkpoints.hub.source import parse_source
from candle_ls.checkpoints.model import Stored
from proof.hollow_checkpoint import write_hollow_checkpoint

COMMITS = ["a" * 40, "b" * 40]
CONFIGS = ['{"depth": 3, "bias": false}', '{"depth": 2, "bias": true}', '{"depth": 3}', '{"depth": ']
SHARDS = ["one.safetensors", "parts/two.safetensors"]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"


class ChangingInputs:
    def __init__(self, project, hub, stored):
        self.project = project
        self.repository = hub / "models--org--name"
        self.stored = stored

    def change(self, chance):
        chance.choice([self._change_file, self._change_shards, self._download, self._fetch_headers])(chance)

    def _change_file(self, chance):
        self._write_weights(self.project / "weights/model.safetensors", chance)
        self._write_config(self.project / "weights", chance)

    def _change_shards(self, chance):
        folder = self.project / "shards"
        self._write_weights(folder / chance.choice(SHARDS), chance)
        if not (index := folder / "model.safetensors.index.json").exists():
            index.write_text(json.dumps({"weight_map": dict(enumerate(SHARDS))}))
        self._write_config(folder, chance)

    def _download(self, chance):
        if chance.random() < 0.15:
            shutil.rmtree(self.repository, ignore_errors=True)
            return
        commit = chance.choice(COMMITS)
        snapshot, ref = self.repository / "snapshots" / commit, self.repository / "refs/main"
        self._write_weights(snapshot / "model.safetensors", chance)
        self._write_config(snapshot, chance)
        if chance.random() < 0.4:
            ref.parent.mkdir(exist_ok=True)
            ref.write_text(commit)

    def _fetch_headers(self, chance):
        """As a command in a terminal does, beside the editor."""
        cache, commit = HeaderCache(parse_source("hf://org/name")), chance.choice(COMMITS)
        if chance.random() < 0.5:
            chance.choice(cache.paths()).unlink(missing_ok=True)
            return
        tensors = {key: Stored(tuple(shape), "f32") for key, shape in self._shapes(chance).items()}
        cache.store(commit, tensors, chance.choice(CONFIGS).encode())
        cache.remember(commit)

    def _shapes(self, chance):
        key = chance.choice(sorted(self.stored))
        without = {other: shape for other, shape in self.stored.items() if other != key}
        return chance.choice([self.stored, without, self.stored | {key: [7]}, self.stored | {"net.extra": [1]}])

    def _write_weights(self, file, chance):
        """In place, as a download does: the folder itself does not change."""
        file.parent.mkdir(parents=True, exist_ok=True)
        write_hollow_checkpoint(file, self._shapes(chance))
        roll = chance.random()
        if roll < 0.2:
            file.write_bytes(file.read_bytes()[:-3])
        elif roll < 0.25:
            file.write_bytes(LFS_POINTER)
        elif roll < 0.3:
            file.unlink()

    def _write_config(self, folder, chance):
        roll = chance.random()
        if roll < 0.3:
            (folder / "config.json").write_text(chance.choice(CONFIGS))
        elif roll < 0.4:
            (folder / "config.json").unlink(missing_ok=True)
