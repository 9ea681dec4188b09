"""Serve fixed JSON pages on a Unix socket: json_server.py SOCKET PAGES."""

import http.server
import json
import os
import socketserver
import sys
from pathlib import Path


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        pages = json.loads(Path(sys.argv[2]).read_text())
        self.send_response_only(200 if self.path in pages else 404)
        self.end_headers()
        self.wfile.write(json.dumps(pages.get(self.path)).encode())


server = socketserver.ThreadingUnixStreamServer(f"{sys.argv[1]}.new", Handler)
os.rename(f"{sys.argv[1]}.new", sys.argv[1])  # it appears only once it listens
server.serve_forever()
