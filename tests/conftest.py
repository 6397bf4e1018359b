import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

os.environ["STEL_NBS_REHEARSAL"] = "1"  # no second process to compile ahead: every core has tests to run
gc.set_threshold(100_000)  # the libraries' objects are many, and never garbage
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def levels(rng):
    return rng.integers(256, size=(12, 20), dtype=np.uint8)


@pytest.fixture
def stel(tmp_path):
    """Run the installed command in a scratch folder."""

    def run(*arguments, fails=False, **options):
        command = [Path(sys.executable).with_name("stel"), *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        said = done.stdout + done.stderr
        assert (done.returncode != 0) == fails and "Traceback" not in said, said
        return said

    return run
