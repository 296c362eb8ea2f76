"""Public recordings and CSV cases read as they are, and give what Python's own readers find in them."""

import csv
import json
from datetime import datetime, timezone

from support import SHARED, SioTest, needs_shared

DATA = SHARED / "data"


def stamp(moment):
    return moment.isoformat(timespec="microseconds" if moment.microsecond % 1000 else "milliseconds") + "Z"


def written_time(text):
    return stamp(datetime.fromisoformat(text))


def epoch_time(text):
    seconds, milliseconds = divmod(int(text), 1000)
    return stamp(datetime.fromtimestamp(seconds, timezone.utc).replace(tzinfo=None, microsecond=1000 * milliseconds))


def comma_float(text):
    return float(text.replace(",", "."))


def cells(path, **dialect):
    with open(path, encoding="latin-1", newline="") as file:
        return [row for row in csv.reader(file, **dialect) if any(row)]


@needs_shared
class RecordingsTest(SioTest):
    def read(self, row_type, uri, function="id"):
        self.write("p.sio", f'main = (streamSource "s" :: Stream {row_type}) |> streamMap ({function}) |> streamSink')
        done = self.sio("run", "p.sio", "--backend", "interp", "--in", uri)
        self.assertEqual(done.stderr, "")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def check(self, pattern, columns, options="", header=False, **dialect):
        """Each column is a type and how Python reads it."""
        paths = list(DATA.glob(pattern))
        self.assertTrue(paths)
        for path in paths:
            wanted = [[read(cell) for (_, read), cell in zip(columns, row)] for row in cells(path, **dialect)[header:]]
            row_type = f"({', '.join(name for name, _ in columns)})"
            self.assertTrue(self.read(row_type, f"{path}{options}") == wanted, path)

    def test_tables(self):
        whole, real, text, time = ("Int", int), ("Float", float), ("String", str), ("Time", written_time)
        self.check("taxi/*.csv", [text, text, time, time, whole, *[real] * 5, text, *[real] * 6])
        self.check("wearable/oxford*", [whole, real, real, real, whole, whole, whole])
        self.check("wearable/banglejs*", [whole] * 4, header=True)
        self.check("sensors/nab*", [time, real], header=True)
        self.check("sensors/ulb*", [("Time", epoch_time), whole, ("Int", lambda cell: int(cell.replace("\xa0", ""))),
                                    *[("Float", comma_float)] * 6], "?format=csv&encoding=latin-1", delimiter=" ")
        day = ("Time", lambda cell: stamp(datetime.strptime(cell, "%d/%m/%Y")))
        reading = ("Maybe Float", lambda cell: None if comma_float(cell) == -200 else comma_float(cell))
        self.check("sensors/Air*", [day, text, *[reading] * 13], "?null=-200", header=True, delimiter=";")

    def test_radio_logs(self):
        paths = list(DATA.glob("sensors/rtl_433*"))
        self.assertTrue(paths)
        for path in paths:
            rows = [json.loads(line) for line in path.read_text().splitlines()]
            self.assertEqual(
                self.read("{ time :: Time, id :: Maybe Int, temperature_C :: Maybe Float }", path),
                [{"time": written_time(row["time"]), "id": row.get("id"), "temperature_C": row.get("temperature_C")}
                 for row in rows])

    def test_json_after_a_comma(self):
        path = DATA / "sensors/riotbench_SYS_sample_data_senml.csv"
        packs = [json.loads(line.partition(",")[2]) for line in path.read_text().splitlines()]
        decode = ('\\line -> (Json.decode (String.join "," (drop 1 (String.split "," line)))'
                  " :: Maybe { e :: [{ v :: Maybe Float }] })")
        self.assertEqual(self.read("String", f"{path}?format=lines", decode),
                         [{"e": [{"v": float(item["v"]) if "v" in item else None} for item in pack["e"]]}
                          for pack in packs])

    def test_csv_spectrum(self):
        paths = list(DATA.glob("formats/csv-spectrum/csvs/*.csv"))
        self.assertEqual(len(paths), 11)
        for path in paths:
            wanted = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text())
            fields = ", ".join(f'"{name}" :: String' for name in wanted[0])
            self.assertEqual(self.read(f"{{ {fields} }}", path), wanted, path)
