"""The cloud images under `images/`, from which VMs start."""

from pathlib import Path
from typing import Any

from thurbox.errors import NotFound, ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.sessions.boxes.file_names import check_file_name
from thurbox.store.boxes import QEMU, Box
from thurbox.store.database import db
from thurbox.store.sessions import Session

PARTIAL = ".partial"


def list_images(core: Core) -> list[dict[str, Any]]:
    sweep(core)
    return [described(path) for path in sorted(images_folder(core).glob("[!.]*")) if path.is_file()]


def image_path(core: Core, filename: str) -> Path:
    path = images_folder(core) / check_file_name(filename, "VM image")
    if not path.is_file():
        known = ", ".join(image["filename"] for image in list_images(core))
        advice = (
            f"there are: {known}" if known else "get one with `thurbox-cli vm-image download URL`"
        )
        raise NotFound(f"no VM image named {filename!r}; {advice}")
    return path


def delete_image(core: Core, filename: str) -> dict[str, Any]:
    with db.atomic():  # A new VM checks for its image in a transaction too.
        path = image_path(core, filename)
        for box in Box.select().where(Box.engine == QEMU):
            if (used := images_folder(core) / box.image).exists() and used.samefile(path):
                user = Session.get_or_none(
                    (Session.id == box.session_id) | (Session.host == box.host)
                )
                owner = f"the VM of {user.name}" if user else "a VM"
                raise ThurboxError(f"{owner} uses {filename}; delete and purge that session first")
        path.unlink()
    return {"deleted": True, "filename": filename}


def sweep(core: Core) -> None:
    """Remove what a download that was killed outright has left."""
    for partial in images_folder(core).glob(f".*{PARTIAL}"):
        with core.lock(f"image-{partial.name[1 : -len(PARTIAL)]}").held(wait=False) as abandoned:
            if abandoned:
                partial.unlink(missing_ok=True)


def images_folder(core: Core) -> Path:
    (root := core.paths.data_dir / "images").mkdir(0o700, exist_ok=True)
    return root


def described(path: Path) -> dict[str, Any]:
    return {"filename": path.name, "size_bytes": path.stat().st_size}
