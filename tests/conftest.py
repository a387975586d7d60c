import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
