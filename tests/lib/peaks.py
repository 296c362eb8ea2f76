"""Measures the peak resident memory of nodes, through peaks.c. The nodes must be linked dynamically."""

import subprocess
from pathlib import Path


class Peaks:
    """Run the nodes with `environment` added to their own."""

    def __init__(self, folder):
        self.path, library = Path(folder) / "peaks", Path(folder) / "peaks.so"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", library],
                       check=True)
        self.environment = {"LD_PRELOAD": str(library), "PEAKS": str(self.path)}

    def read(self):
        """The bytes of each process that has exited, by name. Of a fleet, those of its largest device."""
        peaks = {}
        for name, kilobytes in map(str.split, self.path.read_text().splitlines()):
            peaks[name] = max(peaks.get(name, 0), 1024 * int(kilobytes))
        return peaks
