import time
from datetime import timedelta
from threading import Thread

from tests.integration import openaq_server
from tests.integration.running import eventually, problem, running, this_hour


def test_one_command_gives_a_city_its_forecast_and_keeps_following(tmp_path):
    server, hours = openaq_server.Server(), [this_hour() - timedelta(hours=age) for age in (8, 7, 6, 5)]
    spoiled = [
        {"value": None},
        {"value": -999},
        {"coverage": {"percentComplete": 25}},
        {"flagInfo": {"hasFlags": True}},
    ]
    server.changed = dict(zip(hours, spoiled, strict=True))
    Thread(target=server.serve_forever, daemon=True).start()
    settings = {
        "openaq_url": server.url,
        "openaq_key": openaq_server.KEY,
        "openaq_requests_per_hour": "1000000",
    }
    with server, running(tmp_path, **settings) as platform:
        assert "no station within 25 km" in platform.command("openaq", "--near", "-33.9,151.2").stderr
        result = platform.command(
            "openaq", "--near=52.5,13.4", "--days=45", "--standard=eea-2024", "--budget=quick"
        )
        assert "Following 2 stations. Credit OpenAQ and: Synthetic agency" in result.stdout, result.stderr
        assert "Forecast for openaq-1" in result.stdout
        assert set(server.statuses) == {200}

        def stored(**query):
            return [
                row
                for row in platform.get("/v1/readings", station="openaq-2", limit=5000, **query)["items"]
                if row["pm25"]
            ]

        assert len(stored()) in range(45 * 24 - 5, 45 * 24 - 2)
        assert all(1.99 < row["o3"] / row["pm25"] < 2 for row in stored())
        span = {"from": hours[0].isoformat(), "to": (hours[-1] + timedelta(hours=1)).isoformat()}
        assert not stored(**span)
        # Late readings, and another user of the key who has spent its allowance.
        server.changed, server.window, server.used = {}, time.monotonic() + 1, 99
        platform.sql("UPDATE openaq_sensors SET due_at = now()")
        eventually(lambda: len(stored(**span)) == 4)
        assert server.statuses.count(429) <= 1
        server.shutdown()
    assert not any(openaq_server.KEY in path.read_text() for path in (platform.folder / "logs").iterdir())


def test_it_needs_a_key(platform):
    assert "HAZECAST_OPENAQ_KEY" in problem(
        platform.admin.put("/v1/openaq", json={"latitude": 1, "longitude": 2}), 409
    )
