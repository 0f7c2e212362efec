import re
from pathlib import Path

import typer
import yaml

from hazecast.cli import build_app
from shared.settings import SERVICES

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docker-compose.yml").read_text()
CONTAINERS = yaml.safe_load(TEXT)["services"]


def test_every_service_has_a_container_that_the_proxy_reaches():
    for name in SERVICES:
        assert CONTAINERS[name]["command"][:2] == ["serve", name]
        assert CONTAINERS["proxy"]["environment"][f"HAZECAST_{name.upper()}_URL"] == f"http://{name}:8000"


def test_the_command_line_accepts_every_containers_command():
    commands = typer.main.get_command(build_app()).commands
    ours = [container["command"] for container in CONTAINERS.values() if "build" in container]
    assert {name for name, *_ in ours} == {"serve", "worker", "scheduler", "migrate"}
    for name, *arguments in ours:
        commands[name].make_context(name, arguments)


def test_only_the_proxy_is_published_and_all_that_stays_running_is_checked():
    assert [name for name, container in CONTAINERS.items() if "ports" in container] == ["proxy"]
    assert [name for name, container in CONTAINERS.items() if "healthcheck" not in container] == ["migrate"]


def test_no_secret_has_a_default():
    operators = re.findall(r"\$\{\w*(?:PASSWORD|TOKEN|KEY)(..)", TEXT)
    assert set(operators) == {":?"}
