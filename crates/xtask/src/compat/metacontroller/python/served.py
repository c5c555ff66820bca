"""Calls the examples' HTTP handlers with no server. As a script, it answers one request."""

import io
import json
import sys
from email.message import Message
from types import ModuleType
from typing import Any


class Handler:
    """Stands in for `BaseHTTPRequestHandler`."""

    def __init__(self, path: str, body: bytes) -> None:
        self.path, self.rfile, self.wfile = path, io.BytesIO(body), io.BytesIO()
        self.headers = Message()
        self.headers["Content-Length"] = str(len(body))

    def send_response(self, code: int) -> None:
        if code != 200:
            raise RuntimeError(f"{self.path} answered {code}")

    def ignore(self, *_: object) -> None:
        pass

    send_header = end_headers = log_message = ignore


class Server:
    """Stands in for `HTTPServer`, which most examples start at the top of their file."""

    def __init__(self, *_: object) -> None:
        pass

    def serve_forever(self) -> None:
        pass


sys.modules["http.server"] = ModuleType("http.server")
vars(sys.modules["http.server"]).update(BaseHTTPRequestHandler=Handler, HTTPServer=Server)
__import__("examples")


def post(module: str, path: str, request: dict[str, Any]) -> dict[str, Any]:
    """Takes a CompositeController's request. A decorator's hook gets it under its own names."""
    controller, parent = request["controller"], request["parent"]
    if controller["kind"] != "DecoratorController":
        return _post(module, path, request)
    terms = controller["spec"]["parentResource"]["annotationSelector"]["matchExpressions"]
    if any(term["key"] not in parent["metadata"].get("annotations", {}) for term in terms):
        return {"children": []}
    response = _post(module, path, {"object": parent, "attachments": request["children"]})
    if list(response) != ["attachments"]:
        raise RuntimeError("the decorator changes its object, which a Controller cannot do")
    return {"children": response["attachments"]}


def _post(module: str, path: str, request: dict[str, Any]) -> dict[str, Any]:
    handlers: list[Any] = Handler.__subclasses__()
    [found] = (handler for handler in handlers if handler.__module__ == module)
    handler = found(path, json.dumps(request).encode())
    handler.do_POST()
    response: dict[str, Any] = json.loads(handler.wfile.getvalue())
    return response


if __name__ == "__main__":
    print(json.dumps(post(sys.argv[1], sys.argv[2], json.load(sys.stdin))))
