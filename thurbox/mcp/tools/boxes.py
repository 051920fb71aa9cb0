from typing import Annotated

from pydantic import BaseModel

from thurbox.mcp.framework import Json, Toolset, about, core
from thurbox.ops.sessions.boxes import box_requests, templates, vm_images
from thurbox.ops.state.watching import interruption

tools = Toolset("Containers and VMs")

TemplateName = Annotated[str, about("The template's name.")]


class SupportFile(BaseModel, extra="forbid"):
    filename: str
    content: str


@tools.tool("reads")
def list_vms(
    project: Annotated[str | None, about("Only those of this project, by id or name.")] = None,
) -> list[Json]:
    """List the virtual machines that sessions run in."""
    return box_requests.list_vms(core(), project)


@tools.tool("reads")
def get_vm(vm: Annotated[str, about("The VM's id, or its session's id or name.")]) -> Json:
    """Get one virtual machine: its state, ssh port, image and size."""
    return box_requests.get_vm(core(), vm)


@tools.tool("reads")
def list_containerfile_templates() -> list[Json]:
    """List the templates that create_session's `container` can name, with the files of each."""
    return templates.list_templates(core())


@tools.tool("reads")
def get_containerfile_template(name: TemplateName) -> Json:
    """Get a template's Containerfile, and the names of its support files."""
    return templates.get_template(core(), name)


@tools.tool("destroys")
def set_containerfile_template(
    name: TemplateName,
    containerfile_content: Annotated[str, about("The whole Containerfile.")],
    support_files: Annotated[list[SupportFile] | None, about("Files for it to COPY.")] = None,
) -> Json:
    """Make or replace a container template. Support files that are not named stay as they are."""
    files = [(file.filename, file.content.encode()) for file in support_files or ()]
    return templates.set_template(core(), name, containerfile_content, files)


@tools.tool("destroys")
def delete_containerfile_template(name: TemplateName) -> Json:
    """Delete a container template for good. `default` cannot be deleted."""
    return templates.delete_template(core(), name)


@tools.tool("reads")
def list_vm_images() -> list[Json]:
    """List the downloaded images that create_session's `vm` can name."""
    return vm_images.list_images(core())


@tools.tool("adds")
def download_vm_image(
    url: Annotated[str, about("The HTTPS address of a cloud image.")],
    filename: Annotated[str | None, about("By default, the end of the address.")] = None,
    checksum: Annotated[str | None, about("The SHA-256 or SHA-512 it must have, in hex.")] = None,
) -> Json:
    """Download a VM image, and return when it is whole. That can take minutes."""
    return vm_images.download_image(
        core(), url, filename, checksum, on_progress=lambda *_: interruption.get()()
    )


@tools.tool("destroys")
def delete_vm_image(filename: Annotated[str, about("A name from list_vm_images.")]) -> Json:
    """Delete a downloaded VM image for good. One that a VM uses is refused."""
    return vm_images.delete_image(core(), filename)
