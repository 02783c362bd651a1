"""Which functions are entries, and which entries reach a function.

A loader is a function that a builder may pass through. An entry is a loader that no caller knows more about: one that
makes its own root builder, or one that takes a builder and has no caller, or the constructor of a whole model.
Invariant: a search of the text only spares a body from being lowered, and the IR decides.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Set
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...infer import BUILDER, Evaluator, RootMade, catalog
from ...project.definitions import Code, Function
from ...project.files import words_of
from ...project.modules import Module
from ...project.workspace import Crate, Project
from ..recording.record import Record
from .callers import Callers

MAX_CLIMBED = 400  # callers, from one function
_MAX_CONFIRMED = 4  # entries that are run to see whether a method call is to this method
_MAX_CALLERS = 20  # of one function, that are climbed
_PUSHES = frozenset({"pp", "push_prefix"})
_LAYER_NAMES = frozenset(name for name in catalog.LAYERS if "::" not in name)
_ASKING_WORDS = frozenset(word.encode() for word in _PUSHES | _LAYER_NAMES)
_MAY_OPEN_WEIGHTS = re.compile(
    rb"::(?:from_\w*(?:tensors|gguf|pth|npz|varmap)|(?<=Content::)read|(?<=safetensors::)load)"
)
_RETURNS_BUILDER = re.compile(rb"->[^{;]{0,60}VarBuilder")
_SIGNATURE = re.compile(rb"fn (\w+)([^{;]*)")
_SAY_NOTHING = ("candle_core::Device", "candle_core::DType")  # about keys and shapes

Order = tuple[str, bool, int, str]


class Entries:
    def __init__(self, project: Project, evaluator: Evaluator, record_of: Callable[[Function], Record]) -> None:
        self._project = project
        self._evaluator = evaluator
        self._paths = evaluator.paths
        self._types = evaluator.types
        self._record_of = record_of
        self._deciding: set[Function] = set()
        self._decided: dict[Function, bool] = {}
        self._with_top: set[Function] = set()
        self._called: dict[Function, set[Code]] = {}
        self._takes_builder: dict[Function, bool] = {}
        self._uses_builder: dict[Function, bool] = {}
        self._openers: dict[Crate, dict[bytes, list[Function]]] = {}
        self.callers = Callers(project, evaluator.paths)

    def note_edit(self, functions: Iterable[Function]) -> None:
        """Their bodies have changed."""
        self._decided, self._with_top, self._called = {}, set(), {}
        for function in functions:
            self._uses_builder.pop(function, None)

    def takes_builder(self, function: Function) -> bool:
        if function not in self._takes_builder:
            declared = self._types.signature(function)[:-1] if function.name != "forward" else ()
            self._takes_builder[function] = any(self._types.holds(one) & BUILDER for one in declared)
        return self._takes_builder[function]

    def _returns_builder(self, function: Function) -> bool:
        return bool(self._types.holds(self._types.signature(function)[-1]) & BUILDER)

    def builder_parameters(self, function: Function) -> list[int]:
        return self._types.builders_among(self._types.signature(function)[:-1]) if self.takes_builder(function) else []

    def is_loader(self, function: Function) -> bool:
        """Whether a builder may pass through it."""
        if function.name == "forward":
            return False
        if self.takes_builder(function):
            return True
        if function not in self._uses_builder:
            words = words_of(function.item.body or b"")
            self._uses_builder[function] = (
                _asks_a_builder(function, words)
                or self._paths.makes_root(function)
                or self._is_handed_a_builder(function, words)
                or self._loads_through_a_dependency(function, words)
            )
        return self._uses_builder[function]

    def _is_handed_a_builder(self, function: Function, words: Set[bytes]) -> bool:
        """By a function that it calls. The text only spares most bodies from being lowered."""
        if self._builder_sources.isdisjoint(words):
            return False
        callees = self.callers.callees(function).functions
        return any(self._returns_builder(callee) and not self.takes_builder(callee) for callee in callees)

    def _loads_through_a_dependency(self, function: Function, words: Set[bytes]) -> bool:
        """Whether it calls a function of another crate that makes a root builder, for itself or to return it."""
        in_file = function.module.file.words
        for library in self._foreign_libraries:
            if library.target.name.encode() not in in_file:
                continue
            openers = self._openers_in(library)
            for opener in (opener for name in openers.keys() & words for opener in openers[name]):
                callees = self.callers.callees(function)
                if opener in callees.functions or (opener.signature.is_method and opener.name in callees.methods):
                    return True
        return False

    @cached_property
    def _foreign_libraries(self) -> list[Crate]:
        return [library for library in dict.fromkeys(self._dependencies()) if not self._project.owns(library.root)]

    def _openers_in(self, library: Crate) -> dict[bytes, list[Function]]:
        """Its functions that make a root builder, by name."""
        if library not in self._openers:
            found: dict[bytes, list[Function]] = {}
            files = (module for module in library.modules.values() if _MAY_OPEN_WEIGHTS.search(module.file.text))
            for function in (one for file in files for inner in file.with_inline_modules() for one in inner.functions):
                if not function.in_tests and self._paths.makes_root(function):
                    found.setdefault(function.name.encode(), []).append(function)
            self._openers[library] = found
        return self._openers[library]

    @cached_property
    def _builder_sources(self) -> set[bytes]:
        """The names of the workspace's functions that may make a builder out of something else."""
        found = set()
        for text in (module.file.text for crate in self._project.crates for module in crate.modules.values()):
            for arrow in _RETURNS_BUILDER.finditer(text):
                head = _SIGNATURE.match(text, max(text.rfind(b"fn ", 0, arrow.start()), 0), arrow.start())
                if head and b"Builder" not in head[2] and b"self" not in head[2]:
                    found.add(head[1])
        return found

    def loaders_in(self, module: Module) -> list[Function]:
        functions = (function for inner in module.with_inline_modules() for function in inner.functions)
        return list(self._loaders_among(functions))

    def _loaders_among(self, functions: Iterable[Function]) -> Iterator[Function]:
        """With those that are declared inside them."""
        for function in filter(self.is_loader, functions):
            yield function
            for number in range(len(function.body.scopes) if b"fn " in (function.item.body or b"") else 0):
                yield from self._loaders_among(function.scope(number).functions)

    def loader_at(self, module: Module, offset: int) -> Function | None:
        functions = (function for inner in module.with_inline_modules() for function in inner.functions)
        around = self._loaders_among(function for function in functions if offset in function.span)
        return next((function for function in reversed(list(around)) if offset in function.span), None)

    def is_entry(self, function: Function) -> bool:
        if function in self._deciding:
            return False
        if function not in self._decided:
            self._deciding.add(function)
            try:
                self._decided[function] = self._decide(function)
            finally:
                self._deciding.discard(function)
        return self._decided[function]

    def _decide(self, function: Function) -> bool:
        if not self.takes_builder(function):
            is_for_its_callers = (self._hands_on_a_builder, self._gets_literal_path, self._gets_its_model_type)
            return not any(test(function) for test in is_for_its_callers)
        if callers := self.callers.certain(function):
            return self._is_model(function, callers) or not self._has_top(function)
        if self._only_holds_a_builder(function):
            return True
        above = (entry for caller in self.callers.possible(function) for entry in islice(self.above(caller), 2))
        return not any(function in self._called_by(entry) for entry in islice(above, _MAX_CONFIRMED))

    def _only_holds_a_builder(self, function: Function) -> bool:
        """Such as a getter of a struct that has one. No record shows a call of it, so no caller needs to be run."""
        if self.callers.callees(function).handles_builder:
            return False
        return not self._evaluator.run(function).outcome.has_events

    def _called_by(self, entry: Function) -> set[Code]:
        """Each call is looked at once, where a record would hold it once for each way to it."""
        if entry not in self._called:
            queue = [self._evaluator.run(entry)]
            seen = set(queue)
            for invocation in queue:
                fresh = {callee for callee, outcome in invocation.calls if outcome.has_events} - seen
                seen |= fresh
                queue += fresh
            self._called[entry] = {invocation.code for invocation in queue}
        return self._called[entry]

    def _has_top(self, function: Function) -> bool:
        """Whether a caller above it has no caller. Functions that only call each other have none."""
        below: dict[Function, Function | None] = {function: None}
        stack = [function]
        while stack:
            one: Function | None = stack.pop()
            assert one
            callers = self.callers.certain(one) if self.takes_builder(one) else []
            if not callers or one in self._with_top:
                while one:
                    self._with_top.add(one)
                    one = below[one]
                return True
            stack += [caller for caller in reversed(callers) if caller not in below]
            below |= {caller: one for caller in callers if caller not in below}
        return False

    def _hands_on_a_builder(self, function: Function) -> bool:
        """It opens the file, and its callers read from it."""
        returned = self._types.signature(function)[-1]
        while returned and returned.head in ("Result", "Option"):
            returned = returned.arg(0)
        return bool(returned and returned.head in catalog.BUILDER_TYPES and self._callers_of(function))

    def _callers_of(self, function: Function) -> list[Function]:
        return self.callers.certain(function) or list(islice(self.callers.possible(function), 2 * _MAX_CONFIRMED))

    def _gets_its_model_type(self, function: Function) -> bool:
        """`train::<Mlp>()`: only its callers know which model it builds."""
        names = {generic.name for generic in function.signature.generics if generic.bounds}
        if not names or not self._paths.makes_root(function):
            return False
        uses_one = any(len(path.segments) > 1 and path.segments[0] in names for path in function.body.paths)
        return uses_one and bool(self.callers.certain(function))

    def _gets_literal_path(self, function: Function) -> bool:
        """Whether it opens a file that the code names, and has one caller that knows more than it does."""
        declared = [one for one in self._types.signature(function)[:-1] if not one or one.head not in _SAY_NOTHING]
        if not declared or not self._paths.makes_root(function):
            return False
        takes_path = any(one and one.head == "String" for one in declared)
        if not takes_path and not any(seen.event.root.files for seen in self._record_of(function).seen(RootMade)):
            return False
        if len(callers := self.callers.certain(function)) != 1:
            return False
        return any(
            seen.event.root.files and seen.code is function for seen in self._record_of(callers[0]).seen(RootMade)
        )

    def _is_model(self, function: Function, callers: list[Function]) -> bool:
        """A public loader of a whole model, which stays an entry when another model wraps it."""
        owner = function.owner
        if not function.item.public or owner is None or function.signature.is_method:
            return False
        if any(
            caller.owner and caller.owner.label == owner.label and caller.module is function.module
            for caller in callers
        ):
            return False
        is_wrapped_nearby = any(caller.module.file is function.module.file for caller in callers)
        is_named_so = "Model" in owner.label or owner.label.lower() == function.module.named.name.replace("_", "")
        if is_wrapped_nearby and not is_named_so:
            return False
        return any(request.loops for request in self._record_of(function).requests)

    def above(self, function: Function, besides: Container[Function] = ()) -> Iterator[Function]:
        """The entries that may reach a function: itself, then those of its own file, then the nearest."""
        seen, near, far = {function}, [function], list[Function]()
        while (near or far) and len(seen) < MAX_CLIMBED:
            one = near.pop(0) if near else far.pop()
            if one not in besides and self.is_entry(one):
                yield one
            if not self.takes_builder(one) and not self._returns_builder(one) and self.is_entry(one):
                continue
            fresh = [caller for caller in self._callers_of(one) if caller not in seen][:_MAX_CALLERS]
            seen.update(fresh)
            near += [caller for caller in fresh if caller.module.file is function.module.file]
            far += [caller for caller in reversed(fresh) if caller.module.file is not function.module.file]

    def callers_at_the_top(self, function: Function) -> Iterator[Function]:
        """The workspace's other entries that may reach a function, which may be a dependency's."""
        is_own = self._project.owns(function.module)
        starts = [function] if is_own else self.callers.in_the_workspace(function)
        return iter(dict.fromkeys(entry for start in starts for entry in self.above(start, [function])))

    def declared_in(self, modules: Iterable[Module], within: Path, with_tests: bool = False) -> list[Function]:
        """With those, anywhere within a path, that only hand a builder from another function on to these loaders."""
        loaders = [one for module in modules for one in self.loaders_in(module) if with_tests or not one.in_tests]
        callers: dict[Function, None] = {}
        for function in loaders:
            if self.takes_builder(function):
                callers |= dict.fromkeys(self.callers.certain(function))
            elif not self.is_entry(function):
                callers |= dict.fromkeys(self._callers_of(function))
        others = (one for one in callers if not self.is_loader(one) and one.module.file.path.is_relative_to(within))
        return sorted(filter(self.is_entry, [*loaders, *others]), key=order_of)

    def named(self, name: str, first: Iterable[Crate] = ()) -> list[Function]:
        """By a suffix of the path: in the given crates, then the user's, then their dependencies."""
        suffix = tuple(part.strip() for part in name.removeprefix("crate::").split("::"))
        for crates in (first, self._project.crates, self._dependencies()):
            found = [
                function
                for crate in crates
                for module in crate.modules.values()
                if all(part.encode() in module.file.words for part in suffix[-2:] if part not in module.path)
                for inner in module.with_inline_modules()
                for function in inner.functions
                if function.name == suffix[-1] and function.path[-len(suffix) :] == suffix
            ]
            if ranks := {function: self._rank(function, len(suffix)) for function in found}:
                best = min(ranks.values())
                return [function for function, rank in ranks.items() if rank == best]
        return []

    def _rank(self, function: Function, segments: int) -> tuple[bool, ...]:
        """Among the functions that a name of so many segments fits, the lowest is meant."""
        has_unnamed_owner = len(function.short_name.split("::")) > segments
        return function.in_tests, not self.is_loader(function), not function.enabled, has_unnamed_owner

    def _dependencies(self) -> Iterator[Crate]:
        for package in self._project.members.values():
            for wanted in package.dependencies.values():
                if (wanted.path or "candle" in wanted.package) and (library := package.followed(wanted)):
                    yield library


def _asks_a_builder(function: Function, words: Set[bytes]) -> bool:
    """Whether it calls `pp`, or a layer's constructor."""
    if _ASKING_WORDS.isdisjoint(words):
        return False
    body = function.body
    return not _PUSHES.isdisjoint(body.methods) or any(path.segments[-1] in _LAYER_NAMES for path in body.paths)


def order_of(entry: Function) -> Order:
    """By file, with its public loaders first."""
    return str(entry.module.file.path), not entry.item.public, entry.place(0, 0).start, entry.name
