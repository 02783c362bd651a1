"""The server's own requests, and a reply to every request, also to those that pygls would drop."""

from typing import Any

import attrs
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcInvalidRequest
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest

MODELS = "candle-ls/models"
FIND_KEY = "candle-ls/findKey"
BIND_CHECKPOINT = "candle-ls/bindCheckpoint"
BIND_CONFIG = "candle-ls/bindConfig"
SET_VALUE = "candle-ls/setValue"

_MAX_POSITION = 2**31 - 1


@attrs.define
class ModelsParams:
    text_document: types.TextDocumentIdentifier


@attrs.define
class FindKeyParams:
    query: str
    text_document: types.TextDocumentIdentifier | None = None  # the file that the user is looking at


@attrs.define(kw_only=True)
class ModelParams:
    text_document: types.TextDocumentIdentifier
    entry: str
    id: str | None = None  # without it, the first model of that name


@attrs.define(kw_only=True)
class BindCheckpointParams(ModelParams):
    checkpoint: str


@attrs.define(kw_only=True)
class BindConfigParams(ModelParams):
    config: str


@attrs.define(kw_only=True)
class SetValueParams(ModelParams):
    name: str
    value: str


def _request_type(params: type) -> type:
    kinds = {"id": int | str, "method": str, "jsonrpc": str, "params": params}
    return attrs.make_class("Request", {name: attrs.field(type=kind) for name, kind in kinds.items()})  # type: ignore[arg-type]


_REQUEST_TYPES = {
    MODELS: _request_type(ModelsParams),
    FIND_KEY: _request_type(FindKeyParams),
    BIND_CHECKPOINT: _request_type(BindCheckpointParams),
    BIND_CONFIG: _request_type(BindConfigParams),
    SET_VALUE: _request_type(SetValueParams),
}


class Protocol(LanguageServerProtocol):
    def get_message_type(self, method: str) -> type[Any] | None:
        return _REQUEST_TYPES.get(method) or super().get_message_type(method)

    def structure_message(self, data: dict[str, Any]) -> Any:
        """It is called for each JSON object in a message, from the inside out."""
        if data.keys() == {"line", "character"}:
            return {name: _clamped(number) for name, number in data.items()}
        is_request = data.keys() >= {"jsonrpc", "id", "method"}
        if is_request:
            data.setdefault("params", None)
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if is_request:
                self._refuse(data["id"], JsonRpcInvalidParams(f"The parameters of {data['method']} are not valid."))
            raise

    def handle_message(self, message: RPCMessage) -> None:
        if self._shutdown and isinstance(message, RPCRequest):
            self._refuse(message.id, JsonRpcInvalidRequest("The server has been shut down."))
        else:
            super().handle_message(message)

    def _refuse(self, request: int | str, error: JsonRpcException) -> None:
        self._send_response(request, error=error.to_response_error())


def _clamped(number: object) -> object:
    """Some clients write the end of a line or a file as 2^32 - 1, which is more than LSP allows."""
    return min(number, _MAX_POSITION) if type(number) is int else number
