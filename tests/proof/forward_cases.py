"""The groups of models whose `forward` is run."""

from collections.abc import Callable

from forward_generator import generate_model
from forward_runs import Model
from forward_trials import Verdict, judge_models
from real_runs import PROOF, RECORDER, source_of

_CASES = PROOF / "cases"
_CONFIGS = {"t5": "t5-gated-untied"}  # where a config is not named after its model


def _own(seed: int, count: int) -> list[Verdict]:
    paths = sorted((_CASES / "forward/own").glob("*.rs"))
    return judge_models("forward-own", [Model(path.stem, path.read_text()) for path in paths])


def _transformers(seed: int, count: int) -> list[Verdict]:
    """The published files are copied into the crate, so that their `let`s report too."""
    paths = sorted((_CASES / "forward/transformers").glob("*.rs"))
    configs = {path: _CASES / f"configs/{_CONFIGS.get(path.stem, path.stem)}.json" for path in paths}
    models = [Model(path.stem, path.read_text(), config=config) for path, config in configs.items()]
    modules = ["with_tracing", *(model.name for model in models)]
    published = source_of("candle-transformers", RECORDER)
    files = ["src/quantized_var_builder.rs", "src/utils.rs", *(f"src/models/{module}.rs" for module in modules)]
    library = {file: (published / file).read_text() for file in files}
    library["src/models/mod.rs"] = "".join(f"pub mod {module};\n" for module in modules)
    return judge_models("forward-transformers", models, library)


def _generated(seed: int, count: int) -> list[Verdict]:
    return judge_models(f"forward-{seed}-{count}", [generate_model(seed, index) for index in range(count)])


GROUPS: dict[str, Callable[[int, int], list[Verdict]]] = {
    "forward-own": _own,
    "forward-transformers": _transformers,
    "forward-generated": _generated,
}
