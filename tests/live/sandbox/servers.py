"""Web servers for a test of the sandbox.

    servers.py LOG ADDRESS:PORT... -- COMMAND...

This process becomes COMMAND, and a child of it serves until COMMAND ends. Each server answers with
the name that it was called by, and adds a line to LOG.
"""

import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with open(sys.argv[1], "a", encoding="utf-8") as log:
            log.write(f"{self.headers['Host']}{self.path}\n")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"hello from {self.headers['Host']}\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    dashes = sys.argv.index("--")
    addresses = [address.split(":") for address in sys.argv[2:dashes]]
    servers = [ThreadingHTTPServer((host, int(port)), Handler) for host, port in addresses]
    parent = os.getpid()
    if os.fork():
        os.execvp(sys.argv[dashes + 1], sys.argv[dashes + 1 :])
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    while os.getppid() == parent:
        time.sleep(0.1)


if __name__ == "__main__":
    main()
