"""Three releases, as wheels and as commits, and the installers that users have.

`last` is the last real release, `old` is this tree, and `new` is a made-up successor.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import released
from tests.support.world import BIN

CHECKOUT = Path(__file__).parents[2]
NEXT_VERSION = "99.0.0"

# Any two releases differ somewhere. These differ everywhere, so that no mixture goes unnoticed.
_GUARD = f"""
assert __import__("thurbox").__version__ == "{NEXT_VERSION}", "the old version imported the new"
"""
_MIGRATION = """def up(migrator, db):
    db.execute_sql("ALTER TABLE session ADD COLUMN novelty TEXT")
"""
_TOP_FILES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore")
_FINDS_THE_INDEX = re.compile(r"PATH|(PIP|UV|SSL)_.*|REQUESTS_CA_BUNDLE|(?i:.*_proxy)")


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
    return done.stdout


class Releases:
    def __init__(self, folder):
        self.env = {key: os.environ[key] for key in os.environ if _FINDS_THE_INDEX.fullmatch(key)}
        self.env |= {"HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
        self.env |= {"PIPX_SHARED_LIBS": str(folder / "pip"), "PIPX_DEFAULT_BACKEND": "pip"}
        self._python = _other_python()
        self.repository = folder / "thurbox"
        self.repository.mkdir()
        self._git("init", "-q", "-b", "main")
        released.unpack(self.repository, "thurbox", *_TOP_FILES)
        self.wheels = {"last": self._release("last")}

        shutil.rmtree(package := self.repository / "thurbox")
        shutil.copytree(CHECKOUT / "thurbox", package, ignore=shutil.ignore_patterns("__pycache__"))
        for name in _TOP_FILES:
            shutil.copy(CHECKOUT / name, self.repository)
        self.wheels["old"] = self._release("old")

        for module in package.rglob("*.py"):
            module.write_text(module.read_text() + _GUARD)
        (package / "__init__.py").write_text(f'__version__ = "{NEXT_VERSION}"\n')
        self.next_format = len(list(package.glob("store/migrations/[0-9]*.py"))) + 1
        (package / f"store/migrations/{self.next_format:04}_novelty.py").write_text(_MIGRATION)
        self.wheels["new"] = self._release("new")

    def source(self, kind, release):
        """What to give an installer. The git URL stays the same, and its branch moves."""
        self._git("reset", "-q", "--hard", release)
        return f"git+file://{self.repository}" if kind == "git" else self.wheels[release]

    def install(self, world, command, kind, release):
        """Run an installer's command lines, in the world's home."""
        words = {
            "SOURCE": self.source(kind, release),
            "THIS": sys.executable,
            "OTHER": self._python,
        }
        for line in command.split(" && "):
            program, *args = (words.get(word, word) for word in line.split())
            run(BIN / program, *args, env={**self.env, "HOME": str(world.home)}, cwd=world.home)

    def _release(self, name):
        self._git("add", "-A")
        self._git(
            "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", name
        )
        self._git("tag", name)
        dist = self.repository.with_name(name)
        run(
            BIN / "uv",
            "build",
            "--python",
            sys.executable,
            "-o",
            dist,
            self.repository,
            env=self.env,
        )
        return next(dist.glob("*.whl"))  # It was built from the source distribution.

    def _git(self, *args):
        run("git", "-C", self.repository, *args, env=self.env)


def _other_python():
    names = (f"python3.{minor}" for minor in range(20, 10, -1) if minor != sys.version_info.minor)
    for name in filter(None, (os.environ.get("OTHER_PYTHON"), *names)):
        path = shutil.which(name)
        if path and not subprocess.run([path, "-V"], capture_output=True).returncode:
            return path
    raise AssertionError("install a second version of Python, or name one in OTHER_PYTHON")
