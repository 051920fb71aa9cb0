from typing import Annotated

from pydantic import BaseModel

from thurbox.mcp.framework import Json, Toolset, about, core
from thurbox.ops.actions import boxes
from thurbox.ops.state.watching import interruption

tools = Toolset("Containers and VMs", "containerfile", "vm", "vm-image")


class SupportFile(BaseModel, extra="forbid"):
    filename: str
    content: str


@tools.tool("destroys")
def set_containerfile_template(
    name: Annotated[str, about("The template's name.")],
    containerfile_content: Annotated[str, about("The whole Containerfile.")],
    support_files: Annotated[list[SupportFile] | None, about("Files for it to COPY.")] = None,
) -> Json:
    """Make or replace a container template. Support files that are not named stay as they are."""
    files = [(file.filename, file.content.encode()) for file in support_files or ()]
    return boxes.set_template(core(), name, containerfile_content, files)


@tools.tool("adds")
def download_vm_image(
    url: Annotated[str, about("The HTTPS address of a cloud image.")],
    filename: Annotated[str | None, about("By default, the end of the address.")] = None,
    checksum: Annotated[str | None, about("The SHA-256 or SHA-512 it must have, in hex.")] = None,
) -> Json:
    """Download a VM image, and return when it is whole. That can take minutes."""
    return boxes.download_image(
        core(), url, filename, checksum, on_progress=lambda *_: interruption.get()()
    )
