"""A small blocking LSP client over stdio, so that a timing holds little but the server."""

import json
import subprocess
from pathlib import Path

CONTENT_MODIFIED = -32801
CAPABILITIES = {
    "general": {"positionEncodings": ["utf-8"]},
    "textDocument": {"inlayHint": {}, "hover": {"contentFormat": ["markdown"]}},
}


class LspClient:
    def __init__(self, command, root, capabilities=CAPABILITIES, options=None, **process):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root, **process)
        self.notifications = []
        self.versions = {}
        self._last_id = 0
        params = {"processId": None, "rootUri": Path(root).as_uri(), "capabilities": capabilities}
        self.request("initialize", {**params, "initializationOptions": options})
        self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        length = None
        while line := self.process.stdout.readline().strip():
            length = int(line.partition(b":")[2]) if line.startswith(b"Content-Length") else length
        if length is None:
            raise EOFError("the server ended")
        message = json.loads(self.process.stdout.read(length))
        if "method" in message:
            self.notifications.append(message)
            if "id" in message:
                self.send(id=message["id"], result=None)
        return message

    def notify(self, method, params):
        self.send(method=method, params=params)

    def request(self, method, params):
        """None if the request is outdated, as rust-analyzer's are while it loads."""
        self._last_id += 1
        self.send(id=self._last_id, method=method, params=params)
        while "method" in (message := self.receive()) or message.get("id") != self._last_id:
            pass
        if "error" in message and message["error"]["code"] != CONTENT_MODIFIED:
            raise RuntimeError(message["error"])
        return message.get("result")

    def open(self, path):
        self.versions[path] = 1
        document = {"uri": path.as_uri(), "languageId": "rust", "version": 1, "text": path.read_text()}
        self.notify("textDocument/didOpen", {"textDocument": document})

    def replace(self, path, line, start, end, text):
        self.versions[path] += 1
        span = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        document = {"uri": path.as_uri(), "version": self.versions[path]}
        self.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": span, "text": text}]}
        )

    def ask(self, method, path, **params):
        return self.request(method, {"textDocument": {"uri": path.as_uri()}, **params})

    def hints(self, path, lines):
        span = {"start": {"line": 0, "character": 0}, "end": {"line": lines, "character": 0}}
        return self.ask("textDocument/inlayHint", path, range=span)

    def memory(self, field="VmHWM"):
        """In MB. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1000
