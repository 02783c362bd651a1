"""The functions that make a root builder."""

from ... import catalog
from ...domain.values import Builder, Choice, Maybe, Root, SourceFile, Table, Value, ok
from ...interpreter.calls import lose
from ...interpreter.events import RootMade, Saved
from ...interpreter.registry import Use, function, method
from ...interpreter.symbols import items_of
from ...resolve.types import type_of


def files_of(source: Value) -> tuple[SourceFile, ...]:
    """Empty unless every one is a literal."""
    listed = items_of(source) or (source,)
    if not all(type(one) is str or (type(one) is SourceFile and one.path) for one in listed):
        return ()
    return tuple(SourceFile(one) if type(one) is str else one for one in listed)


def _is_backend(source: Value) -> bool:
    """Whether it is known to be something other than a map of tensors."""
    declared = type_of(source)
    return type(source) is Builder or (declared is not None and declared.head != "HashMap")


@function(*catalog.ROOTS)
def _make(use: Use, source: Value, *args: Value) -> Value:
    maker = catalog.ROOTS[use.name]
    if maker.backing != "file" and type(source) is Builder and source.api in ("varmap", "map"):
        return Builder(maker.api, source.root)
    if maker.backing == "custom" and type(source) is Choice:
        return use.frame.each_choice(source, lambda one: _make(use, one, *args))
    state = (source, *args)[maker.state] if maker.state and maker.state <= len(args) else None
    if type(state) is Maybe and type(state.present) is bool:
        state = state.value if state.present else None
    backing = maker.backing if state is None or type(state) is str else "custom"
    if maker.backing == "custom" and (use.name.endswith("::from_tensors") or not _is_backend(source)):
        backing = "edited"  # no checkpoint may stand for a map that is not known to be a file's
    files = files_of(source) if backing == "file" else ()
    root = Root(backing, use.name, (use.frame.code, use.node.start), files, state if type(state) is str else None)
    lose(use.frame, use.node, (source,), f"`{use.name.rpartition('::')[2]}`")
    use.frame.note(use.node, RootMade(root, source))
    builder = Builder(maker.api, root)
    return ok(builder) if maker.fallible else builder


@function("candle_nn::VarMap::new", "candle_nn::VarMap::default")
def _new_varmap(use: Use) -> Value:
    root = Root("varmap", "candle_nn::VarMap::new", (use.frame.code, use.node.start))
    use.frame.note(use.node, RootMade(root))
    return Builder("varmap", root)


@function("candle_core::save")
def _save(use: Use, tensors: Value, path: Value) -> Value:
    use.frame.note(use.node, Saved(files_of(path), tensors))
    return ok(())


@method("tensor", "save_safetensors")
def _save_one(use: Use, tensor: Value, name: Value, path: Value) -> Value:
    return _save(use, Table(((name, tensor),)), path)
