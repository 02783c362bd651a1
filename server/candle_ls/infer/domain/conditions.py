"""Conditions, as reduced and ordered decision diagrams.

A `Decision` reads "if `atom` then `high` else `low`". Invariants kept here:

- Atoms ascend on every path. The atoms that compare one symbol with constants form a group and exclude each other, so
  a `high` branch never tests its node's group again.
- No node is needless: its `high` differs from what its `low` gives where its atom holds.
- Nodes are interned. So two conditions mean the same just if they are one object, and one that cannot hold is `False`.

An operation that would pass the limits gives a `Capped` atom instead. That keeps the meaning, and gives up only the
last invariant.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import TypeAlias
from weakref import ref

from ..limits import MAX_DECISION_BRANCHING, MAX_DECISION_DEPTH, MAX_DECISION_WORK
from .atoms import Atom, Group, Is, IsTrue, Loads, Order, Variant
from .immutable import immutable
from .rust_types import BOOL, Type
from .symbols import (
    AND,
    ANSWERED,
    COMPARISON,
    COUNTER,
    INDEX,
    OPAQUE,
    OR,
    UNARY,
    VOLATILE,
    Scalar,
    Symbol,
    Unknown,
    operand,
    refuse_speculation,
)

_MAX_SPLIT_DEPTH = 24  # of a diagram whose conjuncts are sought beyond its first atoms
_MAX_SHOWN_PARTS = 20
# Larger parts of a guard, and more of them, seldom decide a test and are slow to combine.
_MAX_FACT_DEPTH, _MAX_FACTS = 8, 4
_MIN_SWEPT = 2_000  # entries in the table of nodes
_MAX_REMEMBERED = 20_000  # results of `&&` and `||`
_ORDER = attrgetter("order")


class Decision(Symbol):
    __slots__ = (
        "__weakref__",
        "_conjuncts",
        "_negation",
        "_settled",
        "_support",
        "atom",
        "depth",
        "high",
        "low",
        "order",
        "weight",
    )

    def __init__(self, atom: Atom, order: Order, high: "Condition", low: "Condition") -> None:
        self.atom, self.high, self.low, self.order = atom, high, low, order
        flags, depth, weight = atom.flags, 0, 1
        for branch in (high, low):
            if type(branch) is Decision:
                flags |= branch.flags
                weight += branch.weight
                if branch.depth > depth:
                    depth = branch.depth
        self.depth: int = depth + 1
        self.weight: int = weight  # its nodes, with a shared one counted for each way to it
        self._prepare(flags, atom.size + depth)
        self._negation: Decision | None = None
        self._conjuncts: Guard | None = None
        self._settled: Condition | None = None
        self._support: frozenset[Group] | None = None

    @property
    def type(self) -> Type | None:
        return BOOL

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return tuple(atoms(self))

    @property
    def support(self) -> frozenset[Group]:
        """The groups of its atoms."""
        if self._support is None:
            below = (branch.support for branch in (self.high, self.low) if isinstance(branch, Decision))
            self._support = frozenset((self.order[0],)).union(*below)
        return self._support

    @property
    def sole_atom(self) -> Atom | None:
        """If it says no more than that one atom holds."""
        return self.atom if self.high is True and self.low is False else None

    @property
    def precedence(self) -> int:
        if self.depth == 1:
            return self.atom.precedence if self.high else min(self.atom.precedence, UNARY)
        return AND if len(conjuncts(self)) > 1 else OR

    def render(self) -> str:
        if self.depth == 1 or len(conjuncts(self)) > 1:
            return " && ".join(_conjunct_texts(conjuncts(self)[:_MAX_SHOWN_PARTS]))
        options = [_negated(part) for part in conjuncts(_negated(self))]
        if len(options) == 1:
            test = _test_of(self)
            cases = conj([test, self.high]), conj([_negated(test), self.low])
            if implies(self.low, self.high):
                cases = conj([test, given(self.high, [negate(self.low)])]), self.low
            options = [case for case in cases if isinstance(case, Decision)]
        if all(option.depth == 1 and option.low and isinstance(option.atom, Loads) for option in options):
            return " or ".join(option.atom.text.removesuffix(" loads") for option in options) + " fails to load"
        return " || ".join(operand(option, OR) for option in options[:_MAX_SHOWN_PARTS])


Condition: TypeAlias = bool | Decision
Guard: TypeAlias = tuple[Decision, ...]  # all of them hold
_Done: TypeAlias = dict[tuple[Decision, Decision], Condition]


class _Nodes:
    """Every live node, held weakly. Sweeping out the dead now and then costs far less than a callback for each.

    A node keeps its branches alive, so their ids are not used again while it can be found under them.
    """

    def __init__(self) -> None:
        self._table: dict[Order | tuple[Order, int, int], ref[Decision]] = {}
        self._next_sweep = _MIN_SWEPT

    def interned(self, atom: Atom, order: Order, high: Condition, low: Condition) -> Decision:
        is_atom = high is True and low is False  # as half of all nodes are, which so need no key of their own
        key = order if is_atom else (order, id(high), id(low))
        known = self._table.get(key)
        node = None if known is None else known()
        if node is None:
            node = Decision(atom, order, high, low)
            self._table[key] = ref(node)
            if len(self._table) > self._next_sweep:
                self._sweep()
        return node

    def _sweep(self) -> None:
        self._table = {key: known for key, known in self._table.items() if known() is not None}
        self._next_sweep = max(2 * len(self._table), _MIN_SWEPT)


_interned = _Nodes().interned


@immutable
class Capped(Atom):
    """A conjunction or a disjunction that is too large for a diagram."""

    is_conjunction: bool
    operands: Guard

    def __attrs_post_init__(self) -> None:
        flags = 0
        for part in self.operands:
            flags |= part.flags
        self._prepare(flags)

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.operands

    def render(self) -> str:
        return "a condition that is too long to show"


class _TooLarge(Exception):
    pass


def holds(atom: Atom) -> Decision:
    return _interned(atom, atom.find_order(), True, False)


def _test_of(node: Decision) -> Decision:
    """That its first atom holds."""
    return _interned(node.atom, node.order, True, False)


def _node(top: Decision, high: Condition, low: Condition) -> Condition:
    """With the first atom of `top`."""
    return low if high is _if_true(low, top.order) else _interned(top.atom, top.order, high, low)


def _if_true(condition: Condition, order: Order) -> Condition:
    """Where an atom holds that no atom of the condition precedes."""
    while isinstance(condition, Decision) and condition.order[0] == order[0]:
        if condition.order == order:
            return condition.high
        condition = condition.low
    return condition


def _if_false(condition: Decision, order: Order) -> Condition:
    return condition.low if condition.order == order else condition


def negate(condition: Condition) -> Condition:
    return _negated(condition) if isinstance(condition, Decision) else not condition


def _negated(node: Decision) -> Decision:
    if node._negation is None:
        node._negation = _interned(node.atom, node.order, negate(node.high), negate(node.low))
        node._negation._negation = node
    return node._negation


def conj(conditions: Iterable[Condition]) -> Condition:
    return _fold(conditions, False)


def disj(conditions: Iterable[Condition]) -> Condition:
    return _fold(conditions, True)


def _fold(conditions: Iterable[Condition], deciding: bool) -> Condition:
    """`deciding` is the value that decides the result alone: False for `&&`, and True for `||`."""
    nodes: list[Decision] = []
    for condition in conditions:
        if isinstance(condition, Decision):
            nodes.append(condition)
        elif condition is deciding:
            return deciding
    if len(nodes) < 2:
        return nodes[0] if nodes else not deciding
    nodes.sort(key=_ORDER, reverse=True)  # then each step only adds to the top
    return _combined(deciding, *nodes)


def forget_combinations() -> None:
    """Their atoms would keep an old workspace alive."""
    _combined.cache_clear()


@lru_cache(maxsize=_MAX_REMEMBERED)  # each layer tests the same settings again
def _combined(deciding: bool, *nodes: Decision) -> Condition:
    result: Condition = nodes[0]
    done: _Done = {}
    try:
        for node in nodes[1:]:
            if isinstance(result, Decision) and (_is_wide(node) or _is_wide(result)):
                raise _TooLarge
            result = _apply(node, result, deciding, done)
            if isinstance(result, Decision) and result.depth > MAX_DECISION_DEPTH:
                raise _TooLarge
    except _TooLarge:
        return holds(_too_large(Capped(not deciding, tuple(dict.fromkeys(reversed(nodes))))))
    return result


def _too_large(capped: Capped) -> Atom:
    """One on run-time data is rebuilt for each call and pass, so it must not nest without end. Blame needs answers."""
    is_rebuilt = capped.flags & VOLATILE or (capped.flags & OPAQUE and capped.flags & (INDEX | COUNTER))
    if not is_rebuilt or capped.flags & ANSWERED:
        return capped
    refuse_speculation(capped)
    return IsTrue(Unknown("a condition that is too complex", hash(capped), None, False, VOLATILE, declared=BOOL))


def _is_wide(node: Decision) -> bool:
    """A long chain of tests is cheap to combine. What branches much is not."""
    return node.weight - node.depth > MAX_DECISION_BRANCHING


def _apply(a: Condition, b: Condition, deciding: bool, done: _Done) -> Condition:
    if not isinstance(a, Decision):
        return deciding if a is deciding else b
    if not isinstance(b, Decision):
        return deciding if b is deciding else a
    if a is b:
        return a
    if a._negation is b:
        return deciding
    if a.depth == 1 and a.order[0] < b.order[0]:  # the usual case: one more test on top
        if a.high is deciding:
            return _interned(a.atom, a.order, deciding, b)
        return _interned(a.atom, a.order, b, deciding)
    result = done.get((a, b))
    if result is None:
        if len(done) > MAX_DECISION_WORK:
            raise _TooLarge
        if a.order <= b.order:
            top = a
            high = _apply(a.high, _if_true(b, a.order), deciding, done)
            low = _apply(a.low, _if_false(b, a.order), deciding, done)
        else:
            top = b
            high = _apply(_if_true(a, b.order), b.high, deciding, done)
            low = _apply(a, b.low, deciding, done)
        result = done[a, b] = _node(top, high, low)
    return result


def either(condition: Condition, then: Condition, otherwise: Condition) -> Condition:
    if then is otherwise:
        return then
    if not isinstance(then, Decision) and not isinstance(otherwise, Decision):
        return condition if then else negate(condition)
    if then is True:
        return disj([condition, otherwise])
    if otherwise is True:
        return disj([negate(condition), then])
    return disj([conj([condition, then]), conj([negate(condition), otherwise])])


def implies(premise: Condition, conclusion: Condition) -> bool:
    return conj([premise, negate(conclusion)]) is False


def given(condition: Condition, facts: Iterable[Condition]) -> Condition:
    """What is left of a condition where the facts hold. It is a constant just if they decide it."""
    return restricted(condition, conj(facts)) if isinstance(condition, Decision) else condition


def under(condition: Decision, guard: Guard) -> Condition:
    """Quicker than `given` for a long guard, since it looks only at the parts that share an atom with the condition."""
    groups = condition.support if condition.depth > 1 else condition.order[:1]  # a set for each read would add up
    related = [part for part in guard if not part.support.isdisjoint(groups)]
    if not related:
        return condition
    if condition in related or condition._negation in related:
        return condition in related
    small = [part for part in related if part.depth <= _MAX_FACT_DEPTH]
    literals = [part for part in small if part.depth == 1]
    return restricted(condition, conj(small if len(small) - len(literals) <= _MAX_FACTS else literals))


def restricted(condition: Condition, known: Condition) -> Condition:
    if not isinstance(condition, Decision) or not isinstance(known, Decision):
        return condition
    if condition.support.isdisjoint(known.support):
        return condition
    try:
        return _restrict(condition, known, {}, {})
    except _TooLarge:
        return condition


def _restrict(node: Condition, care: Condition, done: _Done, unions: _Done) -> Condition:
    """Coudert and Madre's operator: the result agrees with the node wherever `care` holds."""
    if not isinstance(node, Decision) or not isinstance(care, Decision):
        return node
    if node is care:
        return True
    result = done.get((node, care))
    if result is None:
        if len(done) > MAX_DECISION_WORK:
            raise _TooLarge
        top = node if node.order <= care.order else care
        order = top.order
        high_care, low_care = _if_true(care, order), _if_false(care, order)
        if high_care is False:
            result = _restrict(_if_false(node, order), low_care, done, unions)
        elif low_care is False:
            result = _restrict(_if_true(node, order), high_care, done, unions)
        elif node.order[0] != order[0]:
            result = _restrict(node, _apply(high_care, low_care, True, unions), done, unions)
        else:
            high = _restrict(_if_true(node, order), high_care, done, unions)
            result = _node(top, high, _restrict(_if_false(node, order), low_care, done, unions))
        done[node, care] = result
    return result


