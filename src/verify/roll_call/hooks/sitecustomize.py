"""Makes unittest name each test's result, which it has no variable for. ralph puts this on a gate's PYTHONPATH."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # Every Python process of the gate loads this file, and `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

TAKEN = "RALPH_ROLL_CALL_TAKEN"


def results(result: Any) -> dict[str, str]:
    found = dict.fromkeys(result.__dict__.get("ralph_passed", []), "passed")
    for test, _ in result.skipped + result.expectedFailures:
        found[test.id()] = "skipped"
    for test in [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses:
        whole = getattr(test, "test_case", test)
        is_test = not type(whole).__module__.startswith("unittest.")
        found[whole.id()] = "failed" if is_test else "broken"
    return found


def watch(kind: Any) -> None:
    start, succeed, stop = kind.startTestRun, kind.addSuccess, kind.stopTestRun

    def start_run(self: Any) -> None:
        # A run that a test starts is that test's own affair.
        self.ralph_is_outermost = TAKEN not in os.environ
        os.environ[TAKEN] = "1"
        start(self)

    def add_success(self: Any, test: Any) -> None:
        self.__dict__.setdefault("ralph_passed", []).append(test.id())
        succeed(self, test)

    def stop_run(self: Any) -> None:
        stop(self)
        if self.__dict__.get("ralph_is_outermost"):
            os.environ.pop(TAKEN, None)
            for name, word in results(self).items():
                self.stream.write(f"\nralph roll call: {word} {name}")
            self.stream.write("\n")

    kind.startTestRun, kind.addSuccess, kind.stopTestRun = start_run, add_success, stop_run


class Finder:
    """Waits until unittest is imported, if it ever is."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec is not None:
            loader: Any = spec.loader
            load = loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                watch(module.TextTestResult)

            loader.exec_module = load_and_watch
        return spec


def load_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if PathFinder.find_spec("sitecustomize") is not None:
        sys.modules["ralph_roll_call"] = sys.modules.pop("sitecustomize")
        __import__("sitecustomize")


sys.meta_path.insert(0, Finder())
load_the_one_that_this_hides()
