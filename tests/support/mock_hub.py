"""The routes of the Hugging Face hub that a download uses, served on loopback."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_ROUTE = re.compile(
    r"(?P<api>/api/models)?/(?P<name>[^/]+/[^/]+)"
    r"(?:/(?P<action>revision|tree|resolve)/(?P<revision>[^/]+)/?(?P<file>.*))?"
)


def _digest(content):
    return hashlib.sha1(content).hexdigest()


def _commit(branch):
    return branch if re.fullmatch("[0-9a-f]{40}", branch) else _digest(branch.encode())


class MockHub(ThreadingHTTPServer):
    """`models` maps a hub id to its branches or commits, and each to its files' contents."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {}
        self.gated = set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = _ROUTE.fullmatch(urlsplit(self.path).path)
        if not route or route["name"] not in self.server.models:
            return self._reply(404, headers={"X-Error-Code": "RepoNotFound"})
        name, wanted = route["name"], unquote(route["revision"] or "main")
        branches = self.server.models[name]
        branch = next((b for b in branches if wanted in (b, _commit(b))), None)
        if branch is None:
            return self._reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        files, commit = branches[branch], _commit(branch)
        if route["action"] == "tree":
            entries = [
                {"type": "file", "path": path, "size": len(content), "oid": _digest(content)}
                for path, content in files.items()
            ]
            return self._reply(200, json.dumps(entries).encode())
        if route["api"]:
            info = {"id": name, "sha": commit, "siblings": [{"rfilename": f} for f in files]}
            return self._reply(200, json.dumps(info).encode())
        if name in self.server.gated:
            return self._reply(401, headers={"X-Error-Code": "GatedRepo"})
        content = files[route["file"]]
        return self._reply(200, content, {"X-Repo-Commit": commit, "ETag": _digest(content)})

    do_HEAD = do_GET

    def log_message(self, *_):
        pass

    def _reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
