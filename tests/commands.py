"""Running the command line as a user does."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "hazecast"]


def environment(**settings):
    """Without the developer's own settings, which may name a real server."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HAZECAST_")}
    return (
        inherited
        | {"COLUMNS": "160"}
        | {f"HAZECAST_{name.upper()}": value for name, value in settings.items()}
    )


def hazecast(*arguments, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, check=False)
