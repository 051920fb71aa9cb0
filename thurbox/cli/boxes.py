"""`containerfile`, `vm`, `vm-image` and `session fetch`."""

import os
import signal
import sys
from typing import BinaryIO

import click

from thurbox.cli.framework import MIB, REF, Group, core, find, read_file, read_text_file, verb
from thurbox.cli.output import show, size

_MAX_FILE_BYTES = 16 * MIB

containerfile = Group("containerfile", help="The templates that containers are built from.")
vm = Group("vm", help="The VMs that sessions run in.")
vm_image = Group("vm-image", help="The cloud images that VMs start from.")


@containerfile.command("list")
def list_templates() -> None:
    """List templates and their files."""
    from thurbox.ops.actions import boxes

    show(boxes.list_templates(core()))


@containerfile.command("get")
@click.argument("name")
def get_template(name: str) -> None:
    """Print a template's Containerfile."""
    from thurbox.ops.actions import boxes

    template = boxes.get_template(core(), name)
    show(template, template["containerfile_content"].rstrip())


@containerfile.command("set")
@click.argument("name")
@click.argument("source", metavar="FILE", type=click.File("rb"))
@click.argument("support", metavar="[SUPPORT_FILE]...", type=click.File("rb"), nargs=-1)
def set_template(name: str, source: BinaryIO, support: tuple[BinaryIO, ...]) -> None:
    """Create or change a template. FILE becomes its Containerfile; - reads standard input."""
    from thurbox.ops.actions import boxes

    files = [(os.path.basename(file.name), read_file(file, _MAX_FILE_BYTES)) for file in support]
    content = read_text_file(source, _MAX_FILE_BYTES).decode()
    show(boxes.set_template(core(), name, content, files))


@containerfile.command("delete")
@click.argument("name")
def delete_template(name: str) -> None:
    """Delete a template. Its containers go on."""
    from thurbox.ops.actions import boxes

    show(boxes.delete_template(core(), name), f"Deleted {name}.")


@vm.command("list")
@click.option("--project", help="Only those of this project.")
def list_vms(project: str | None) -> None:
    """List the VMs of sessions that are not deleted."""
    from thurbox.ops.actions import boxes

    columns = ("id", "session_id", "state", "ssh_port", "base_image")
    show(boxes.list_vms(core(), project), columns=columns)


@vm.command("get")
@click.argument("ref", metavar="VM", type=REF)
def get_vm(ref: str) -> None:
    """Show a VM, given its id or its session."""
    from thurbox.ops.actions import boxes

    show(boxes.get_vm(core(), ref))


@vm_image.command("list")
def list_images() -> None:
    """List images."""
    from thurbox.ops.actions import boxes

    show(boxes.list_images(core()))


@vm_image.command()
@click.argument("url")
@click.option("--filename", help="By default, the end of the address.")
@click.option("--checksum", help="The SHA-256 or SHA-512 that it must have.")
def download(url: str, filename: str | None, checksum: str | None) -> None:
    """Download a cloud image over HTTPS."""
    from thurbox.ops.actions import boxes

    def report(done: int, total: int | None) -> None:
        if sys.stderr.isatty():
            of = f" of {size(total)} ({done * 100 // total}%)" if total else ""
            print(f"\x1b[K{size(done)}{of}", end="\r", file=sys.stderr, flush=True)

    for ending in (signal.SIGTERM, signal.SIGHUP):  # As Ctrl+C, so that the partial file goes.
        signal.signal(ending, signal.default_int_handler)
    try:
        image = boxes.download_image(core(), url, filename, checksum, report)
    finally:
        if sys.stderr.isatty():
            print("\x1b[K", end="", file=sys.stderr, flush=True)
    show(image, f"Downloaded {image['filename']} ({size(image['size_bytes'])}).")


@vm_image.command("delete")
@click.argument("filename")
def delete_image(filename: str) -> None:
    """Delete an image that no VM uses."""
    from thurbox.ops.actions import boxes

    show(boxes.delete_image(core(), filename), f"Deleted {filename}.")


@verb()
@click.argument("ref", type=REF)
def fetch(ref: str) -> None:
    """Fetch a boxed session's commits into a branch of your repository."""
    from thurbox.ops.actions import history

    show(history.fetch(core(), find(ref)))
