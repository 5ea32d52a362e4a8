"""A web server on loopback that knows ranges, and can break off its answers."""

import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        if (content := server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        version, start = f'"{zlib.crc32(content)}"', 0
        if server.ranges and self.headers["Range"] and self.headers["If-Range"] == version:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        if start >= len(content) > 0:
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("ETag", version)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        return self.wfile.write(content[start:][: server.breaks.pop(0) if server.breaks else None])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """Yield a server with `url`, `files` by name, and `breaks`: where the next answers break off."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.breaks, server.requests, server.ranges = {}, [], [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
