"""What the tests of `sio deploy` share: the step counter, and a program with a little of everything."""

import shutil

from live import LiveTest
from support import ROOT

WEARABLE = ROOT / "examples/wearable"

METERS = """
readings :: Stream Int
readings = streamSource "readings"

factors :: [Int]
factors = table "factors"

main = readings |> streamScan (+) 0 |> streamGather
  |> streamNamed "all" |> streamMap (\\(device, n) -> (device, parameter "unit" "", n * product factors)) |> streamSink
"""
METERS_CATALOG = """
nodes:
  meter: { fleet: 2, speed: 0.5 }
  Hub_1: { has: [disk], memory: 1 GB, address: "hub.example:7200" }
sources:
  readings: { node: meter, uri: "%(readings)s", rate: 100/s, service: 1ms }
  factors: { uri: tables/factors.jsonl }
sinks:
  main: { node: Hub_1, uri: "%(results)s" }
"""


class DeployTest(LiveTest):
    def deploy_steps(self, system, *flags):
        """Gives the answer, which is the interpreter's."""
        for name in ("steps.sio", "steps.yaml"):
            shutil.copy(WEARABLE / name, self.folder)
        self.write("walk.csv", self.call("awk", "-f", WEARABLE / "walk.awk").stdout)
        self.sio("deploy", "steps.sio", "--in=walk.csv", f"--to={system}", "-o", "out", *flags)
        answer = self.sio("run", "steps.sio", "--in=walk.csv", "--backend=interp", "--catalog=/dev/null").stdout
        self.assertGreater(sum(map(int, answer.split())), 50)
        return answer

    def deploy_meters(self, system, *flags, readings="${SIO_INSTANCE}.jsonl", results="results/${NAME}.jsonl",
                      status=0):
        self.write("meters.sio", METERS)
        self.write("meters.yaml", METERS_CATALOG % {"readings": readings, "results": results})
        self.write("tables/factors.jsonl", "2\n5\n")
        self.write("meter1.jsonl", "1\n2\n")
        self.write("meter2.jsonl", "30\n")
        return self.sio("deploy", "meters.sio", f"--to={system}", "-o", "out", *flags, status=status)
