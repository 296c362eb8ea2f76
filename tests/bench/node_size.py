#!/usr/bin/env python3
"""usage: node_size.py SIO. The size of the step counter as one node, for each target whose compiler is installed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent.parent.parent / "examples/wearable/steps.sio"
WAYS = {"static": ("static", "{}"), "dynamic": ("dynamic", "{}"), "only csv": ("dynamic", "{features: [csv]}")}


def size_of(sio, folder, target, linking, node):
    Path(folder, "steps.yaml").write_text(f"nodes: {{main: {node}}}")
    command = [sio, "build", "steps.sio", "-o", ".", "--target", target, "--linking", linking, "--no-cache"]
    done = subprocess.run(command, cwd=folder, env={**os.environ, "CFLAGS": ""}, capture_output=True, check=False)
    return "not built" if done.returncode else f"{Path(folder, 'main').stat().st_size / 1000:.1f} kB"


def main(sio):
    print(f"{'step counter':14}" + "".join(f"{name:>14}" for name in WAYS))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(PROGRAM, folder)
        for target in ("x86_64", "aarch64", "armv7", "armv6"):
            sizes = [size_of(Path(sio).resolve(), folder, target, *way) for way in WAYS.values()]
            print(f"  {target:12}" + "".join(f"{size:>14}" for size in sizes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
