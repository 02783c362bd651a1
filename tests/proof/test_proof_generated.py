import pytest
from comparisons import from_source
from loader_generator import IDIOMS, generate_loader
from proof_cases import DEFAULT_COUNT, DEFAULT_SEED, generated_cases


@pytest.fixture(scope="module")
def cases():
    return generated_cases(DEFAULT_SEED, DEFAULT_COUNT)


@pytest.mark.parametrize("index", range(DEFAULT_COUNT))
def test_random_loader_gives_the_keys_that_candle_reads(cases, index):
    case = cases[index]
    assert from_source(case) == [], f"see {case.crate}/src/{case.name}.rs"


def test_default_batch_uses_every_idiom():
    source = "".join(generate_loader(DEFAULT_SEED, index) for index in range(DEFAULT_COUNT))
    assert [name for name in IDIOMS if f"// {name}\n" not in source] == []


def test_seed_decides_the_loader():
    assert generate_loader(1, 0) == generate_loader(1, 0) != generate_loader(2, 0)
