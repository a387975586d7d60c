import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mot_assoc import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MOT_ASSOC_DATA")
    if not folder:
        pytest.skip("set MOT_ASSOC_DATA to the folder of public data (see data/README.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[1] / "data/simulated/walkers"


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `mot-assoc` in this process. Returns its exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mot-assoc", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