def map_atoms(condition: Condition, replace: Callable[[Atom], Condition], flags: int) -> Condition:
    """With a condition in place of each atom that has one of these flags."""
    done: dict[Decision, Condition] = {}

    def replaced(atom: Atom) -> Condition:
        if not atom.flags & flags:
            return holds(atom)
        if isinstance(atom, Capped):
            return _fold(map(walk, atom.operands), not atom.is_conjunction)
        return replace(atom)

    def walk(node: Condition) -> Condition:
        if not isinstance(node, Decision) or not node.flags & flags:
            return node
        if node not in done:
            test = replaced(node.atom)
            if isinstance(test, Decision):
                done[node] = either(test, walk(node.high), walk(node.low))
            else:
                done[node] = walk(node.high if test else node.low)
        return done[node]

    return walk(condition)


def settled(condition: Condition) -> Condition:
    """With the answers of the reads and probes that have one."""
    if not isinstance(condition, Decision) or not condition.flags & ANSWERED:
        return condition
    if condition._settled is None:
        condition._settled = map_atoms(condition, lambda atom: holds(atom) if atom.answer is None else False, ANSWERED)
    return condition._settled


def truth(condition: Condition) -> bool | None:
    answer = settled(condition)
    return None if isinstance(answer, Decision) else answer


