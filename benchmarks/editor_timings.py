"""What an editor waits for, over real stdio."""

import time
from statistics import median, quantiles

import tree_sitter
import tree_sitter_rust
from lsp_client import LspClient
from workloads import CANDLE_LS, EMPTY_SERVER

SERVER = [CANDLE_LS, "server"]
KEYSTROKE_GAP = 0.15  # seconds, as in fast typing; background work runs in it
IN_A_LOADER = ('.pp("', 'span!(tracing::Level::TRACE, "')  # with_tracing.rs has no `pp` of its own
IN_FORWARD = (".reshape((",)  # the letter spoils a size, so every shape after it changes


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def p95(times):
    return quantiles(times, n=20)[-1]


def one_parse(path):
    parser, text = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language())), path.read_bytes()
    # After the same pause as a keystroke, in which the processor's caches cool.
    return median(time.sleep(KEYSTROKE_GAP) or timed(lambda: parser.parse(text)) for _ in range(30))


def empty_start(root):
    start = time.perf_counter()
    with LspClient(EMPTY_SERVER, root):
        return time.perf_counter() - start


class Typist:
    """Types and deletes a letter after each mark in a file in turn. The first kind of mark that it has counts."""

    def __init__(self, client, path, marks=IN_A_LOADER):
        self.client, self.path = client, path
        self.lines = path.read_text().split("\n")
        mark = next(mark for mark in marks if any(mark in line for line in self.lines))
        self.places = [
            (n, len(line.partition(mark)[0].encode()) + len(mark)) for n, line in enumerate(self.lines) if mark in line
        ]
        self._strokes = 0
        client.open(path)

    def hints(self):
        return self.client.hints(self.path, len(self.lines) - 1)

    def stroke(self):
        line, column = self.places[self._strokes // 2 % len(self.places)]
        is_deletion = self._strokes % 2
        self.client.replace(self.path, line, column, column + is_deletion, "" if is_deletion else "x")
        self._strokes += 1
        return {"line": line, "character": column}

    def times(self, method=None, count=100):
        """From a keystroke to the fresh hints, or to another answer at the cursor."""

        def stroke_and_ask():
            position = self.stroke()
            params = {"position": position}
            if method == "textDocument/codeAction":
                params = {"range": {"start": position, "end": position}, "context": {"diagnostics": []}}
            elif method == "workspace/symbol":
                return self.client.request(method, {"query": "lm_head.weight"})
            return self.client.ask(method, self.path, **params) if method else self.hints()

        found = []
        for _ in range(count):
            time.sleep(KEYSTROKE_GAP)
            found.append(timed(stroke_and_ask))
        return found


def first_hints(root, path):
    start = time.perf_counter()
    with LspClient(SERVER, root) as client:
        assert Typist(client, path).hints()
        return time.perf_counter() - start


def keystrokes(root, path, methods=(None,), marks=IN_A_LOADER):
    with LspClient(SERVER, root) as client:
        typist = Typist(client, path, marks)
        assert typist.hints()
        return [p95(typist.times(method)) for method in methods]


def memory_over_edits(root, path, edits):
    """The peak after a fifth of the edits, after all, and after a search that works out every entry."""
    with LspClient(SERVER, root) as client:
        typist, peaks = Typist(client, path), []
        for number in range(1, edits + 1):
            typist.stroke()
            typist.hints()
            peaks += [client.memory()] * (number in (edits // 5, edits))
        assert client.request("workspace/symbol", {"query": "lm_head.weight"})
        return [*peaks, client.memory()]


def rust_analyzer(program, settings, root, path):
    """Its time to the first typed hints, its keystrokes, and its peak memory."""
    start = time.perf_counter()
    with LspClient([program], root, options=settings) as client:
        typist = Typist(client, path)
        while not any("Tensor" in str(hint["label"]) for hint in typist.hints() or ()):
            time.sleep(0.2)
        first = time.perf_counter() - start
        return first, typist.times(), client.memory()
