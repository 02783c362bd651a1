"""`Var`, `VarMap` and the optimizers. What they do is noted here, and judged by the checks."""

from ... import catalog
from ...domain.structure import flat
from ...domain.values import OPAQUE, Builder, Sym, Tensor, Type, Value, ok
from ...interpreter.events import Training
from ...interpreter.registry import Use, function, method
from .roots import files_of
from .tensors import MAKERS, dimensions_of, made
from .training import note_escapes


def _new_variable(use: Use, shape: Value) -> Value:
    identity = use.frame.code, use.node.start
    use.frame.evaluator.has_variables = True
    use.frame.note(use.node, Training("var", identity, (shape,)))
    return ok(Tensor(shape, identity, True))


@function(*(f"{catalog.VAR}::{name}" for name in MAKERS))
def _make(use: Use, first: Value, *args: Value) -> Value:
    return _new_variable(use, made(use, (first, *args)).shape)


@function(f"{catalog.VAR}::from_tensor")
def _from_tensor(use: Use, tensor: Value) -> Value:
    """Of a variable it is that variable. Of any other tensor it is a copy."""
    if type(tensor) is not Tensor or tensor.variable is not None:
        return ok(Tensor(dimensions_of(tensor), tensor.variable if type(tensor) is Tensor else None, True))
    return _new_variable(use, tensor.shape)


@method("tensor", "as_tensor", "into_inner")
def _as_tensor(use: Use, variable: Value) -> Value:
    return Tensor(variable.shape, variable.variable) if type(variable) is Tensor else NotImplemented


@method("tensor", "as_detached_tensor", "detach")
def _detach(use: Use, variable: Value) -> Value:
    return Tensor(dimensions_of(variable))


@method("tensor", "set")
def _set(use: Use, variable: Value, tensor: Value) -> Value:
    identity = variable.variable if type(variable) is Tensor else None
    use.frame.note(use.node, Training("set", identity, (dimensions_of(variable), dimensions_of(tensor))))
    return ok(())


@method("varmap", "all_vars")
def _all_vars(use: Use, varmap: Builder) -> Value:
    use.frame.note(use.node, Training("all_vars", varmap.root))
    return Sym("name", ("all_vars()", varmap.root), Type("Vec"), OPAQUE)


@method("varmap", "load", "save")
def _file(use: Use, varmap: Builder, path: Value) -> Value:
    use.frame.note(use.node, Training(use.name, varmap.root, files_of(path)))
    return ok(())


@method("varmap", "set_one")
def _set_one(use: Use, varmap: Builder, name: Value, tensor: Value) -> Value:
    use.frame.note(use.node, Training("set_one", varmap.root, (flat(name), dimensions_of(tensor))))
    return ok(())


@method("varmap", "data", "set")
def _touch(use: Use, varmap: Builder, *args: Value) -> Value:
    use.frame.note(use.node, Training("touch" if use.name == "data" else "set_many", varmap.root))
    return use.unknown()


@function("candle_nn::AdamW::new", "candle_nn::AdamW::new_lr", "candle_nn::SGD::new", "candle_nn::Optimizer::new")
def _optimizer(use: Use, variables: Value, settings: Value) -> Value:
    note_escapes(use.frame, (variables,))
    use.frame.note(use.node, Training("optimizer", None))
    return ok(use.unknown())