def atoms(condition: Condition) -> Iterator[Atom]:
    """Each of them once."""
    if not isinstance(condition, Decision):
        return
    if condition.depth == 1 and not isinstance(condition.atom, Capped):
        yield condition.atom
        return
    pending, seen, orders = [condition], {condition}, set[Order]()
    while pending:
        node = pending.pop()
        below: tuple[Condition, ...] = (node.low, node.high)
        if isinstance(node.atom, Capped):
            below += node.atom.operands
        elif node.order not in orders:
            orders.add(node.order)
            yield node.atom
        for branch in below:
            if isinstance(branch, Decision) and branch not in seen:
                seen.add(branch)
                pending.append(branch)


def conjuncts(condition: Condition) -> Guard:
    """Parts whose conjunction it is, as small as can be found. False has no such form."""
    if not isinstance(condition, Decision):
        return ()
    if condition.depth == 1 and not isinstance(condition.atom, Capped):
        return (condition,)
    if condition._conjuncts is None:
        condition._conjuncts = tuple(_split(condition))
    return condition._conjuncts


def _split(rest: Condition) -> Iterator[Decision]:
    while isinstance(rest, Decision):
        test = _test_of(rest)
        if rest.low is False and isinstance(rest.atom, Capped) and rest.atom.is_conjunction:
            yield from (part for operand in rest.atom.operands for part in conjuncts(operand))
            rest = rest.high
        elif rest.low is False:
            yield test
            rest = rest.high
        elif rest.high is False:
            yield _negated(test)
            rest = rest.low
        else:
            part, rest = _first_factor(rest)
            yield part


