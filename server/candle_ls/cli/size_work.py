"""The words and the JSON for what `candle-ls size` says of a call of the model."""

from collections.abc import Iterator

from ..analysis.forward.cache_growth import Growth
from ..analysis.forward.counts import Count, Gap, total_of
from ..analysis.forward.model_summary import ModuleWork, ShownShape, Work
from ..analysis.forward.shapes import shape_text
from ..analysis.views.size import ASSUMED_DTYPE, bytes_of, figure_json, formula
from ..checkpoints.dtypes import DTYPES
from .selection import Selection

_MAX_GAPS = 3  # that the text lists
_MAX_SHAPES = 2


class WorkReport:
    """`dtype` is that of `--dtype`. A cache has it too, unless the code gives it another or it is a block type."""

    def __init__(self, selection: Selection, dtype: str | None) -> None:
        self._selection = selection
        self._dtype = dtype if dtype and DTYPES[dtype].elements == 1 else ASSUMED_DTYPE

    def as_json(self, work: Work) -> dict[str, object]:
        cache = {
            "values_per_token": self._count_json(total_of(work.cache.values())),
            "bytes_per_token": self._count_json(self._cache_bytes(work.cache)),
            "dtypes": self._cache_dtypes(work.cache),
        }
        return {
            "function": work.code.short_name,
            "inputs": work.inputs,
            "outputs": work.outputs,
            "multiply_adds": self._count_json(work.multiply_adds),
            "kv_cache": cache if work.cache else None,
        }

    def module_json(self, work: ModuleWork | None) -> dict[str, object]:
        if work is None:
            return {"outputs": [], "multiply_adds": None}
        return {"outputs": work.outputs, "multiply_adds": self._count_json(work.multiply_adds)}

    def _count_json(self, count: Count) -> dict[str, object]:
        return {
            "value": None if count.gaps and count.value == 0 else figure_json(count.value),
            "is_bound": count.is_bound,
            "left_out": [self._gap_text(gap) for gap in count.gaps],
        }

    def _cache_bytes(self, cache: Growth) -> Count:
        return total_of(one._replace(value=bytes_of(dtype or self._dtype, one.value)) for dtype, one in cache.items())

    def _cache_dtypes(self, cache: Growth) -> list[str]:
        return list(dict.fromkeys(dtype or self._dtype for dtype in cache))

    def _gap_text(self, gap: Gap) -> str:
        if gap.spot is None:
            return gap.reason
        place = gap.spot.place
        return f"{gap.reason} ({self._selection.shown(place.file.path)}:{place.line})"

    def facts(self, work: Work) -> Iterator[tuple[str, str]]:
        """Each with its label."""
        if work.inputs:
            yield "input", ", ".join(map(_shape_text, work.inputs))
        if work.outputs:
            yield "output", shapes_text(work.outputs)
        count = work.multiply_adds
        yield "multiply-adds", count_text(count, formula(count.value) + _rounded(count))
        if work.cache:
            size = self._cache_bytes(work.cache)
            amount = _binary_bytes(size.value) if isinstance(size.value, int) else f"{formula(size.value)} bytes"
            dtypes = " and ".join(self._cache_dtypes(work.cache))
            yield "KV cache", count_text(size, f"{amount} for each token, in {dtypes}")

    def caveats(self, work: Work) -> Iterator[str]:
        name = work.code.short_name
        for what, count in (("multiply-adds", work.multiply_adds), ("KV cache", total_of(work.cache.values()))):
            for gap in count.gaps[:_MAX_GAPS]:
                yield f"left out of the {what} of `{name}`: {self._gap_text(gap)}"
            if len(count.gaps) > _MAX_GAPS:
                yield f"{len(count.gaps) - _MAX_GAPS} more are left out, which --format json lists"
        for parameter in work.open_ranks[:1] if work.multiply_adds.gaps else ():
            advice = f"state it as in --input '{parameter}=f32[batch, width]'"
            yield f"the code of `{name}` does not decide the rank of `{parameter}`; {advice}"


def count_text(count: Count, amount: str | None = None) -> str:
    if count.gaps and count.value == 0:
        return "unknown"
    return f"{'at most ' if count.is_bound else ''}{amount or formula(count.value)}{' + unknown' if count.gaps else ''}"


def shapes_text(shapes: list[ShownShape]) -> str:
    """Of many, the first and the last."""
    if len(shapes) > _MAX_SHAPES:
        return f"{_shape_text(shapes[0])} … {_shape_text(shapes[-1])}"
    return " or ".join(map(_shape_text, shapes))


def _shape_text(shape: ShownShape) -> str:
    return "unknown" if shape is None else shape_text(shape)


def _rounded(count: Count) -> str:
    for unit, size in (("T", 10**12), ("G", 10**9), ("M", 10**6)):
        if isinstance(count.value, int) and count.value >= size:
            return f" ({count.value / size:,.2f} {unit})"
    return ""


def _binary_bytes(size: int) -> str:
    """The sizes of a cache are mostly powers of two."""
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{round(size / scale, 1):g} {unit}"
    return f"{size} B"
