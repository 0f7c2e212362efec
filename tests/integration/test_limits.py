import gzip
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.integration.running import CSV, problem

ROOM_BYTES = 2**30
HEADER = b"station,time,pm25\n"


@pytest.fixture
def capped(platform):
    """A client that gives up after 30 seconds, on services that may grow by one gigabyte."""
    processes = [platform.program(name) for name in ("ingestion", "decomposition", "analysis", "alerts")]
    for process in processes:
        process.rlimit(
            resource.RLIMIT_DATA, (process.memory_info().data + ROOM_BYTES, resource.RLIM_INFINITY)
        )
    client = platform.client_with("admin")
    client.timeout = 30
    yield client
    for process in processes:
        assert process.is_running()
        process.rlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)


EXCESSES = {
    "a body": ("readings", lambda: {"content": b" " * (2**26 + 1)}, "limit of 64 MiB"),
    "a body of no stated length": ("keys", lambda: {"content": iter([b" " * 2**20] * 2)}, "limit of 1 MiB"),
    "rows": (
        "readings",
        lambda: {"content": HEADER + b"a,2024-01-01T00:00Z,1\n" * 700_000, "headers": CSV},
        "limit of 600,000",
    ),
    "JSON rows": ("readings", lambda: {"content": b"[" + b"{}," * 20_000_000 + b"{}]"}, "limit"),
    "nesting": ("readings", lambda: {"content": b"[" * 10**6}, "recursion limit"),
    "nesting in a request": (
        "alert-rules",
        lambda: {"content": b"[" * 10**5, "headers": {"Content-Type": "application/json"}},
        "pars",
    ),
    "unpacked size": ("imports", lambda: {"content": gzip.compress(b"a" * 2**24) * 200}, "limit"),
    "blank lines": (
        "imports",
        lambda: {"content": gzip.compress(HEADER) + gzip.compress(b"\n" * 2**24) * 200},
        "limit",
    ),
    "samples": ("decompositions", lambda: {"json": {"method": "emd", "values": [1.0] * 100_001}}, "100,000"),
    "work": (
        "decompositions",
        lambda: {"json": {"method": "eemd", "values": [1.0] * 100_000, "trials": 500}},
        "limit",
    ),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_input_past_a_limit_is_refused_within_the_caps(capped, excess):
    path, options, cause = EXCESSES[excess]
    reply = capped.post(f"/v1/{path}", **options())
    assert reply.status_code in (400, 413, 422), reply.text
    assert cause in reply.json()["detail"]


def test_a_span_of_centuries_costs_only_its_rows(capped, station):
    rows = [{"station": station, "time": f"{year}-01-01T00:00Z", "pm25": 5} for year in (1975, 2024)]
    capped.post("/v1/readings", json=rows).raise_for_status()
    for path in ("readings", "aqi", "aqi/daily", "flags", "series", "analyses"):
        capped.get(f"/v1/{path}", params={"station": station}).raise_for_status()
    assert "at most" in problem(
        capped.get("/v1/analyses", params={"station": station, "from": "1971-01-01T00:00Z"}), 413
    )


def test_too_many_requests_are_refused_and_others_go_on(city):
    with ThreadPoolExecutor(8) as pool, city.client() as anyone:
        replies = list(pool.map(lambda _: anyone.get("/v1/networks?limit=0"), range(400)))
    refused = next(reply for reply in replies if reply.status_code == 429)
    assert ("limit of 40" in refused.text, refused.headers["retry-after"]) == (True, "1")
    assert city.admin.get("/v1/networks").is_success


_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.integers()
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [
                    "pm02",
                    "channels",
                    "1",
                    "sensordatavalues",
                    "value",
                    "value_type",
                    "DateTime",
                    "pm2_5_atm",
                    "\0",
                ]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("kind", ["sensor-community", "purpleair", "airgradient"])
def test_any_device_payload_is_stored_or_refused(platform, station, kind):
    path = platform.admin.post("/v1/devices", json={"station": station, "kind": kind}).json()["path"]

    @settings(max_examples=60)
    @given(_JSON)
    def push(payload):
        assert platform.admin.post(path, json=payload).status_code in (200, 422, 429)

    push()


def test_plain_posts_that_are_committed_together_each_get_their_own_answer(platform, station, network):
    sensor, outside = platform.client_with("ingest", station), platform.add_station(f"{network}-outside")

    def post(place):
        row = {
            "station": outside if place % 5 == 4 else station,
            "time": f"2024-01-01T{place // 10:02}:00+08:00",
        }
        return sensor.post(
            "/v1/readings", json=row | ({"pm25": 7, "o3": None} if place % 2 else {"o3": 9})
        ).status_code

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(post, range(200))) == [200, 200, 200, 200, 422] * 40
    assert [(row["pm25"], row["o3"]) for row in platform.get("/v1/readings", station=station)["items"]] == [
        (7, 9)
    ] * 20
    assert platform.get("/v1/readings", station=outside)["items"] == []
