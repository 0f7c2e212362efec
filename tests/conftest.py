from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_folder():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the reference data is not in ../shared")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of a costly fixture run in one process, so that it is set up once."""
    for item in items:
        if "platform" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("platform"))
        elif "city" in item.fixturenames and item.path.parent.name == "integration":
            item.add_marker(pytest.mark.xdist_group("city"))
