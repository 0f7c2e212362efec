import os
from itertools import count

import pytest

from tests.integration.receivers import Receiver, serving
from tests.integration.running import running

_numbers = count()


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    """Each service in its own process behind the proxy. Tests keep apart by using their own networks."""
    database = os.environ.get("TEST_DATABASE_URL", "")
    with running(
        tmp_path_factory.mktemp("platform"), "--split", "--workers=2", database_url=database
    ) as started:
        yield started


@pytest.fixture
def network():
    return f"network{next(_numbers)}"


@pytest.fixture
def station(platform, network):
    """Alone in a network of the same name."""
    return platform.add_station(network)


@pytest.fixture(scope="session")
def city(tmp_path_factory):
    """A platform as a city sets it up. Two days count as fresh, so that an episode can be played through."""
    settings = {
        "stale_after_hours": "48",
        "webhook_allow": "127.0.0.1/32",
        "public_networks": "portal",
        "public_rate_limit": "40",
        "cors_origins": "https://city.example",
    }
    with running(tmp_path_factory.mktemp("city"), **settings) as started:
        yield started


@pytest.fixture
def receiver():
    with serving(Receiver()) as server:
        yield server
        server.answering.set()
