import re
import signal
import socket
import stat

from tests.commands import hazecast
from tests.integration.running import is_alive, running


def test_the_demo_runs_and_its_data_outlives_a_killed_launcher(tmp_path):
    with running(tmp_path, "--demo", admin_key="", stop_signal=signal.SIGKILL) as first:
        output = first.output()
        assert "Forecast for synthetic-1" in output
        assert "The data is synthetic" in output
        assert stat.S_IMODE(first.folder.stat().st_mode) == 0o700
        key = re.search(r"Admin key, shown this once: (\S+)", output)[1]
        before = first.client(key).get("/v1/forecasts/synthetic-1").raise_for_status().json()
        token = {"token": re.search(r"/#/sign-in/(\S+)", output)[1]}
        assert first.client(token["token"]).get("/v1/me").status_code == 401
        redeemed, again = (first.client().post("/v1/sign-in", json=token) for _ in range(2))
        assert first.client(redeemed.json()["key"]).get("/v1/me").json()["network"] == "synthetic"
        assert again.status_code == 404
        assert "already running" in hazecast("up", "--data-dir", first.folder).stderr
        leftovers = first.process.children(recursive=True)

    with running(tmp_path, admin_key="", stop_signal=signal.SIGINT) as second:
        assert not any(map(is_alive, leftovers))
        assert "Admin key" not in second.output()
        assert second.client(key).get("/v1/forecasts/synthetic-1").json()["hours"] == before["hours"]


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = hazecast("up", "--data-dir", tmp_path, "--port", taken.getsockname()[1])
    assert "pass another --port" in result.stderr


def test_a_database_url_that_fails_is_reported_without_its_password():
    result = hazecast("migrate", database_url="mysql://me:hunter2@127.0.0.1/db")
    assert "not a postgresql:// URL" in result.stderr
    assert "hunter2" not in result.stderr
