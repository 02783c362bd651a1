"""Prints how much of what candle really reads candle-ls gets right, as a Markdown table. Faults go to stderr."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable

from analyser_runs import NoAnswer
from comparisons import MADE_UP, Fault, from_source, with_checkpoint, with_config
from forward_cases import GROUPS as FORWARD_GROUPS
from forward_trials import GRADES, PARTIAL, RIGHT, WAYS, WRONG, Verdict
from honesty import Grade
from proof_cases import DEFAULT_COUNT, DEFAULT_SEED, EXAMPLE_CASES, Case, catalog_cases, generated_cases, model_cases
from trials import GENERATORS, Outcome, run_trials

Comparison = Callable[[Case], list[Fault]]

GROUPS: dict[str, tuple[Callable[[argparse.Namespace], list[Case]], Comparison]] = {
    "catalog": (lambda _: catalog_cases(), from_source),
    "examples": (lambda _: EXAMPLE_CASES, with_checkpoint),
    "models-with-config": (lambda _: model_cases(), with_config),
    "models-with-checkpoint": (lambda _: model_cases(), with_checkpoint),
    "generated": (lambda options: generated_cases(options.seed, options.count), from_source),
}


def report(group: str, cases: list[Case], compare: Comparison) -> bool:
    """Prints the group's row, and says whether every case was right."""
    cases_right = tensors_right = made_up = 0
    for case in cases:
        try:
            faults = compare(case)
        except NoAnswer as error:
            faults = [Fault(None, str(error)), *(Fault(key, "is not listed") for key in case.real)]
        faulty_keys = {fault.key for fault in faults}
        cases_right += not faults
        tensors_right += len(case.real.keys() - faulty_keys)
        made_up += len({fault.key for fault in faults if fault.problem == MADE_UP})
        if faults:
            print(f"{group} {case.name}: {faults[0]} (faults: {len(faults)})", file=sys.stderr)
    tensors = sum(len(case.real) for case in cases)
    print(f"| {group} | {cases_right:,} of {len(cases):,} | {tensors_right:,} of {tensors:,} | {made_up:,} |")
    return cases_right == len(cases)


def report_trials(group: str, outcomes: list[Outcome], lists_honest: bool) -> bool:
    """Prints the group's row, and says whether every program compiled and no answer was wrong."""
    least_listed = Grade.HONEST if lists_honest else Grade.WRONG
    for outcome in outcomes:
        if outcome.judgement.grade >= least_listed:
            print(outcome, file=sys.stderr)
    counts = Counter(outcome.judgement.grade for outcome in outcomes)
    cells = [len(outcomes), *(counts[grade] for grade in Grade), sum(outcome.run_fails for outcome in outcomes)]
    print(f"| {group} | {' | '.join(f'{cell:,}' for cell in cells)} |")
    return not counts[Grade.WRONG] and not counts[Grade.INVALID]


def report_forward(group: str, verdicts: list[Verdict], lists_unknown: bool) -> bool:
    """Prints a row for each way of comparing, and says whether no answer was wrong."""
    for verdict in verdicts:
        if verdict.grade in (PARTIAL, WRONG) or (lists_unknown and verdict.grade != RIGHT):
            print(*verdict, file=sys.stderr)
    for way, label in WAYS.items():
        if counts := Counter(verdict.grade for verdict in verdicts if verdict.way == way):
            cells = [counts.total(), *(counts[grade] for grade in GRADES)]
            print(f"| {group} | {label} | {' | '.join(f'{cell:,}' for cell in cells)} |")
    return all(verdict.grade != WRONG for verdict in verdicts)


def main() -> int:
    groups = [*GROUPS, *GENERATORS, *FORWARD_GROUPS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", action="append", choices=groups, help="repeatable (default: all)")
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, help="of the random groups (%(default)s)")
    parser.add_argument("--count", type=int, default=DEFAULT_COUNT, help="of each random group (%(default)s)")
    parser.add_argument("--inexact", action="store_true", help="list the answers that are only honest, too")
    options = parser.parse_args()
    chosen = options.group or groups

    results = []
    if compared := [group for group in chosen if group in GROUPS]:
        print("| Group | Cases right | Tensors right | Keys made up |\n|---|--:|--:|--:|")
        for group in compared:
            cases, compare = GROUPS[group]
            results.append(report(group, cases(options), compare))
        print()
    if graded := [group for group in chosen if group in GENERATORS]:
        print("| Group | Cases | Exact | Honest | Wrong | Not compiled | Real runs that fail |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for group in graded:
            results.append(report_trials(group, run_trials(group, options.seed, options.count), options.inexact))
        print()
    if followed := [group for group in chosen if group in FORWARD_GROUPS]:
        print("| Group | Compared | Cases | Right | Unknown | Partial | Wrong |\n|---|---|--:|--:|--:|--:|--:|")
        for group in followed:
            results.append(report_forward(group, FORWARD_GROUPS[group](options.seed, options.count), options.inexact))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
