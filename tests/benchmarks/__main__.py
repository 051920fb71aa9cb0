"""Print the speed table: `python -m tests.benchmarks [ROW...]`. Run it on a quiet machine."""

import argparse
import importlib
import os
import pkgutil
import platform
import subprocess

from tests import benchmarks
from tests.benchmarks.figures import BENCHMARKS, HEADINGS, print_row
from tests.support.world import World


def main():
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name.startswith("bench_"):
            importlib.import_module(f"{benchmarks.__name__}.{module.name}")
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(BENCHMARKS))
    rows = parser.parse_args().rows or list(BENCHMARKS)
    if unknown := [row for row in rows if row not in BENCHMARKS]:
        parser.error(f"no row named {unknown[0]!r}; there are: {', '.join(BENCHMARKS)}")
    tmux = subprocess.check_output(["tmux", "-V"], text=True).strip()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}, {tmux}\n")
    print_row(HEADINGS)
    for row in rows:
        with World() as world:
            for figure in BENCHMARKS[row](world):
                print_row(figure.cells())


main()
