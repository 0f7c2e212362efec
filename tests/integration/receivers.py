"""A webhook receiver and a mail server on loopback."""

import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

from standardwebhooks import Webhook


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["content-length"])), self.server
        status, headers = server.status, server.reply_headers
        server.requests.append((status, dict(self.headers), body))
        server.answering.wait()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Hook)
        self.url, self.status, self.reply_headers = f"http://{host}:{self.server_port}/hook", 200, {}
        self.requests, self.answering = [], threading.Event()
        self.answering.set()

    def messages(self, secret):
        """Those that it accepted, each verified."""
        return [
            Webhook(secret).verify(body, headers) for status, headers, body in self.requests if status == 200
        ]

    def handle_error(self, *_):
        """A sender that gave up has closed its connection."""


class _Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(message_from_bytes(text, policy=policy.default))
            self.wfile.write(b"250 fine\r\n")


class MailServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Mail)
        self.url = f"mailto://{host}:{self.server_address[1]}?from=air@example.org&to=duty@example.org"
        self.mails = []


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
