import functools
import os
from pathlib import Path

import pytest
import reader
from freeze import FROZEN


@pytest.fixture(scope="session")
def program():
    return os.environ.get("STEPDEX", Path(__file__).parents[2] / "target" / "debug" / "stepdex")


@pytest.fixture(scope="session")
def frozen():
    """Reads a frozen index, once."""
    return functools.cache(lambda name: reader.read(FROZEN / name))
