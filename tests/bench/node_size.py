#!/usr/bin/env python3
"""usage: node_size.py SIO. The size of each node of the step counter, for each target whose compiler is installed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent.parent / "examples/wearable"
WAYS = {"static": ("static", False), "dynamic": ("dynamic", False), "few features": ("dynamic", True)}
# The catalogs of each plan, and the features that each of its nodes needs.
PLANS = [([], {"main": "csv"}), ([EXAMPLE / "steps.yaml"], {"watch": "csv", "phone": "none"})]


def sizes_of(sio, folder, target, plan, way):
    (catalogs, needs), (linking, is_small) = plan, way
    nodes = {node: {"features": [feature]} if is_small else {} for node, feature in needs.items()}
    Path(folder, "nodes.yaml").write_text(f"nodes: {nodes}")
    command = [sio, "build", "steps.sio", "-o", ".", "--target", target, "--linking", linking, "--no-cache",
               *(f"--catalog={catalog}" for catalog in [*catalogs, "nodes.yaml"])]
    done = subprocess.run(command, cwd=folder, env={**os.environ, "CFLAGS": ""}, capture_output=True, check=False)
    return ["not built" if done.returncode else f"{Path(folder, node).stat().st_size / 1000:.1f} kB" for node in needs]


def main(sio):
    print(f"{'step counter':18}" + "".join(f"{name:>14}" for name in WAYS))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(EXAMPLE / "steps.sio", folder)
        for target in ("x86_64", "aarch64", "armv7", "armv6"):
            for plan in PLANS:
                columns = [sizes_of(Path(sio).resolve(), folder, target, plan, way) for way in WAYS.values()]
                for node, *sizes in zip(plan[1], *columns):
                    print(f"  {target:9}{node:7}" + "".join(f"{size:>14}" for size in sizes), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
