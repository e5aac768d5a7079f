"""The command that npm installs behaves as the binary itself does."""

import os
import pty
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from user import User

# An agent that works until the test lets it finish.
AGENT = "touch started; until [ -e finish ]; do sleep 0.02; done; echo '<promise>DONE</promise>'"
RUN = ["run", "tasks.md", "--command", AGENT]


@pytest.fixture(scope="module")
def ralph(packages: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return User(tmp_path_factory.mktemp("installer")).installs_with_npm(*packages.glob("*.tgz"))


@pytest.fixture(autouse=True)
def checklist(user: User) -> None:
    (user.home / "tasks.md").write_text("- [ ] Parse dates\n")


@contextmanager
def at_work(user: User, *argv: str | Path) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """A run in a terminal of its own, once its agent has started, and the keyboard of that terminal."""
    keyboard, terminal = pty.openpty()
    # The tests may have been started in the background, where these signals are ignored.
    as_from_a_shell = ["setsid", "--ctty", "env", "--default-signal=HUP,INT", *argv]
    run = subprocess.Popen(
        as_from_a_shell, cwd=user.home, env=user.env, stdin=terminal, stdout=terminal, stderr=terminal
    )
    try:
        deadline = time.monotonic() + 60
        while not (user.home / "started").exists():
            assert run.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        yield run, keyboard
    finally:
        run.kill()
        run.wait()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_run_cleanly(ralph: Path, user: User, stop: signal.Signals) -> None:
    with at_work(user, ralph, *RUN) as (run, _):
        run.send_signal(stop)
        assert run.wait(60) == 130
    assert (user.home / "tasks.md").read_text() == "- [ ] Parse dates\n"


def test_ctrl_c_reaches_ralph_once(ralph: Path, user: User) -> None:
    with at_work(user, ralph, *RUN) as (run, keyboard):
        # No launcher is left that could pass on a second one.
        [binary] = ralph.parent.glob("../lib/node_modules/ralph-loop-cli-*/bin/ralph")
        assert Path(f"/proc/{run.pid}/exe").samefile(binary)
        os.write(keyboard, b"\x03")
        assert run.wait(60) == 130


def test_a_run_under_nohup_outlives_its_terminal(ralph: Path, user: User) -> None:
    with at_work(user, "nohup", ralph, *RUN) as (run, _):
        run.send_signal(signal.SIGHUP)
        (user.home / "finish").touch()
        assert run.wait(60) == 0


def test_exit_codes_and_arguments_pass_through(ralph: Path, user: User) -> None:
    assert "it's $a *.md" in user.run(ralph, "run", "it's $a *.md", exits=1)
    user.run(ralph, "--no-such-flag", exits=2)
    user.run(ralph, "run", "tasks.md", "--command", "false", "--attempts", "1", exits=3)


def test_check_does_not_take_the_launcher_for_another_program(ralph: Path, user: User) -> None:
    user.env["PATH"] = f"{ralph.parent}:{user.env['PATH']}"
    assert "another program" not in user.run("ralph", "check", "tasks.md", "--command", "true")


def test_a_missing_binary_is_named(packages: Path, user: User) -> None:
    ralph = user.installs_with_npm(*packages.glob("ralph-loop-cli-[0-9]*.tgz"))
    assert f"needs the package ralph-loop-cli-{sys.platform}-" in user.run(ralph, "--version", exits=1)
