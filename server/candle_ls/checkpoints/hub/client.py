"""Requests to the Hub, bounded in time and size, with huggingface_hub's endpoint, login and HTTP session.

Its own header parser is not used because that buffers a whole file from a mirror that ignores ranges. No message quotes
a server or an exception, since either may repeat the token.
"""

import time
from typing import NamedTuple
from urllib.parse import quote

from huggingface_hub import constants, errors, get_session, hf_hub_url
from huggingface_hub.utils import build_hf_headers, httpx  # type: ignore[attr-defined]

from ... import __version__
from ..bounded_json import parse_object
from ..limits import JSON_BYTES, Budget
from ..messages import naming
from ..model import CheckpointError
from .source import COMMIT

SILENCE_SECONDS = 10.0
REQUEST_SECONDS = 60.0

_LOG_IN = "run `hf auth login` or set HF_TOKEN"
_NO_MODEL = f"no such model on the Hub; if it is private, {_LOG_IN}"
_CAUSES_BY_CODE = {
    "GatedRepo": f"the model is gated; accept its terms on the Hub, then {_LOG_IN}",
    "RepoNotFound": _NO_MODEL,
    "RevisionNotFound": "the model has no such revision",
    "EntryNotFound": "no such file in the model",
}
_CAUSES_BY_STATUS = {
    401: f"no such model on the Hub, or it is private and the token is absent or invalid; {_LOG_IN}",
    403: "the Hub denies access to the model (HTTP 403)",
    404: _NO_MODEL,
    416: "the file is empty",
    429: "the Hub is limiting requests (HTTP 429); try again later",
}


class Listing(NamedTuple):
    commit: str
    files: set[str]


class Start(NamedTuple):
    data: bytes
    file_size: int | None


class HubClient:
    def __init__(self, repository: str) -> None:
        self._repository = repository
        self._headers = _request_headers()

    def listing(self, revision: str) -> Listing:
        url = f"{constants.ENDPOINT}/api/models/{self._repository}/revision/{quote(revision, safe='')}"
        data = self._whole(url)
        with naming("the Hub's answer"):
            answer = parse_object(data, Budget())
        match answer:
            case {"sha": str(commit), "siblings": list(siblings)} if COMMIT.fullmatch(commit):
                names = (sibling.get("rfilename") for sibling in siblings if isinstance(sibling, dict))
                return Listing(commit, {name for name in names if isinstance(name, str)})
        raise CheckpointError("the Hub's answer lists no commit and files")

    def whole_file(self, commit: str, path: str) -> bytes:
        return self._whole(self._url(commit, path))

    def start_of_file(self, commit: str, path: str, size: int) -> Start:
        return self._get(self._url(commit, path), size, {"range": f"bytes=0-{size - 1}"})

    def _url(self, commit: str, path: str) -> str:
        try:
            return hf_hub_url(self._repository, path, revision=commit)
        except errors.HFValidationError:
            raise CheckpointError("not a valid model name") from None

    def _whole(self, url: str) -> bytes:
        data = self._get(url, JSON_BYTES.most + 1, {}).data
        JSON_BYTES.check(len(data))
        return data

    def _get(self, url: str, size: int, headers: dict[str, str]) -> Start:
        deadline = time.monotonic() + REQUEST_SECONDS
        data = bytearray()
        try:
            with get_session().stream("GET", url, headers=self._headers | headers, timeout=SILENCE_SECONDS) as response:
                _check_status(response)
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > size:  # not at `size`: a response read to its end leaves the connection reusable
                        break
                    if time.monotonic() > deadline:
                        raise TimeoutError
                return Start(bytes(data[:size]), _file_size(response))
        except errors.OfflineModeIsEnabled:
            raise CheckpointError("not cached, and HF_HUB_OFFLINE is set") from None
        except (httpx.TimeoutException, TimeoutError):
            raise CheckpointError("cannot reach the Hub: it did not answer in time") from None
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
            # The last three come from proxy and certificate settings.
            raise CheckpointError(f"cannot reach the Hub ({type(error).__name__})") from None


def _request_headers() -> dict[str, str]:
    try:
        headers = build_hf_headers(library_name="candle-ls", library_version=__version__)
    except Exception as error:  # each way of logging in fails with types of its own
        raise CheckpointError(f"cannot get the Hub token ({type(error).__name__}); {_LOG_IN}") from None
    # The HTTP library would write such a header, token included, to its debug log.
    authorization = headers.get("authorization", "")
    if not (authorization.isascii() and authorization.isprintable()):
        raise CheckpointError(f"the Hub token holds characters that cannot be sent; {_LOG_IN}")
    return headers | {"accept-encoding": "identity"}


def _check_status(response: httpx.Response) -> None:
    if not response.is_success:
        raise CheckpointError(
            _CAUSES_BY_CODE.get(response.headers.get("x-error-code", ""))
            or _CAUSES_BY_STATUS.get(response.status_code)
            or f"the Hub answered with HTTP {response.status_code}"
        )


def _file_size(response: httpx.Response) -> int | None:
    if response.status_code == httpx.codes.PARTIAL_CONTENT:
        stated = response.headers.get("content-range", "").rpartition("/")[2]
    else:
        stated = response.headers.get("content-length", "")
    return int(stated) if stated.isdecimal() else None
