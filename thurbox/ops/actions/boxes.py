"""Container templates, VMs and their images."""

from collections.abc import Callable, Sequence
from typing import Annotated

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.sessions.boxes import box_requests, templates, vm_downloads, vm_images

TemplateName = Annotated[str, "The template's name."]


@action("vm list", tool="list_vms")
def list_vms(
    core: Core, project: Annotated[str | None, "Only those of this project, by id or name."] = None
) -> list[Json]:
    """List the virtual machines that sessions run in."""
    return box_requests.list_vms(core, project)


@action("vm get", tool="get_vm")
def get_vm(core: Core, vm: Annotated[str, "The VM's id, or its session's id or name."]) -> Json:
    """Get one virtual machine: its state, ssh port, image and size."""
    return box_requests.get_vm(core, vm)


@action("containerfile list", tool="list_containerfile_templates")
def list_templates(core: Core) -> list[Json]:
    """List the templates that create_session's `container` can name, with the files of each."""
    return templates.list_templates(core)


@action("containerfile get", tool="get_containerfile_template")
def get_template(core: Core, name: TemplateName) -> Json:
    """Get a template's Containerfile, and the names of its support files."""
    return templates.get_template(core, name)


@action("containerfile set")
def set_template(
    core: Core, name: str, content: str, support_files: Sequence[tuple[str, bytes]] = ()
) -> Json:
    """Make or replace a template. Support files that are not named stay as they are."""
    return templates.set_template(core, name, content, support_files)


@action("containerfile delete", tool="delete_containerfile_template")
def delete_template(core: Core, name: TemplateName) -> Json:
    """Delete a container template for good. `default` cannot be deleted."""
    return templates.delete_template(core, name)


@action("vm-image list", tool="list_vm_images")
def list_images(core: Core) -> list[Json]:
    """List the downloaded images that create_session's `vm` can name."""
    return vm_images.list_images(core)


@action("vm-image download")
def download_image(
    core: Core,
    url: str,
    filename: str | None,
    checksum: str | None,
    on_progress: Callable[[int, int | None], None],
) -> Json:
    """Download a cloud image. `on_progress` gets the bytes so far, and the total if it is known."""
    return vm_downloads.download_image(core, url, filename, checksum, on_progress)


@action("vm-image delete", tool="delete_vm_image")
def delete_image(core: Core, filename: Annotated[str, "A name from list_vm_images."]) -> Json:
    """Delete a downloaded VM image for good. One that a VM uses is refused."""
    return vm_images.delete_image(core, filename)
