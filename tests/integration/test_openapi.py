"""Generated requests against the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import Phase, settings
from schemathesis.specs.openapi.checks import positive_data_acceptance

from tests.integration.running import ADMIN_KEY, PLACE, running

# A stream does not end.
schema = schemathesis.pytest.from_fixture("document").exclude(path="/v1/forecast-events")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """Its own platform, as the requests change what they find."""
    with running(tmp_path_factory.mktemp("scratch"), retrain_days="0") as started:
        started.add_city("default", days=4, stations=1)
        started.admin.put("/v1/stations/0", json=PLACE)
        yield started


@pytest.fixture(scope="module")
def document(scratch):
    loaded = schemathesis.openapi.from_dict(scratch.get("/openapi.json"))
    loaded.config.update(base_url=scratch.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
    loaded.config.phases.update(phases=["examples", "fuzzing"])
    return loaded


@schema.parametrize()
@settings(max_examples=10, phases=[Phase.explicit, Phase.generate])
def test_replies_are_as_documented(case):
    if isinstance(case.body, dict):
        # A generated address is never looked up or called.
        case.body |= {
            name: "not an address" for name in ("webhook", "notify") if isinstance(case.body.get(name), str)
        }
    if (case.method, case.path) == ("DELETE", "/v1/keys/{key_id}") and str(
        case.path_parameters["key_id"]
    ) == "1":
        case.path_parameters["key_id"] = 2
    # A schema cannot say that a station must exist or that `from` precedes `to`, so such requests get a 422.
    case.call_and_validate(excluded_checks=[positive_data_acceptance])
