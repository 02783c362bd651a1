import pytest
from comparisons import from_source
from proof_cases import catalog_cases


@pytest.mark.parametrize("case", catalog_cases(), ids=lambda case: case.name)
def test_constructor_gives_the_keys_that_candle_reads(case):
    assert from_source(case) == []
