"""Which way round a checkpoint stores its linear layers' weights, and the square ones that load the wrong way round.

candle and PyTorch's `Linear` store [outputs, inputs]. GPT-2's `Conv1D` stores [inputs, outputs]. A bias has one entry
for each output, so it tells the two apart wherever the weight is not square.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from ..analysis.ledger import Ledger
from ..analysis.recording.record import LIVE, Fate, Request
from ..syntax.tokens import without_comments

LINEARS = ("linear", "linear_no_bias", "linear_b")
_BLOCK = re.compile(r"(?:.*\.)?\d+\.")
_TAKES_WEIGHT = re.compile(rb"\.\s*weight\s*\(")


class Layout(Enum):
    OUTPUTS_FIRST = auto()
    INPUTS_FIRST = auto()
    UNKNOWN = auto()


def is_transposed_by_hand(request: Request) -> bool:
    """Whether its function may already turn the tensor round."""
    return not request.code.body.methods.isdisjoint(("t", "transpose", "permute"))


class Layouts:
    """A family's first member stands for it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._matrices: dict[Request, str] = {}
        for request in ledger.requests:
            key = next(iter(request.read.members or ()), "")
            stored = ledger.tensors.get(key)
            if stored and len(stored.shape) == 2 and request.fate in LIVE and request.read.via != "embedding":
                self._matrices[request] = key

    def of(self, request: Request) -> Layout:
        if request not in self._matrices:
            return Layout.UNKNOWN
        own = self._shown_by(request)
        return self._of_neighbours(self._matrices[request]) if own is Layout.UNKNOWN else own

    def example_beside(self, request: Request) -> str:
        """A weight that shows the layout of a square one."""
        return self._evidence[_scope(self._matrices[request])][Layout.INPUTS_FIRST]

    def misread_squares(self) -> Iterator[Request]:
        if not any(Layout.INPUTS_FIRST in shown for shown in self._evidence.values()):
            return
        # A `get` is known to expect [outputs, inputs] only where it fails on another layer for that reason.
        failing = {
            request.node
            for request in self._matrices
            if request.read.status == "mismatch" and self._shown_by(request) is Layout.INPUTS_FIRST
        }
        for request, key in self._matrices.items():
            rows, columns = self._ledger.tensors[key].shape
            is_read = request.fate is Fate.READ and request.read.status in ("found", "unsure")
            if rows != columns or not is_read or self.of(request) is not Layout.INPUTS_FIRST:
                continue
            if request.read.via in LINEARS:
                is_used_as_stored = not _may_take_the_weight_out(request)
            else:
                is_used_as_stored = request.node in failing and not is_transposed_by_hand(request)
            # Tensors that reach the builder through the program's own map may have been transposed on the way.
            if is_used_as_stored and request.root.backing != "custom":
                yield request

    def _shown_by(self, request: Request) -> Layout:
        key, tensors = self._matrices[request], self._ledger.tensors
        rows, columns = tensors[key].shape
        if rows == columns or key.rpartition(".")[2] != "weight":
            return Layout.UNKNOWN
        if bias := tensors.get(key.removesuffix("weight") + "bias"):
            by_length: dict[tuple[int, ...], Layout] = {(rows,): Layout.OUTPUTS_FIRST, (columns,): Layout.INPUTS_FIRST}
            return by_length.get(bias.shape, Layout.UNKNOWN)
        is_loaded_as_linear = request.read.via in LINEARS and request.read.status == "found"
        return Layout.OUTPUTS_FIRST if is_loaded_as_linear else Layout.UNKNOWN

    def _of_neighbours(self, key: str) -> Layout:
        shown = self._evidence.get(_scope(key), {})
        return next(iter(shown)) if len(shown) == 1 else Layout.UNKNOWN

    @cached_property
    def _evidence(self) -> dict[str, dict[Layout, str]]:
        """For each scope, the layouts that its weights show, each with an example."""
        found: dict[str, dict[Layout, str]] = {}
        for request, key in self._matrices.items():
            if (layout := self._shown_by(request)) is not Layout.UNKNOWN:
                found.setdefault(_scope(key), {}).setdefault(layout, key)
        return found


def _scope(key: str) -> str:
    """The layer's numbered block, or else its parent. A head on top of GPT-2 is an ordinary linear layer."""
    layer = key.rpartition(".")[0]
    block = _BLOCK.match(layer)
    return block[0] if block else layer.rpartition(".")[0]


def _may_take_the_weight_out(request: Request) -> bool:
    """Code that calls `Linear::weight` may transpose it, or multiply by it directly."""
    modules = (site.code.module for site in request.chain())
    files = {module.file for module in modules if not module.crate.is_candle_nn}
    return any(_TAKES_WEIGHT.search(without_comments(file.text)) for file in files)
