"""`cargo install` works from the crate and from a git URL. Only ralph itself is compiled afresh."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from user import CHECKOUT, User

# The folders that go into the binary whole. A file that the crate lacks would fail no build.
EMBEDDED = ["examples/blog/project", "src/ui/web/page", "templates"]


def in_checkout(*argv: str | Path) -> str:
    return subprocess.run(argv, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True, check=True).stdout


def tracked(*folders: str) -> list[str]:
    return in_checkout("git", "ls-files", "-z", *folders).split("\0")[:-1]


def target_folder() -> Path:
    return Path(json.loads(in_checkout("cargo", "metadata", "--no-deps", "--format-version=1"))["target_directory"])


def cargo_install(user: User, *source: str | Path) -> Path:
    settings = [
        # The dependencies come from the build of `cargo test`, which always unwinds.
        f"build.build-dir='{target_folder()}'",
        "profile.dev.panic='unwind'",
        "profile.test.incremental=false",
        # With the very same profile, this copy's files would overwrite those of the checkout.
        "profile.test.package.ralph-loop.debug-assertions=false",
    ]
    flags = [f"--config={setting}" for setting in settings] + [f"--target-dir={user.home}/target"]
    in_checkout("cargo", "install", "--locked", "--profile=test", *flags, "--root", user.home, *source)
    return user.home / "bin/ralph"


def test_from_the_crate(user: User) -> None:
    in_checkout("cargo", "package", "--locked", "--allow-dirty", "--no-verify", "--target-dir", user.home)
    [crate] = user.home.glob("package/*.crate")
    with tarfile.open(crate) as opened:
        opened.extractall(user.home)
    source = user.home / crate.stem
    files = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    assert set(tracked(*EMBEDDED)) - files == set()
    assert [name for name in files if name.startswith(("tests/", "docs/")) or name.endswith("/tests.rs")] == []

    # A crate's files bear an old date, for which cargo would keep an earlier build.
    os.utime(source / "src/lib.rs")
    os.utime(source / "src/main.rs")
    user.finishes_the_demo(cargo_install(user, "--path", source))


def test_from_a_git_url(user: User) -> None:
    # A copy, to take in changes that are not committed. At a new path cargo would leave another build behind.
    repository = target_folder() / "tmp/repository"
    shutil.rmtree(repository, ignore_errors=True)
    for name in tracked():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, repository / name, follow_symlinks=False)
    git = ["git", "-C", str(repository), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    user.run(*git, "init")
    user.run(*git, "add", "--all", "--force")
    user.run(*git, "commit", "--message", "Copy the checkout")
    user.finishes_the_demo(cargo_install(user, "--git", repository.as_uri()))
