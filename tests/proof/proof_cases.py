"""The loaders that are both run and analysed."""

import functools
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from real_runs import EXAMPLES, PROOF, Shapes, build_batch, loader_module, record

CASES = PROOF / "cases"
CONFIGS = CASES / "configs"
MODELS_CRATE = CASES / "models"

DEFAULT_SEED = 1
DEFAULT_COUNT = 150


@dataclass(frozen=True)
class Case:
    name: str
    crate: Path
    entry: str
    config: Path | None = None
    absent: str | None = None
    required: list[str] = field(default_factory=list)
    program: Path | None = None

    @property
    def flags(self) -> list[str | Path]:
        return ["--entry", self.entry, *(["--config", self.config] if self.config else [])]

    @functools.cached_property
    def real(self) -> Shapes:
        """What candle reads. A run that fails or reads nothing would make any comparison worthless."""
        recording = record(self.entry, self.config, self.absent, self.program)
        if recording.error or not recording.tensors:
            raise RuntimeError(f"the real run of {self.name} failed: {recording.error or 'it read nothing'}")
        return recording.tensors


def catalog_cases() -> list[Case]:
    crate = CASES / "catalog"
    return [Case(name, crate, name) for name in re.findall(r"pub fn (\w+)", (crate / "src/lib.rs").read_text())]


def model_cases() -> list[Case]:
    configs = {path.stem: path for path in CONFIGS.glob("*.json")}
    table = tomllib.loads((CASES / "models.toml").read_text())
    return [Case(name, MODELS_CRATE, config=configs.get(name), **fields) for name, fields in table.items()]


def generated_cases(seed: int, count: int) -> list[Case]:
    batch = build_batch(seed, count)
    modules = map(loader_module, range(count))
    return [Case(module, batch.crate, f"{module}::load", program=batch.program) for module in modules]


TRANSFORMER = Case("transformer", EXAMPLES / "transformer", "Transformer::load", EXAMPLES / "transformer/config.json")
BI_LSTM = Case("bi-lstm", EXAMPLES / "lstm", "BiLstm::load", CONFIGS / "example-lstm.json")
LSTM_PROBE = Case("lstm-probe", EXAMPLES / "lstm", "Probe::load", CONFIGS / "example-lstm.json")
MINILM = Case("minilm", EXAMPLES / "minilm", "Bert::load", CONFIGS / "example-minilm.json")
EXAMPLE_CASES = [TRANSFORMER, BI_LSTM, LSTM_PROBE, MINILM]
