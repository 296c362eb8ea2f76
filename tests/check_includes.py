#!/usr/bin/env python3
"""Checks that includes point up the tables of folders in docs/architecture.md, that the runtime's modules form no
cycle, and that no folder is too full."""

import collections
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOPS = ("compiler", "codegen", "grammar", "runtime")
SUFFIXES = {".c", ".h", ".def", ".l", ".y"}
MOST_SOURCES = 20

Includes = dict[str, list[tuple[int, str]]]


def read_folders() -> list[str]:
    """In the order of the tables, and of each of their rows."""
    rows = re.findall(r"^\| (`[\w/]+/`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    return [folder for row in rows for folder in re.findall(r"`([\w/]+/)`", row)]


def read_includes() -> Includes:
    """For each file, the line and the path of each of its includes."""
    paths = sorted(path for top in TOPS for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES)
    return {path.relative_to(ROOT).as_posix():
            [(number, found[1]) for number, line in enumerate(path.read_text().splitlines(), 1)
             if (found := re.match(r'\s*#\s*include\s*"([^"]+)"', line))] for path in paths}


def folder_of(path: str, folders: list[str]) -> str | None:
    return max((folder for folder in folders if path.startswith(folder)), key=len, default=None)


def find_wrong_directions(includes: Includes, folders: list[str]) -> Iterator[str]:
    for folder in folders:
        if not (ROOT / folder).is_dir():
            yield f"docs/architecture.md: error: there is no folder {folder}"
    for name, paths in includes.items():
        own = folder_of(name, folders)
        if own is None:
            yield f"{name}: error: its folder is not in the tables of docs/architecture.md"
            continue
        for number, path in paths:
            other = folder_of(path, folders)
            if ".." in path or other is None or folders.index(other) > folders.index(own):
                yield f"{name}:{number}: error: {own} may not include {path}; see docs/architecture.md"


def find_cycle(includes: Includes) -> Iterator[str]:
    """A module is a header with its source file."""
    needs: dict[str, set[str]] = collections.defaultdict(set)
    for name, paths in includes.items():
        module = name.rpartition(".")[0]
        if name.startswith("runtime/"):
            needs[module] |= {path.rpartition(".")[0] for _, path in paths} - {module}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as cycle:
        yield "error: these modules include each other: " + ", ".join(cycle.args[1])


def find_full_folders() -> Iterator[str]:
    counts = collections.Counter(path.parent for top in (*TOPS, "tests") for path in (ROOT / top).rglob("*.c"))
    for folder, count in counts.items():
        if count > MOST_SOURCES:
            yield f"{folder.relative_to(ROOT)}: error: it has {count} .c files; split it at {MOST_SOURCES}"


if __name__ == "__main__":
    found = read_includes()
    faults = [*find_wrong_directions(found, read_folders()), *find_cycle(found), *find_full_folders()]
    sys.exit("\n".join(faults) or None)
