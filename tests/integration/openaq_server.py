"""A local server that follows OpenAQ's documentation. Its stations are synthetic."""

import json
import math
import time
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.integration.running import this_hour

KEY = "openaq-test-key"
HOUR = timedelta(hours=1)
PARAMETERS = {
    1: {"name": "pm25", "units": "µg/m³"},
    2: {"name": "o3", "units": "ppm"},
    3: {"name": "nox", "units": "ppm"},
}
LONGEST_PAGE, REQUESTS_PER_SECOND = 300, 4


def location(number, **changes):
    return {
        "id": number,
        "name": f"Site {number}",
        "timezone": "Europe/Berlin",
        "isMobile": False,
        "isMonitor": True,
        "provider": {"name": "Synthetic agency"},
        "licenses": None,
        "coordinates": {"latitude": 52.5 + number / 100, "longitude": 13.4},
        "sensors": [
            {"id": 10 * number + kind, "parameter": parameter} for kind, parameter in PARAMETERS.items()
        ],
        "datetimeLast": {"utc": this_hour().isoformat()},
    } | changes


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v3"
        self.changed = {}  # by the hour's start
        self.statuses, self.window, self.used = [], 0, 0

    def hours(self, sensor, after, until):
        end = after.replace(minute=0, second=0) + HOUR
        while end <= min(until, this_hour()):
            level = (20 + 10 * math.sin(end.timestamp() / 20_000)) / (1000 if sensor % 10 == 2 else 1)
            yield {
                "value": level,
                "flagInfo": {"hasFlags": False},
                "parameter": PARAMETERS[sensor % 10],
                "period": {
                    "datetimeFrom": {"utc": (end - HOUR).isoformat()},
                    "datetimeTo": {"utc": end.isoformat()},
                },
                "coverage": {"percentComplete": 100},
            } | self.changed.get(end - HOUR, {})
            end += HOUR


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if time.monotonic() > server.window + 1:
            server.window, server.used = time.monotonic(), 0
        server.used += 1
        query = dict(parse_qsl(url.query))
        if url.path == "/v3/locations":
            found = [
                location(1),
                location(2),
                location(3, isMonitor=False),
                location(4, isMobile=True),
                location(5, datetimeLast=None),
            ]
            found = found if query["coordinates"].startswith("52") else []
        else:
            span = (datetime.fromisoformat(query[name]) for name in ("datetime_from", "datetime_to"))
            found = list(server.hours(int(url.path.split("/")[3]), *span))
        limit = min(int(query["limit"]), LONGEST_PAGE)
        body = {
            "meta": {"limit": limit, "found": f">{limit}"},
            "results": found[(int(query["page"]) - 1) * limit :][:limit],
        }
        status = (
            401 if self.headers["X-API-Key"] != KEY else 429 if server.used > REQUESTS_PER_SECOND else 200
        )
        server.statuses.append(status)
        self.send_response(status)
        self.send_header("x-ratelimit-remaining", max(REQUESTS_PER_SECOND - server.used, 0))
        self.send_header("x-ratelimit-reset", 1)
        self.end_headers()
        self.wfile.write(json.dumps(body if status == 200 else {"detail": "refused"}).encode())

    def log_message(self, *arguments):
        pass
