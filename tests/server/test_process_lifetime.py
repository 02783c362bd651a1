import json
import subprocess
import sys
from pathlib import Path

COMMAND = [Path(sys.executable).with_name("candle-ls"), "server"]


def framed(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def message(**fields):
    return framed(json.dumps({"jsonrpc": "2.0", **fields}).encode())


def initialize(process=None):
    return message(id=1, method="initialize", params={"processId": process, "capabilities": {}})


def test_bad_messages_are_survived_and_stdout_holds_only_the_protocol():
    junk = (
        framed(b"{not json")
        + message(method="textDocument/didOpen", params={})
        + message(id=2, method="nothing", params={})
    )
    done = subprocess.run(
        COMMAND,
        input=initialize() + junk + message(id=3, method="shutdown") + message(method="exit"),
        capture_output=True,
        timeout=60,
    )
    answers = [json.loads(part.partition(b"\r\n\r\n")[2]) for part in done.stdout.split(b"Content-Length: ")[1:]]
    assert (done.returncode, [answer["id"] for answer in answers]) == (0, [1, 2, 3])
    assert done.stdout.startswith(b"Content-Length: ")


def test_server_ends_when_stdin_closes():
    assert subprocess.run(COMMAND, input=initialize(), capture_output=True, timeout=60).returncode == 1


def test_server_ends_when_its_editor_does():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        server = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        server.stdin.write(initialize(editor.pid))
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-Length")
        editor.kill()
    with server:
        assert server.wait(60) == 1
