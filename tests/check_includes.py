#!/usr/bin/env python3
"""Checks that includes point one way: up the table of folders in docs/architecture.md, or into runtime/."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNTIME = "runtime/"
TOPS = ("compiler", "codegen", "grammar", "runtime")
SUFFIXES = {".c", ".h", ".def", ".l", ".y"}


def read_folders() -> list[str]:
    """In the order of the table, and of each of its rows."""
    rows = re.findall(r"^\| (`[\w/]+/`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    return [folder for row in rows for folder in re.findall(r"`([\w/]+/)`", row)]


def folder_of(path: str, folders: list[str]) -> str | None:
    return max((folder for folder in folders if path.startswith(folder)), key=len, default=None)


def may_include(own: str, other: str | None, folders: list[str]) -> bool:
    if other in (own, RUNTIME):
        return True
    return own != RUNTIME and other is not None and folders.index(other) < folders.index(own)


def find_faults(folders: list[str]) -> Iterator[str]:
    for folder in folders:
        if not (ROOT / folder).is_dir():
            yield f"docs/architecture.md: error: there is no folder {folder}"
    for path in sorted(path for top in TOPS for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES):
        name = path.relative_to(ROOT).as_posix()
        own = folder_of(name, folders)
        if own is None:
            yield f"{name}: error: its folder is not in the table of docs/architecture.md"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            included = re.match(r'\s*#\s*include\s*"([^"]+)"', line)
            if included and (".." in included[1] or not may_include(own, folder_of(included[1], folders), folders)):
                yield f"{name}:{number}: error: {own} may not include {included[1]}; see docs/architecture.md"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(read_folders())) or None)
