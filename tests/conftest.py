import functools
import sys

import pytest

from crate_fixture import Crate

sys.setrecursionlimit(6000)  # the commands raise it too


@pytest.fixture
def crate(tmp_path, monkeypatch):
    monkeypatch.setenv("CANDLE_LS_DEBUG", "1")
    return functools.partial(Crate, tmp_path.resolve() / "demo")
