"""Someone who installs ralph, far from the checkout and with a cleared environment."""

import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]

# The only programs on the user's PATH, so that ralph finds no agent CLI of this machine.
TOOLS = "awk cat cut dirname env git grep head ls mkdir mv node nohup npm rm sed setsid sh sleep sort tail touch tr wc"


class User:
    def __init__(self, scratch: Path) -> None:
        tools = scratch / "tools"
        tools.mkdir()
        for name in TOOLS.split():
            found = shutil.which(name)
            assert found, f"{name} is missing: run .ci/install"
            (tools / name).symlink_to(found)
        self.home = scratch / "my home"
        self.home.mkdir()
        self.env = {
            "PATH": str(tools),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "RALPH_PORT": "0",
            "RALPH_DECISION_PORT": "off",
        }

    def run(self, *argv: str | Path, exits: int = 0) -> str:
        """What the command printed, on both streams."""
        ran = subprocess.run(
            argv,
            cwd=self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        assert ran.returncode == exits, ran.stdout
        return ran.stdout

    def finishes_the_demo(self, ralph: Path) -> None:
        self.run(ralph, "demo", "demo")
        assert self.run("sh", "demo/blog.sh", "slug", "Hello, World!") == "hello-world\n"

    def installs_with_npm(self, *tarballs: Path) -> Path:
        prefix = self.home / "npm"
        self.run("npm", "install", "--global", "--offline", "--ignore-scripts", "--prefix", prefix, *tarballs)
        return prefix / "bin/ralph"
