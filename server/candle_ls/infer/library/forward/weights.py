"""What is computed from weights alone is a weight too, as where a loader transposes or normalizes one."""

from attrs import evolve

from ...domain.module_paths import common_path
from ...domain.symbols import HAS_TENSOR
from ...domain.values import Tensor, Value, Values, map_children, walk


def with_module(result: Value, operands: Values) -> Value:
    modules = [one.module for one in walk(operands, HAS_TENSOR) if isinstance(one, Tensor)]
    known = [module for module in modules if module is not None]
    if not known:
        return result
    shared = common_path(known) if len(known) == len(modules) else None

    def marked(part: Value) -> Value:
        return evolve(part, module=shared) if isinstance(part, Tensor) else map_children(part, marked)

    return marked(result)
