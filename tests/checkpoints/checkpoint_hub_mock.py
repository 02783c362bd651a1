"""Enough of the Hugging Face Hub, on loopback, to serve one model."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote


class Request(NamedTuple):
    path: str
    range: str | None
    authorization: str | None


class MockHub(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commit = "a" * 40
        self.files: dict[str, bytes] = {}
        # Take the place of the usual answers.
        self.on_listing: Callable[[Handler], None] | None = None
        self.on_file: Callable[[Handler], None] | None = None
        self.requests: list[Request] = []
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    server: MockHub

    def do_GET(self) -> None:
        hub = self.server
        hub.requests.append(Request(self.path, self.headers["range"], self.headers["authorization"]))
        with suppress(ConnectionError):  # the client hangs up once it has enough
            if self.path.startswith("/api/models/org/name/revision/"):
                (hub.on_listing or Handler._listing)(self)
            else:
                (hub.on_file or Handler._file)(self)

    def answer(self, status: int, body: bytes = b"", headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"content-length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Silent, so that what a test captures comes from the client."""

    def _listing(self) -> None:
        siblings = [{"rfilename": name} for name in self.server.files]
        self.answer(200, json.dumps({"sha": self.server.commit, "siblings": siblings}).encode())

    def _file(self) -> None:
        data = self.server.files.get(unquote(self.path).removeprefix(f"/org/name/resolve/{self.server.commit}/"))
        if data is None:
            self.answer(404, headers={"x-error-code": "EntryNotFound"})
        elif self.headers["range"]:
            part = data[: int(self.headers["range"].removeprefix("bytes=0-")) + 1]
            self.answer(206, part, {"content-range": f"bytes 0-{len(part) - 1}/{len(data)}"})
        else:
            self.answer(200, data)


@contextmanager
def running_hub() -> Iterator[MockHub]:
    with MockHub() as hub:
        thread = threading.Thread(target=hub.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
            thread.join()
