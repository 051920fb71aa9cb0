"""Container templates: folders under `containerfiles/`, each with a Containerfile."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from thurbox import agents
from thurbox.config.atomic import replace_file
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.ops.core import Core
from thurbox.ops.sessions.boxes.file_names import check_file_name

DEFAULT, CONTAINERFILE = "default", "Containerfile"


def list_templates(core: Core) -> list[dict[str, Any]]:
    folders = sorted(path.parent for path in _root(core).glob(f"[!.]*/{CONTAINERFILE}"))
    return [{"name": folder.name, "files": _files(folder)} for folder in folders]


def get_template(core: Core, name: str) -> dict[str, Any]:
    folder = template_folder(core, name)
    files = _files(folder)
    return {
        "name": name,
        "path": str(folder),
        "containerfile_content": (folder / CONTAINERFILE).read_text("utf-8-sig"),
        "support_files": [file for file in files if file != CONTAINERFILE],
        "files": files,
    }


def set_template(
    core: Core,
    name: str,
    containerfile_content: str,
    support_files: Sequence[tuple[str, bytes]] = (),
) -> dict[str, Any]:
    """Write a template's files. Support files that are not named stay as they are."""
    folder = _root(core) / check_file_name(name, "template")
    if not containerfile_content.strip():
        raise UsageError("the Containerfile is empty; it needs at least a FROM line")
    files: Mapping[str, bytes] = {
        check_file_name(n, "file", hidden=True): c for n, c in support_files
    }
    if len(files) < len(support_files) or CONTAINERFILE.lower() in map(str.lower, files):
        raise UsageError(f"each support file needs a name of its own, and not {CONTAINERFILE}")
    with core.lock(template_lock(name)).held():
        for filename, content in {**files, CONTAINERFILE: containerfile_content.encode()}.items():
            mode = 0o755 if content.startswith(b"#!") else 0o644
            replace_file(folder / filename, content, mode)
            (folder / filename).chmod(mode)  # COPY keeps it, so the umask must not decide it.
    return {"name": name, "files": _files(folder)}


def delete_template(core: Core, name: str) -> dict[str, Any]:
    """Delete a template. Containers that were made from it are not affected."""
    folder = template_folder(core, name)
    if folder.samefile(_root(core) / DEFAULT):
        raise ThurboxError("the default template cannot be deleted, but it can be edited")
    with core.lock(template_lock(name)).held():
        core.host().remove(str(folder))
    return {"deleted": True, "name": name}


def template_folder(core: Core, name: str) -> Path:
    folder = _root(core) / check_file_name(name, "template")
    if not (folder / CONTAINERFILE).is_file():
        known = ", ".join(template["name"] for template in list_templates(core))
        raise NotFound(f"no container template named {name!r}; there are: {known}")
    return folder


def template_lock(name: str) -> str:
    """The name of the lock that is held while a template is changed or built."""
    return f"template-{name}"


def version_of(folder: Path) -> str:
    """A hash of a template, which changes exactly when the template does."""
    digest = hashlib.sha256()
    for name in _files(folder):
        with (folder / name).open("rb") as file:
            facts = (
                name,
                os.access(file.name, os.X_OK),
                hashlib.file_digest(file, "sha256").digest(),
            )
        digest.update(repr(facts).encode())
    return digest.hexdigest()[:16]


def _root(core: Core) -> Path:
    root = core.paths.data_dir / "containerfiles"
    if not (default := root / DEFAULT / CONTAINERFILE).exists():
        replace_file(default, Path(agents.__file__).with_name(CONTAINERFILE).read_bytes(), 0o644)
    return root


def _files(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
