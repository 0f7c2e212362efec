import subprocess
import sys
from pathlib import Path

from tests.commands import environment
from tests.integration.running import ADMIN_KEY, PLACE, running


def test_generated_requests_get_the_documented_replies(tmp_path):
    """On its own platform, as the requests change what they find."""
    with running(tmp_path, retrain_days="0") as scratch:
        scratch.add_city("default", days=4, stations=1)
        scratch.admin.put("/v1/stations/0", json=PLACE)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{scratch.url}/openapi.json",
            f"--header=Authorization: Bearer {ADMIN_KEY}",
            "--phases=examples,fuzzing",
            "--max-examples=10",
            "--seed=0",
            "--no-shrink",
            "--suppress-health-check=all",
            # A stream does not end.
            "--exclude-path=/v1/forecast-events",
            # A schema cannot say that a station must exist or that `from` precedes `to`; such requests get
            # 422.
            "--exclude-checks=positive_data_acceptance",
        ]
        hooks = {
            "SCHEMATHESIS_HOOKS": "tests.integration.openapi_hooks",
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        variables = environment() | hooks | {"NO_PROXY": "127.0.0.1"}
        result = subprocess.run(
            command, env=variables, cwd=tmp_path, capture_output=True, text=True, check=False
        )
    assert result.returncode == 0, result.stdout + result.stderr
