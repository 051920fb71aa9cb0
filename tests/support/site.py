"""A host as a test sees it. Files and git are reached without thurbox's own transports."""

import json
import os
import subprocess
import sys
from pathlib import Path


class Site:
    def __init__(self, world, name, prefix, home):
        self.world = world
        self.name = name
        self.home = home
        self._prefix = prefix

    @property
    def host(self):
        return self.world.core.host(self.name)

    @property
    def tmux(self):
        return self.world.core.tmux(self.name)

    def run(self, *argv, stdin="", check=True):
        command = [*self._prefix, *map(str, argv)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd="/")
        assert not (check and done.returncode), f"{argv}: {done.stderr}"
        return done.stdout

    def sh(self, script, cwd=None, check=True):
        return self.run("sh", "-ec", f'cd "$1"\n{script}', "sh", cwd or self.home, check=check)

    def git(self, folder, *args, check=True):
        return self.run("git", "-C", folder, *args, check=check).rstrip("\n")

    def write(self, path, text):
        self.run("sh", "-c", 'mkdir -p "${1%/*}" && cat >"$1"', "sh", path, stdin=text)

    def read(self, path):
        return self.run("cat", path)

    def read_if_there(self, path):
        return self.run("cat", path, check=False)

    def exists(self, path):
        return self.run("sh", "-c", '[ -e "$1" ] && echo yes', "sh", path, check=False) == "yes\n"

    def commit(self, repo, files, message="Change files"):
        for name, text in files.items():
            self.write(f"{repo}/{name}", text)
        self.git(repo, "add", "-A")
        self.git(repo, "commit", "-qm", message)
        return self.git(repo, "rev-parse", "HEAD")

    def repo(self, name="app", branch="main", files=None):
        path = f"{self.home}/{name}"
        self.run("git", "init", "-q", "-b", branch, path)
        self.commit(path, files or {"README.md": "hello\n"}, "Start")
        return path

    def turns(self, session_id):
        """The prompts that a stand-in agent has taken, in order."""
        log = self.read_if_there(f"{self.home}/standin/{session_id}.turns")
        return [json.loads(line) for line in log.split("\n")[:-1]]

    def furnished(self):
        """With the user's dot files."""
        self.write(f"{self.home}/.gitconfig", (self.world.home / ".gitconfig").read_text())
        # /etc/profile resets PATH, as on a real host; this user's profile then sets their own.
        self.write(f"{self.home}/.profile", f"PATH='{self.world.env['PATH']}'\n")
        return self


class LocalSite(Site):
    """This machine, whose files are reached without starting a process for each."""

    def __init__(self, world):
        super().__init__(world, "local", [], str(world.home))

    def write(self, path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)

    def read(self, path):
        return Path(path).read_text()

    def read_if_there(self, path):
        return self.read(path) if self.exists(path) else ""

    def exists(self, path):
        return os.path.exists(path)


def private_home(world, name, *, hidden=True, size=None):
    """A folder, the command prefix that can see into it, and the environment of its user."""
    home = world.root / name
    home.mkdir()
    enter = []
    # macOS has no mount namespaces, so there the host only has a home of its own.
    if hidden and sys.platform == "linux":
        root = os.geteuid() == 0
        script = 'mount -t tmpfs -o "size=$2" tmpfs "$1" && echo ready && exec sleep 86400'
        unshare = ["unshare", "-m" if root else "-Urm", "sh", "-c", script, "sh"]
        holder = world.start([*unshare, home, size or "50%"], stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"ready\n", "unshare cannot make a mount namespace here"
        user = [] if root else ["-U", "--preserve-credentials"]
        enter = ["nsenter", "-t", str(holder.pid), "-m", *user]
    env = {**world.env, "HOME": home, "TMUX_TMPDIR": home}
    return str(home), enter, [f"{key}={value}" for key, value in env.items()]


def hidden_site(world, name="box", size=None):
    """An exec host whose home is a private mount, which this process cannot see into."""
    home, enter, environment = private_home(world, name, size=size)
    prefix = [*enter, "env", "-i", *environment]
    world.configure("hosts.toml", f'[[hosts]]\nname = "{name}"\nexec = {json.dumps(prefix)}')
    return Site(world, name, prefix, home).furnished()
