"""What `packaging/build` makes installs with no network, and works."""

import json
import sys
import tarfile
import zipfile
from pathlib import Path

from user import User


def test_the_wheel_runs_the_demo(packages: Path, user: User) -> None:
    [wheel] = packages.glob("ralph_loop_cli-*.whl")
    user.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    user.run(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "--no-index", wheel)
    user.finishes_the_demo(user.home / "venv/bin/ralph")
    assert any(name.endswith("/LICENSE") for name in zipfile.ZipFile(wheel).namelist())


def test_the_npm_packages_run_the_demo(packages: Path, user: User) -> None:
    user.finishes_the_demo(user.installs_with_npm(*packages.glob("*.tgz")))


def test_the_npm_packages_install_into_a_project(packages: Path, user: User) -> None:
    (user.home / "package.json").write_text("{}")
    user.run("npm", "install", "--offline", *packages.glob("*.tgz"))
    launcher = json.loads((user.home / "node_modules/ralph-loop-cli/package.json").read_text())
    version = launcher["version"]
    assert user.run("npm", "exec", "--offline", "--", "ralph", "--version") == f"ralph {version}\n"

    platforms = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"]
    assert launcher["optionalDependencies"] == {f"ralph-loop-cli-{platform}": version for platform in platforms}
    assert "hasInstallScript" not in (user.home / "package-lock.json").read_text()


def test_the_archive_holds_the_binary_and_its_documents(packages: Path, user: User) -> None:
    [archive] = packages.glob("*.tar.gz")
    with tarfile.open(archive) as opened:
        opened.extractall(user.home)
    folder = user.home / archive.name.removesuffix(".tar.gz")
    for shell, name in [("bash", "ralph.bash"), ("fish", "ralph.fish"), ("zsh", "_ralph")]:
        assert (folder / "completions" / name).read_text() == user.run(folder / "ralph", "completions", shell)
    for name in ["LICENSE", "README.md", "man/ralph.1", "man/ralph-run.1"]:
        assert (folder / name).stat().st_size > 0
