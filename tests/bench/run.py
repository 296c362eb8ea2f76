#!/usr/bin/env python3
"""Runs the benchmarks: every script in this folder that starts with #!, or those named.

    tests/bench/run.py SIO [NAME ...]

Each prints ratios that it measured within its own run. The exit status is 1 if one failed or gave a wrong answer.
"""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(sio, *names):
    scripts = {path.stem: path for path in sorted(HERE.glob("*.py"))
               if path.name != "run.py" and path.read_text().startswith("#!")}
    if unknown := set(names) - set(scripts):
        sys.exit(f"no benchmark {unknown.pop()}; there are {', '.join(scripts)}")
    failed = []
    for name in names or sorted(scripts, key=lambda name: name != "steps"):
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-B", scripts[name], sio], check=False).returncode:
            failed.append(name)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
