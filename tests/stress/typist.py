"""Types the lines of a file in, character by character, and reports the errors that appear elsewhere.

For real files: python tests/stress/typist.py FILE...
"""

import sys
from pathlib import Path

from candle_ls.analysis.deep_stack import start_with_deep_stack
from candle_ls.analysis.session import Session
from candle_ls.ide.diagnostics import overview
from candle_ls.ide.hints import HintSettings, hints_in


def errors_after(session, path, text):
    session.set_text(path, text)
    hints_in(*session.locate(path), range(len(text)), HintSettings())
    return [problem for problem in overview(session, [path]).problems if problem.severity == "error"]


def false_alarms_while_retyping(path):
    """Each line in turn, in a file that is otherwise whole. What the line's absence causes is no false alarm."""
    session, lines = Session(fetch=None), path.read_bytes().splitlines(keepends=True)
    for number, line in enumerate(lines):
        above, below = b"".join(lines[:number]), b"\n" + b"".join(lines[number + 1 :])
        anyway = {problem.message for problem in errors_after(session, path, above + below)}
        for end in range(len(line) - len(line.lstrip()) + 1, len(line.rstrip())):
            for problem in errors_after(session, path, above + line[:end] + below):
                if problem.message not in anyway and problem.place.line != number + 1:
                    yield line[:end], problem.message


def false_alarms_while_writing(path):
    """From an empty file to the whole."""
    session, text = Session(fetch=None), path.read_bytes().decode()
    for end in range(len(text) + 1):
        yield from ((text[:end][-60:], problem.message) for problem in errors_after(session, path, text[:end].encode()))


def main():
    for name in sys.argv[1:]:
        path = Path(name).resolve()
        print(name, path.stat().st_size, "characters:", list(false_alarms_while_writing(path))[:3], flush=True)


if __name__ == "__main__":
    start_with_deep_stack(main).join()
