"""The user's three configuration files: read on first use, and again when saved."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from thurbox.config.agents import AgentsFile
from thurbox.config.atomic import replace_file
from thurbox.config.hosts import HostsFile
from thurbox.config.settings import Settings
from thurbox.config.typed_toml import as_text, parse
from thurbox.errors import ConfigError

T = TypeVar("T")

FILE_NAMES = ("settings.toml", "agents.toml", "hosts.toml")
_MOST_READ = 1024 * 1024  # Enough to tell that a file is over the limit.


class Config:
    """The contents of settings.toml, agents.toml and hosts.toml."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[str, Any] = {}
        self._stamps: list[int] = []

    @property
    def settings(self) -> Settings:
        return self._get("settings.toml", Settings)

    @property
    def agents(self) -> AgentsFile:
        return self._get("agents.toml", AgentsFile)

    @property
    def hosts(self) -> HostsFile:
        return self._get("hosts.toml", HostsFile)

    def reload(self) -> list[ConfigError]:
        """Read every file again. One with a mistake keeps its last good contents."""
        fresh, mistakes = Config(self.folder), []
        for name in FILE_NAMES:
            try:
                self._loaded[name] = getattr(fresh, name.removesuffix(".toml"))
            except ConfigError as mistake:
                mistakes.append(mistake)
        return mistakes

    def reload_if_saved(self) -> None:
        """Reload if a file was saved, ignoring mistakes. For a program with nobody to tell."""
        if self._were_saved():
            self.reload()

    def watch(self, stop: threading.Event) -> Iterator[list[ConfigError]]:
        """Reload after each save, and yield the mistakes found, until `stop` is set."""
        import watchfiles

        self.folder.mkdir(parents=True, exist_ok=True)
        # Dotfile managers link these files, and a save then touches only the link's target.
        targets = {(self.folder / name).resolve() for name in FILE_NAMES}
        names = {*FILE_NAMES, *(target.name for target in targets)}
        folders = {self.folder, *(t.parent for t in targets if t.parent.is_dir())}
        self._were_saved()
        yield self.reload()  # A save may have come while watchfiles was being imported.
        # Timeouts find a save that came before the watcher was in place.
        for changes in watchfiles.watch(
            *folders,
            watch_filter=lambda _, path: Path(path).name in names,
            stop_event=stop,
            recursive=False,
            step=200,
            rust_timeout=1000,
            yield_on_timeout=True,
        ):
            if self._were_saved() or changes:
                yield self.reload()

    def set_setting(self, key: str, value: str) -> None:
        """Change one top-level key of settings.toml, keeping the user's comments and layout."""
        import tomlkit

        path = (self.folder / "settings.toml").resolve()
        before = _read(path)
        parse(str(path), before, Settings)
        document = tomlkit.parse(as_text(before))
        if key in document:
            document[key] = value
        # A new one goes first. Last, it would join any table that is later uncommented above it.
        new = {} if key in document else {key: value}
        after = (tomlkit.dumps(new) + tomlkit.dumps(document)).encode()
        settings = parse(str(path), after, Settings)
        replace_file(path, after, path.stat().st_mode if before else 0o600)
        self._loaded["settings.toml"] = settings

    def _were_saved(self) -> bool:
        """Whether any of the files was saved since this was last asked."""
        before, self._stamps = self._stamps, [_stamp(self.folder / name) for name in FILE_NAMES]
        return self._stamps != before

    def _get(self, name: str, shape: type[T]) -> T:
        if name not in self._loaded:
            path = self.folder / name
            if content := _read(path):
                self._loaded[name] = parse(str(path), content, shape)
            else:
                self._loaded[name] = shape()
        loaded: T = self._loaded[name]
        return loaded


def _stamp(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MOST_READ)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
