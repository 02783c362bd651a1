"""A crate made from a piece of Rust, and the product's answers about it.

`//- path` starts another file. `$0` is the cursor. A line `//^^^ text` says what the code above the marks gets.
"""

import contextlib
import io
import json
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from candle_ls.analysis.session import Session
from candle_ls.cli.arguments import parse_arguments
from candle_ls.cli.main import run
from candle_ls.ide.completion import completions_at
from candle_ls.ide.diagnostics import findings_in
from candle_ls.ide.fixes import fixes_for
from candle_ls.ide.hints import HintSettings, hints_in
from candle_ls.ide.hover import hover_at
from proof.hollow_checkpoint import write_hollow_checkpoint

MANIFEST = """\
[package]
name = "demo"
version = "0.1.0"
edition = "2021"

[dependencies]
candle-core = "0.11"
candle-nn = "0.11"
serde = "1"
"""
PRELUDE = "use candle_core::{DType, Device, Result, Tensor, Var};\nuse candle_nn::*;\n"
BINDING = '\n[[package.metadata.candle-ls.models]]\nentry = "{entry}"\n'
_MARKS = re.compile(r"\s*//(\^+) (.*)")


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def command(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run(parse_arguments(list(map(str, words))))
    return Ran(status, out.getvalue(), err.getvalue())


class Crate:
    def __init__(self, folder, source, *, checkpoint=None, config=None, entry="load", settings="", prelude=PRELUDE):
        self.folder, self.main, self.cursor = Path(folder), Path(folder, "src/lib.rs"), None
        manifest = MANIFEST + BINDING.format(entry=entry) * (checkpoint is not None or config is not None)
        manifest += 'checkpoint = "model.safetensors"\n' * (checkpoint is not None)
        manifest += 'config = "config.json"\n' * (config is not None)
        first, *others = re.split(r"(?m)^//- (.*)\n", textwrap.dedent(source).lstrip("\n"))
        files = {"Cargo.toml": manifest + settings, "src/lib.rs": prelude + first}
        files |= dict(zip(others[::2], others[1::2], strict=True))
        files |= {} if config is None else {"config.json": json.dumps(config)}
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.replace("$0", "").encode())
            if "$0" in text:
                self.main, self.cursor = path, text.encode().index(b"$0")
        if checkpoint is not None:
            write_hollow_checkpoint(self.folder / "model.safetensors", checkpoint)
        self.session = Session(fetch=None)

    @property
    def located(self):
        return self.session.locate(self.main)

    def run(self, verb, *flags):
        return command(verb, self.folder, *flags)

    def json(self, verb, *flags):
        return json.loads(self.run(verb, "--format", "json", *flags).out)

    def tensors(self, *flags):
        return [tensor for model in self.json("keys", *flags)["models"] for tensor in model["tensors"]]

    def keys(self, *flags):
        return [tensor["key"] for tensor in self.tensors(*flags)]

    def findings(self, *flags):
        return self.json("check", *flags)["findings"]

    def verdicts(self, *flags):
        """The exit status, then each verdict with what qualifies it."""
        ran = self.run("check", "--format", "json", *flags)
        compared = json.loads(ran.out)["checkpoints"]
        return ran.status, *(f"{one['verdict']} {one['qualifier']}".strip() for one in compared)

    def hints(self, settings=None):
        return hints_in(*self.located, range(10**9), settings or HintSettings())

    def hover(self):
        found = hover_at(*self.located, self.cursor)
        return found and re.sub(r"[ \u2003]+\|", " |", found.markdown)

    def completions(self):
        return completions_at(self.session, self.main, self.cursor)

    def fixes(self):
        """For the first finding."""
        workspace, module = self.located
        return fixes_for(self.session, workspace, *findings_in(workspace, [module])[0])

    def marked(self):
        """The line, the start and end columns, and the text of each `//^^^`."""
        found, above = [], 0
        for number, line in enumerate(self.main.read_text().split("\n")):
            if marks := _MARKS.fullmatch(line):
                found.append((above, marks.start(1), marks.end(1), marks[2]))
            else:
                above = number
        return found

    def check_hints(self, builders=False):
        lines = self.located[1].file.lines
        hints = self.hints(HintSettings(builders=builders, max_length=80))
        assert [(*lines.position(hint.offset), hint.label) for hint in hints] == [
            (line, end, text) for line, _, end, text in self.marked()
        ]

    def check_findings(self):
        """Each mark is `severity code`, and starts where the finding does."""
        findings = self.findings()
        found = [(f["line"] - 1, f["column"] - 1, f"{f['severity']} {f['code']}") for f in findings]
        assert found == [(line, start, text) for line, start, _, text in self.marked()], findings
        return findings
