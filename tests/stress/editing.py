"""Random editing sessions, and the check that each ends where a new server would.

For a long run over a copy of a real crate: python tests/stress/editing.py CRATE EDITS [SEED]
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

from lsprotocol import types

from candle_ls.analysis.deep_stack import start_with_deep_stack
from candle_ls.ide.diagnostics import overview
from candle_ls.lsp import features
from candle_ls.lsp.documents import Document
from candle_ls.lsp.protocol import ModelsParams
from candle_ls.lsp.settings import EditorSettings
from candle_ls.lsp.state import State

ODD = ["🕯", "é", "\r\n", "\r", "\x0c", "\u2028", "\n", " ", "// 🕯\x0c\n", "/* \r */"]
CODE = ['"', "(", ")", "{", "}", ";", "?", "x", "1", "_", ".", '.pp("a")', "_no_bias", 'let vb = vb.pp("b");\n', "pub "]
EVERYTHING = types.Range(types.Position(0, 0), types.Position(10**6, 0))


class Silent:
    def __getattr__(self, name):
        return lambda *args: None


def position(text, at, encoding):
    """Worked out apart from the product's own line index."""
    lines = text[:at].replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return types.Position(
        len(lines) - 1,
        len(lines[-1].encode("utf-8" if encoding == "utf-8" else "utf-16-le")) // (1 + (encoding == "utf-16")),
    )


class Editor:
    def __init__(self, encoding):
        self.encoding = encoding
        self.state = State(Silent(), encoding, EditorSettings(network=False))
        self.buffers = {}

    def open(self, path, text=None):
        self.buffers[path] = path.read_bytes().decode() if text is None else text
        self.state.set_document(path, Document(path.as_uri(), path, self.buffers[path].encode(), 1))

    def close(self, path):
        del self.buffers[path]
        self.state.set_document(path, None)

    def replace(self, path, start, end, new):
        text = self.buffers[path]
        start, end = (at - (text[at - 1 : at + 1] == "\r\n") for at in (start, end))
        change = types.TextDocumentContentChangePartial(
            types.Range(*(position(text, at, self.encoding) for at in (start, end))), new
        )
        params = types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(2, path.as_uri()), [change])
        self.buffers[path] = text[:start] + new + text[end:]
        self.state.set_document(path, self.state.documents[path].changed(params, self.encoding))
        assert self.state.documents[path].text == self.buffers[path].encode()

    def answers(self, seed):
        state, chance = self.state, random.Random(seed)
        state.poll(at_once=True)
        paths = sorted(self.buffers)
        found = {
            "diagnostics": [
                (p.place.file.path, state.convert.diagnostic(p)) for p in overview(state.session, paths).problems
            ]
        }
        for path in paths:
            name, text = types.TextDocumentIdentifier(path.as_uri()), self.buffers[path]
            at = position(text, max(text.find("vb", chance.randrange(len(text) + 1)), 0), self.encoding)
            found[path, "hints"] = features.inlay_hints(state, types.InlayHintParams(name, EVERYTHING))
            found[path, "hover"] = features.hover(state, types.HoverParams(name, at))
            found[path, "lenses"] = features.code_lenses(state, types.CodeLensParams(name))
            found[path, "models"] = features.models(state, ModelsParams(name))
        return found

    def fresh(self):
        twin = Editor(self.encoding)
        for path, text in self.buffers.items():
            twin.open(path, text)
        return twin


def random_step(editor, originals, chance):
    path, roll = chance.choice(sorted(editor.buffers) or sorted(originals)), chance.random()
    other = chance.choice(sorted(originals))
    if path not in editor.buffers or roll < 0.04:
        if len(editor.buffers) > 2:
            editor.close(path)
        if other not in editor.buffers:
            editor.open(other, None if other.exists() else originals[other])
    elif roll < 0.07:
        path.write_bytes(editor.buffers[path].encode())
    elif roll < 0.08:
        other.unlink(missing_ok=True)
    elif roll < 0.09 and other.exists():
        other.rename(chance.choice(sorted(originals)))
    elif roll < 0.13:  # a switch of branches
        for file, text in originals.items():
            if not file.exists() or file.read_bytes() != text.encode():
                file.write_bytes(text.encode())
    elif roll < 0.25:
        editor.replace(path, 0, len(editor.buffers[path]), originals[path])
    else:
        text = editor.buffers[path]
        at = chance.randrange(len(text) + 1)
        near = text.find(chance.choice(['pp("', 'pp("', "vb", "fn ", ";\n", "((", "xs"]), at)
        at = min(near + chance.choice([0, 2, 4, 4, 5]), len(text)) if near >= 0 else at
        editor.replace(
            path, at, min(at + chance.choice([0, 0, 0, 1, 3]), len(text)), chance.choice([*ODD, *CODE, "a", "b", ""])
        )


def differences(files, steps, seed, compare_every=1, change_inputs=None):
    """`change_inputs` takes the random generator, and changes a file that is not Rust."""
    chance = random.Random(seed)
    editor = Editor(chance.choice(["utf-8", "utf-16"]))
    originals = {path: path.read_bytes().decode() for path in files}
    for step in range(steps):
        if change_inputs and chance.random() < 0.5:
            change_inputs(chance)
        else:
            random_step(editor, originals, chance)
        ours = editor.answers(step)
        if step % compare_every == 0:
            theirs = editor.fresh().answers(step)
            yield from ((seed, step, key, ours[key], theirs[key]) for key in ours if ours[key] != theirs[key])


def main(crate, edits, first_seed=0):
    for seed in range(int(first_seed), int(first_seed) + int(edits) // 100):
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(crate, Path(folder).resolve() / "crate")
            loaders = [path for path in sorted(copy.rglob("*.rs")) if b"VarBuilder" in path.read_bytes()]
            files = {*random.Random(seed).sample(loaders, min(4, len(loaders))), *copy.rglob("with_tracing.rs")}
            found = next(differences(files, 100, seed, compare_every=10), None)
            print(seed, "differs:" if found else "equal", *found or (), flush=True)


if __name__ == "__main__":
    start_with_deep_stack(lambda: main(*sys.argv[1:])).join()
