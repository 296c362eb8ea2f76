"""Runs the commands in each example's README, and checks the answers against ones worked out here."""

import csv
import itertools
import json
import math
import re
import shutil
import statistics
import unittest
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

from support import ROOT, SHARED, SIO, SioTest, needs_shared

EXAMPLES = ROOT / "examples"


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def stamp(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def past_eight(minute, second=0):
    return f"2024-05-01T08:{minute:02}:{second:02}.000Z"


def grouped(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class ExampleTest(SioTest):
    def follow(self, name):
        """Runs a README's commands in a copy of its folder, and gives what each `sio run` printed."""
        shutil.copytree(EXAMPLES / name, self.folder, dirs_exist_ok=True)
        self.environment["PATH"] = f"{Path(SIO).parent}:{self.environment['PATH']}"
        commands = re.search(r"```sh\n(.*?)```", (self.folder / "README.md").read_text(), re.S)[1].splitlines()
        outputs = [(command, self.call("sh", "-c", command).stdout) for command in commands]
        return [parsed(output) for command, output in outputs if command.startswith("sio run")]

    def rows(self, name):
        with open(self.folder / name) as file:
            return list(csv.DictReader(file))


class SmallExamplesTest(ExampleTest):
    def test_each_example_is_listed_and_tested(self):
        folders = {path.name for path in EXAMPLES.iterdir() if path.is_dir()}
        self.assertEqual(set(re.findall(r"^\| \[(\w+)\]", (EXAMPLES / "README.md").read_text(), re.M)), folders)
        tests = Path(__file__).read_text() + (ROOT / "tests/system/build/slow_target.py").read_text()
        self.assertEqual(set(re.findall(r'follow\("(\w+)"\)', tests)), folders)

    def test_embedding(self):
        self.follow("embedding")
        self.assertEqual(self.call("build/from_c").stdout, "dairy is at -9.0\ndairy has recovered\n")

    def test_driver(self):
        self.follow("driver")
        self.assertEqual((self.folder / "lamp").read_text(), "1\n")

    def test_basics(self):
        twos, threes = range(2, 13, 2), range(3, 13, 3)
        self.assertEqual(self.follow("basics"), [sorted([*twos, *threes]), [list(pair) for pair in zip(twos, threes)],
                                                 list(itertools.accumulate(twos)),
                                                 ["#four", "#six", "#four", "#four", "#six"]])

    def test_downsample(self):
        [got] = self.follow("downsample")
        minutes = grouped(self.rows("readings.csv"), lambda row: (int(row["ts"]) // 60, row["device"]))
        temps = {key: [float(row["temp"]) for row in rows] for key, rows in minutes.items()}
        self.assertEqual(got, [{"minute": stamp(minute * 60), "device": device, "count": 60, "low": min(values),
                                "mean": sum(values) / 60, "high": max(values)}
                               for (minute, device), values in sorted(temps.items())])

    def test_alarm(self):
        self.assertEqual(self.follow("alarm"), [[{"ts": past_eight(15), "freezer": "dairy", "alarm": "raised"},
                                                 {"ts": past_eight(22), "freezer": "dairy", "alarm": "cleared"}]])

    def test_silent(self):
        self.assertEqual(self.follow("silent"), [[{"device": "shed", "lastSeen": past_eight(1, 40), "battery": 75},
                                                  {"device": "pond", "lastSeen": past_eight(6, 20), "battery": 1}]])

    def test_pairing(self):
        [got] = self.follow("pairing")
        self.assertEqual([tuple(row.values()) for row in got], [
            (past_eight(0, 3), "kitchen", 20, 50, 9.3), (past_eight(0, 5), "bath", 25, 80, 21.3),
            (past_eight(1, 5), "bath", 25, 90, 23.2), (past_eight(2, 3), "kitchen", 22, 50, 11.1),
            (past_eight(2, 5), "bath", 25, 100, 25)])

    def test_runs(self):
        [got] = self.follow("runs")
        self.assertEqual([tuple(row.values()) for row in got], [("press", past_eight(0), 120, 120 * 4000, 4000),
                                                                ("lathe", past_eight(1), 180, 2500 + 159 * 1500, 2500),
                                                                ("press", past_eight(5), 120, 120 * 4000, 4000)])

    def test_wearable(self):
        [got] = self.follow("wearable")
        still = [(row["ts"][:18], round(math.hypot(*(int(row[axis]) for axis in "xyz"))))
                 for row in self.rows("walk.csv") if row["vibe"] == "0"]
        steps = Counter(window for (_, old), (window, new) in zip(still, still[1:]) if old > 1250 >= new)
        self.assertEqual(got, list(steps.values()))

    def test_pump(self):
        def resonance(rpm):
            ratios = [harmonic * rpm / 60 / 310 for harmonic in range(1, 41)]
            return sum(1 / math.hypot(1 - ratio ** 2, 0.05 * ratio) for ratio in ratios)

        [got] = self.follow("pump")
        readings = [(int(row["rpm"]), float(row["shake"])) for row in self.rows("sensor.csv")]
        self.assertEqual([(row["rpm"], row["shake"]) for row in got],
                         [(rpm, shake) for rpm, shake in readings if shake > 6 and resonance(rpm) > 60])
        self.assertTrue(got)

    def test_meters(self):
        [got] = self.follow("meters")
        rows = [row for row in self.rows("north.csv") + self.rows("south.csv") if int(row["watts"]) > 0]
        minutes = [[int(row["watts"]) for row in minute]
                   for _, minute in sorted(grouped(rows, lambda row: int(row["ts"]) // 60000).items())]
        self.assertEqual(got, [{"readings": len(watts), "total": sum(watts), "peak": max(watts)} for watts in minutes])

    def test_tracker(self):
        [got] = self.follow("tracker")
        fixes = [(math.radians(float(row["lat"])), math.radians(float(row["lon"]))) for row in self.rows("drive.csv")]
        # Over a few metres the Earth is flat.
        legs = [6371000 * math.hypot(b[0] - a[0], (b[1] - a[1]) * math.cos(a[0])) for a, b in zip(fixes, fixes[1:])]
        legs = [leg for leg in legs if leg > 0.5]
        self.assertEqual(len(got), math.ceil(len(legs) / 60))
        for row, first in zip(got, range(0, len(legs), 60)):
            self.assertAlmostEqual(row["metres"], sum(legs[first:first + 60]), delta=0.01)
            self.assertAlmostEqual(row["topSpeed"], max(legs[first:first + 60]), delta=0.001)

    def test_home(self):
        [got] = self.follow("home")
        self.assertEqual(got, [{"at": "07:20", "room": "hall", "text": "it is still 16.2 °C"},
                               {"at": "09:02", "room": "hall", "text": "the door opened, and nobody came in"}])
        self.assertEqual([(row["day"], float(row["kWh"])) for row in self.rows("energy.csv")],
                         [("2024-10-26", 0.5), ("2024-10-27", 5.5), ("2024-10-28", 0.25)])

    def test_vibration(self):
        [got] = self.follow("vibration")
        self.assertEqual([(row["machine"], row["figures"]["dominantHz"]) for row in got],
                         [("fan", 24), ("pump", 50)] * 2 + [("fan", 24), ("pump", 740)] * 2)
        fan, pump = (row["figures"] for row in got[-2:])
        self.assertAlmostEqual(fan["crest"], math.sqrt(2), delta=0.001)
        for figures, sizes in (fan, [0.2, 0, 0]), (pump, [0.3, 0.1, 0.5]):
            self.assertAlmostEqual(figures["rms"], math.hypot(*sizes) / math.sqrt(2), delta=0.001)
            for band, size in zip(("shaft", "gears", "bearings"), sizes):
                self.assertAlmostEqual(figures[band], size ** 2 / 2, delta=0.0001)

    def test_nmea(self):
        [got] = self.follow("nmea")
        self.assertEqual([(row["utc"], round(row["lat"], 6), round(row["lon"], 6), row["metres"], row["knots"])
                          for row in got], [("080000.00", 54.97, -1.61, 46.5, None),
                                            ("080001.00", 54.9705, -1.6095, None, 12.5),
                                            ("080005.00", -33.85, 151.2, 3, None)])
        self.assertEqual([row["reason"] for row in parsed((self.folder / "bad.jsonl").read_text())],
                         ["not a whole sentence", "wrong checksum", "too few fields", "unreadable position"])

    def test_weblog(self):
        [got] = self.follow("weblog")
        failures = [row for row in parsed((self.folder / "log.jsonl").read_text()) if row["status"] >= 400]
        pages = [Counter(sorted(row["path"].partition("?")[0].lower() for row in window))
                 for window in grouped(failures, lambda row: row["ts"] // 10000).values()]
        self.assertEqual(got, [[list(pair) for pair in counts.most_common(3)] for counts in pages])


def cell_at(k, lon, lat):
    cell = (math.floor((float(lon) + 74.913585 + 0.005986 / 2) / (0.005986 / k)) + 1,
            math.floor((41.474937 + 0.004491556 / 2 - float(lat)) / (0.004491556 / k)) + 1)
    return cell if all(1 <= part <= 300 * k for part in cell) else None


def trips_on(k, rows):
    trips = [{"number": number, "taxi": row[0], "from": cell_at(k, *row[6:8]), "to": cell_at(k, *row[8:10]),
              "pickup": datetime.fromisoformat(row[2] + "+00:00").timestamp(),
              "dropoff": datetime.fromisoformat(row[3] + "+00:00").timestamp(),
              "fare": float(row[11]), "tip": float(row[14])} for number, row in enumerate(rows)]
    return [trip for trip in trips if trip["from"] and trip["to"]]


def frequent_routes(window):
    routes = grouped(window, lambda trip: (trip["from"], trip["to"]))
    best = sorted(routes, key=lambda route: (len(routes[route]), routes[route][-1]["number"]), reverse=True)
    return [[list(cell) for cell in route] for route in best[:10]]


def profitable_cells(window):
    empties = Counter({trip["taxi"]: trip["to"] for trip in window}.values())
    paid = [trip for trip in window
            if window[-1]["dropoff"] - trip["dropoff"] < 900 and trip["fare"] > 0 and trip["tip"] >= 0]
    cells = {cell: trips for cell, trips in grouped(paid, lambda trip: trip["from"]).items() if empties[cell]}
    profits = {cell: statistics.median(trip["fare"] + trip["tip"] for trip in trips) for cell, trips in cells.items()}
    best = sorted(cells, key=lambda cell: (profits[cell] / empties[cell], cells[cell][-1]["number"]), reverse=True)
    return [{"cell": list(cell), "empty": empties[cell], "profit": profits[cell],
             "profitability": profits[cell] / empties[cell]} for cell in best[:10]]


def reports(trips, rank, identity):
    """Ranks the whole window again at each trip."""
    window, ranked = [], []
    for trip in trips:
        window = [old for old in window if trip["dropoff"] - old["dropoff"] < 1800] + [trip]
        ranked.append({"pickup": stamp(trip["pickup"]), "dropoff": stamp(trip["dropoff"]), "top": rank(window)})
    return [next(run) for _, run in itertools.groupby(ranked, lambda report: list(map(identity, report["top"])))]


class TaxiTest(ExampleTest):
    def answers(self, trips):
        return [self.sio("run", EXAMPLES / "taxi" / query, "--in", trips).stdout
                for query in ("routes.sio", "profit.sio")]

    def test_made_up_trips(self):
        self.assertTrue(all(self.follow("taxi")))
        with open(self.folder / "trips.csv") as file:
            rows = list(csv.reader(file))
        # Few enough to rank plainly. Bursts push the bar up, and in the lulls after them the leaders fall behind it.
        rows = [row for number, row in enumerate(rows) if number % 25000 < 500 or number % 200 == 0]
        for number, row in enumerate(rows):
            row[0] = row[0][:2].ljust(32, "0")  # So that taxis make several trips.
            if number < 500:
                row[6:10] = rows[number % 150][6:10]  # So that routes repeat.
        few = self.write("few.csv", "".join(",".join(row) + "\n" for row in rows))
        expected = [reports(trips_on(1, rows), frequent_routes, lambda route: route),
                    reports(trips_on(2, rows), profitable_cells, lambda area: area["cell"])]
        self.assertEqual([parsed(text) for text in self.answers(few)], expected)
        for query, wanted in zip(("routes", "profit"), expected):
            self.call("cc", "-D_GNU_SOURCE", ROOT / f"tests/bench/rivals/{query}_by_hand.c", "-o", query)
            self.assertEqual(parsed(self.call(self.folder / query, few).stdout), wanted)

    @needs_shared
    def test_real_trips(self):
        self.assertEqual(self.answers(SHARED / "data/taxi/sorted_data.csv"),
                         [(SHARED / f"conformance/debs/query{number}.jsonl").read_text() for number in (1, 2)])


if __name__ == "__main__":
    unittest.main()
