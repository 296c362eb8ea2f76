"""Local time against Python's `zoneinfo`. SEED chooses other zones and times, and ZONES=all takes every zone."""

import json
import os
import random
import zoneinfo
from datetime import date, datetime, timedelta, timezone
from itertools import groupby

from support import SioTest

SEED = int(os.environ.get("SEED", 1))
DAY = 86400
FORMAT = "%Y-%m-%d %H:%M:%S"
# Zones that skip or repeat midnight, lose or repeat a whole day, go back over midnight, or have odd offsets or rules.
AWKWARD = ["Europe/Paris", "America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Pacific/Kwajalein",
           "America/St_Johns", "Australia/Lord_Howe", "Africa/Casablanca", "Europe/Dublin", "America/Nuuk",
           "Africa/Monrovia", "Antarctica/Troll", "Asia/Gaza", "America/Santiago", "UTC"]
PRELUDE = f"""\
rows :: Stream (Int, Int, String)
rows = streamSource "rows"
timeOf (_, second, _) = Time.fromMillis (second * 1000)
seconds time = div (Time.toMillis time) 1000
spans zone period s = streamWindowSpan (calendar period zone) s
  |> streamMap (\\w -> (seconds w.start, seconds w.end, length w.values)) |> streamWindow complete
inZone (index, zone) =
  let own = streamFilter (\\(i, _, _) -> i == index) rows |> streamTimed timeOf
      parts row = let p = Time.partsIn zone (timeOf row)
                  in [p.year, p.month, p.day, p.hour, p.minute, p.second, p.weekday, round (p.offset / 1s)]
      parsed (_, _, text) = Maybe.map seconds (Time.parseIn zone "{FORMAT}" text)
      looks = streamMap (\\row -> (parts row, Time.formatIn zone "{FORMAT} %z %a %j" (timeOf row), parsed row)) own
      label name s = streamMap (\\x -> Json.encode (zone, name, x)) s
  in label "Times" (streamWindow complete looks) : map (\\p -> label (Json.encode p) (spans zone p own)) periods
periods = [Day, Week, Month, Year]
main = streamSink (streamMerge (concat (map inZone zones)))
"""


def local(zone, second):
    return datetime.fromtimestamp(second, zone)


def changes_in(zone, year):
    """The seconds at which the offset changes."""
    start = int(datetime(year, 1, 1, tzinfo=timezone.utc).timestamp())
    for low in range(start, start + 366 * DAY, 7 * DAY):
        high, before = low + 7 * DAY, local(zone, low).utcoffset()
        if local(zone, high).utcoffset() != before:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if local(zone, middle).utcoffset() == before else (low, middle)
            yield high


def sample_rows(rng, zone):
    """Seconds around changes, in order. Each comes with a local time near it, which may be skipped or repeated."""
    years = [1969, 1972, 1993, 2006, 2011, 2038, 2200, *rng.sample(range(1900, 2200), 5)]
    changes = [change for year in years for change in changes_in(zone, year)]
    seconds = {change + step for change in changes for step in (-1, 0, 1800, rng.randint(-DAY, DAY))}
    seconds |= {rng.randint(-70 * 365 * DAY, 230 * 365 * DAY) for _ in range(10)}
    return [(second, (local(zone, second) + timedelta(seconds=rng.choice([0, 1, -1, 1800, -1800]))).strftime(FORMAT))
            for second in sorted(seconds)]


def expected_time(zone, second, text):
    shown = local(zone, second)
    return [[*shown.timetuple()[:6], shown.isoweekday(), shown.utcoffset().total_seconds()],
            shown.strftime(f"{FORMAT} %z %a %j"), datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()]


def day_start(zone, day):
    """The first second at which the clocks show that day or a later one."""
    midnight = datetime(day.year, day.month, day.day, tzinfo=zone)
    high, low = int(midnight.timestamp()), int(midnight.replace(fold=1).timestamp())
    while low < high:  # Midnight is skipped, and the clocks jump somewhere between the two.
        middle = (low + high) // 2
        low, high = (low, middle) if local(zone, middle).date() >= day else (middle + 1, high)
    return high


def days_around(period, day):
    monday = day - timedelta(day.weekday())
    return {"Day": (day, day + timedelta(1)), "Week": (monday, monday + timedelta(7)),
            "Month": (day.replace(day=1), date(day.year + day.month // 12, day.month % 12 + 1, 1)),
            "Year": (date(day.year, 1, 1), date(day.year + 1, 1, 1))}[period]


def bounds(zone, period, second):
    first, after = days_around(period, local(zone, second).date())
    if day_start(zone, after) <= second:  # The clocks have gone back over midnight.
        first, after = days_around(period, after)
    return [day_start(zone, first), day_start(zone, after)]


class ZoneTest(SioTest):
    def write_job(self, names):
        """Writes the program and its input, and returns the answers by zone and question."""
        rng, lines, answers = random.Random(SEED), [], {}
        for index, name in enumerate(names):
            zone = zoneinfo.ZoneInfo(name)
            rows = sample_rows(rng, zone)
            lines += [json.dumps([index, *row]) + "\n" for row in rows]
            answers[name, "Times"] = [expected_time(zone, *row) for row in rows]
            for period in "Day", "Week", "Month", "Year":
                spans = groupby(bounds(zone, period, second) for second, _ in rows)
                answers[name, f'"{period}"'] = [[*span, len(list(members))] for span, members in spans]
        zones = ", ".join(f'({index}, "{name}")' for index, name in enumerate(names))
        self.write("p.sio", f"{PRELUDE}zones = [{zones}]\n")
        self.write("rows.jsonl", "".join(lines))
        return answers

    def check(self, output, answers):
        found = {(name, question): rows for name, question, rows in map(json.loads, output.splitlines())}
        self.assertEqual(set(found), set(answers))
        for key, rows in answers.items():
            for got, wanted in zip(found[key], rows, strict=True):
                self.assertEqual(got, wanted, key)

    def test_the_interpreter_agrees_with_python(self):
        others = sorted(name for name in zoneinfo.available_timezones() - set(AWKWARD) if name[0].isupper())
        chosen = others if os.environ.get("ZONES") == "all" else random.Random(SEED).sample(others, 25)
        answers = self.write_job(AWKWARD + chosen)
        self.sio("run", "p.sio", "--in=rows.jsonl", "--out=out.txt?format=lines", "--no-rewrite", "--backend=interp")
        self.check((self.folder / "out.txt").read_text(), answers)

    def test_a_node_agrees_with_python_where_there_is_no_database(self):
        answers = self.write_job(["America/St_Johns", "America/Sao_Paulo"])
        self.sio("build", "p.sio", "--no-rewrite", "--in=rows.jsonl", "--out=out.txt?format=lines", "-o", ".")
        self.environment["TZDIR"] = str(self.folder / "absent")
        self.call("./main")
        self.check((self.folder / "out.txt").read_text(), answers)
        self.assertIn("install the package tzdata", self.sio("check", "p.sio", status=1).stderr)