def _first_factor(node: Decision) -> tuple[Decision, Condition]:
    """An atom that it forces, or else what stands above a node through which every way to True leads."""
    if node.depth > _MAX_SPLIT_DEPTH:
        return node, True
    forced = min(_forced(node, {}), key=lambda literal: literal.order, default=None)
    if forced and (rest := restricted(node, forced)) not in (node, forced, True):
        return forced, rest
    dominators = _dominators(node, {}) - {node}
    if dominators:
        cut = min(dominators, key=lambda one: one.order)
        above = restricted(node, cut)
        if isinstance(above, Decision) and above is not node and conj([above, cut]) is node:
            return above, cut
    return node, True


def _forced(node: Condition, done: dict[Decision, frozenset[Decision]]) -> frozenset[Decision]:
    """The atoms, and the negations of atoms, that hold on every way to True."""
    if not isinstance(node, Decision):
        return frozenset()
    if node not in done:
        if node.low is False:
            done[node] = _forced(node.high, done) | {_test_of(node)}
        elif node.high is False:
            done[node] = _forced(node.low, done) | {_negated(_test_of(node))}
        else:
            done[node] = _forced(node.high, done) & _forced(node.low, done)
    return done[node]


def _dominators(node: Condition, done: dict[Decision, frozenset[Decision]]) -> frozenset[Decision]:
    if not isinstance(node, Decision):
        return frozenset()
    if node not in done:
        ways = [_dominators(branch, done) for branch in (node.high, node.low) if branch is not False]
        done[node] = frozenset.intersection(*ways) | {node}
    return done[node]


def _conjunct_texts(parts: Guard) -> Iterator[str]:
    """An enum's last variant has no atom: it is what is left when the others are excluded."""
    excluded: dict[Symbol, set[str]] = {}
    for part in parts:
        if part.depth == 1 and part.low and isinstance(part.atom, Is) and isinstance(part.atom.constant, Variant):
            excluded.setdefault(part.atom.subject, set()).add(part.atom.constant.name)
    said: set[Symbol] = set()
    for part in parts:
        atom = part.atom
        if part.depth > 1:
            yield operand(part, AND)
        elif part.high:
            yield operand(atom, AND)
        elif isinstance(atom, Is) and len(left := set(atom.variants) - excluded.get(atom.subject, set())) == 1:
            if atom.subject not in said:
                said.add(atom.subject)
                yield f"{operand(atom.subject, COMPARISON + 1)} == {left.pop()}"
        else:
            yield atom.render_negated()
