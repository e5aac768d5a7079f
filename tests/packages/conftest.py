"""The packages, built once with a debug binary, and a user to install them."""

import subprocess
from pathlib import Path

import pytest
from user import CHECKOUT, User


@pytest.fixture(scope="session")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([CHECKOUT / "packaging/build", "--debug", folder], check=True)
    return folder


@pytest.fixture
def user(tmp_path: Path) -> User:
    return User(tmp_path)
