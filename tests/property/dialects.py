"""Writes one table in random dialects and spellings, and reads it with random read boundaries by every reader.

    tests/property/dialects.py SIO [--seed N] [--files N]

A reader must give the clean table with status 0. Only where the file is spoilt or ambiguous may it report an error
instead, and even then each row that it gives must be one of the table's, in order.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

TYPES = {
    "typed": "{ at :: Time, roomName :: String, count :: Int, temp :: Float, level :: Maybe Float, open :: Bool }",
    "words": "{ roomName :: String, state :: String }",
}
FIELDS = {"typed": ["at", "roomName", "count", "temp", "level", "open"], "words": ["roomName", "state"]}
READERS = {"fast": "", "narrow": "-DSIO_NO_AVX512", "portable": "-DSIO_NO_SIMD", "plain": "-DSIO_FEATURES=63"}
ROOMS = ["hall", "café", "#12", "a, b", 'the "loft"', "x;y", "room 2", "007", "state"]
ROME = ZoneInfo("Europe/Rome")
TITLES = ["Export of 2024-01-31", "Logger;TH-200", "Serial number,A1234", "Hourly temp readings", '5" probe', ""]

Row = dict[str, object]


def draw_table(chance: random.Random) -> list[Row]:
    time = datetime(2024, chance.randint(1, 12), chance.randint(1, 28), tzinfo=timezone.utc)
    step = timedelta(minutes=chance.choice([1, 10, 60, 360]))
    rooms = chance.choice([ROOMS, ROOMS[:2]])
    scale = chance.choice([50, 5000])
    return [{"at": time + step * index, "roomName": chance.choice(rooms), "state": chance.choice(["open", "shut"]),
             "count": chance.randint(-scale, scale), "temp": round(chance.uniform(-scale, scale), chance.randint(0, 3)),
             "level": chance.choice([None, 0.5, round(chance.random(), 2)]), "open": chance.random() < 0.5}
            for index in range(chance.choice([2, 5, 80, 900]))]


@dataclass
class Spelling:
    chance: random.Random
    options: dict[str, str] = field(default_factory=dict)
    is_doubtful: bool = False  # A reader may stop, and name an option.
    is_spoilt: bool = False  # It may also reject rows.

    def one_in(self, count: int) -> bool:
        return self.chance.randrange(count) == 0

    def choose(self) -> None:
        pick = self.chance.choice
        self.time = pick(["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M", "%Y%m%d%H%M",
                          "%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M", "%Y%m%d%H%M%S", "%d %b %Y %H:%M", "epoch", "epochs",
                          "midnight", "named", "local"])
        self.is_doubtful |= "/" in self.time
        self.unit = pick([1, 1000, 10**6, 10**9])
        if self.time == "local":
            self.options["zone"] = "Europe/Rome"
        self.truth = pick([("false", "true"), ("0", "1"), ("OFF", "ON"), ("No", "Yes")])
        self.nulls = pick([[""], ["NaN"], ["NA", "null"], ["unknown"]])
        if self.nulls == ["unknown"]:
            self.options["null"] = "unknown"
        self.case = pick([str, str, str.upper, lambda name: name.replace("N", "_n")])

    def spell_time(self, time: datetime) -> str:
        if self.time.startswith("epoch"):
            return str(int(time.timestamp()) * (self.unit if self.time == "epoch" else self.chance.choice([1, 1000])))
        if self.time == "midnight":
            is_midnight = time.hour == time.minute == 0
            return f"{time - timedelta(days=1):%F} 24:00" if is_midnight else f"{time:%F %H:%M}"
        if self.time in ("named", "local"):
            self.is_doubtful |= time.astimezone(ROME).fold == 1 and self.time == "local"
            return time.astimezone(ROME).strftime("%F %T %z %Z" if self.time == "named" else "%F %T")
        return time.strftime(self.time)

    def spell(self, value: object) -> str:
        if value is None:
            return self.chance.choice(self.nulls)
        if isinstance(value, bool):
            return self.truth[value]
        if isinstance(value, datetime):
            return self.spell_time(value)
        if isinstance(value, str):
            return value
        return f"{value:,}".translate({ord(","): self.thousands, ord("."): self.point})


class CsvSpelling(Spelling):
    def line(self, cells: list[str]) -> str:
        def needs_quotes(cell: str) -> bool:
            return self.quotes_all or self.delimiter in cell or '"' in cell or (self.delimiter == " " and not cell)
        cells = ['"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells]
        return self.delimiter.join(cells) + self.trailer

    def head(self, names: list[str], title: list[str], has_units: bool) -> list[str]:
        units = {"at": "UTC", "temp": "°C", "count": "1/s", "level": "m3/h"}
        return [*title, self.line([self.case(name) for name in names]),
                *[self.line([units.get(name, "") for name in names])] * has_units]

    def lines(self, names: list[str], table: list[Row]) -> list[str]:
        chance, is_typed = self.chance, "at" in names
        self.point, self.thousands = chance.choice([(".", ""), (".", ""), (",", ""), (",", "."), (".", ",")])
        self.delimiter, self.quotes_all = chance.choice(",,;;\t| "), self.one_in(6)
        self.trailer = self.delimiter * self.one_in(8)
        self.is_doubtful |= bool(self.thousands) or self.point == "," or self.delimiter == ";"
        has_header = not is_typed or not self.one_in(6)
        mark = chance.choice([None, None, "# ", "// ", "% "]) if is_typed else chance.choice([None, "% "])
        if mark == "% ":
            self.options["comment"] = "%"
        title = chance.choices(TITLES, k=chance.choice([0, 0, 1, 3])) if has_header else []
        title += [f"{mark}remark {index}" for index in range(chance.choice([0, 2, 70]))] if mark else []
        has_units = is_typed and self.one_in(4)
        if has_header:
            names = names + ["other"] * self.one_in(2)
            chance.shuffle(names)
        lines = self.head(names, title, has_units) if has_header else []
        for index, row in enumerate(table):
            if has_header and index > 0 and self.one_in(len(table)):
                names = chance.sample(names, k=len(names)) if self.one_in(2) else names
                lines += self.head(names, title if is_typed else [], has_units)
            cells = [self.spell(row.get(name, "x")) for name in names]
            if has_header and index > 0 and self.one_in(5 * len(table)):
                cells.insert(chance.randrange(len(cells)), "4")
                cells[-1] = cells[-1] or "5"
                self.is_spoilt = True
            lines.append("\0" * 9 * self.one_in(300) + self.line(cells))
            lines += [""] * self.one_in(200) + [f"{mark}restarted, at last"] * (bool(mark) and self.one_in(100))
        return lines


class JsonSpelling(Spelling):
    def value(self, value: object) -> str:
        if self.is_quoted or isinstance(value, (str, datetime)):
            text = self.spell(value)
            is_bare = isinstance(value, datetime) and text.isdigit() and not self.is_quoted
            return text if is_bare else json.dumps(text, ensure_ascii=self.is_ascii)
        if value is None:
            return self.chance.choice(["null", "NaN"])
        return str(int(value)) if isinstance(value, bool) and self.truth[0] == "0" else json.dumps(value)

    def lines(self, names: list[str], table: list[Row]) -> list[str]:
        chance = self.chance
        self.point, self.thousands = ".", ""
        self.is_quoted, self.is_ascii, gap = self.one_in(4), self.one_in(2), chance.choice(["", "", " "])
        lines = []
        for row in table:
            names = chance.sample(names, k=len(names)) if self.one_in(50) else names
            pairs = [f'"{self.case(name)}":{gap}{self.value(row[name])}' for name in names
                     if row[name] is not None or not self.one_in(9)]
            lines.append("{" + f",{gap}".join(pairs) + "}")
        if self.one_in(6):
            return ["[", *[f"  {line}," for line in lines[:-1]], f"  {lines[-1]}", "]"]
        return [line + "\0" * self.one_in(100) for line in lines]


def encode(spelling: Spelling, lines: list[str]) -> bytes:
    chance = spelling.chance
    end = chance.choice(["\n", "\n", "\r\n", "\r"])
    text = end.join(lines) + end * (not spelling.one_in(4))
    encoding = chance.choice(["utf-8"] * 5 + ["utf-8-sig", "utf-16", "latin-1", "utf-16-be"])
    if encoding in ("latin-1", "utf-16-be"):
        is_told = not spelling.one_in(4)
        spelling.is_spoilt |= not is_told
        spelling.options.update({"encoding": encoding.replace("16-", "16")} if is_told else {})
    return text.encode(encoding)


def run(node: Path, source: str, query: str, data: bytes, size: int, chance: random.Random) -> tuple[int, str, str]:
    """From a file if `size` is 0. Otherwise from a pipe of packets, each of which is one read."""
    path = node.with_name("input")
    path.write_bytes(data)
    bindings = [f"--in={name}={'/dev/null' if name != source else ('-' if size else str(path)) + query}"
                for name in TYPES]
    reading, writing = os.pipe2(os.O_DIRECT)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen([node, *bindings], stdin=reading, stdout=output, stderr=errors)
        os.close(reading)
        try:
            start = 0
            while size and start < len(data):
                start += os.write(writing, data[start:start + chance.randint(1, size)])
        except BrokenPipeError:
            pass
        os.close(writing)
        status = process.wait(timeout=60)
        output.seek(0)
        errors.seek(0)
        return status, output.read(), errors.read()


def is_among(rows: list[Row], table: list[Row]) -> bool:
    rest = iter(table)
    return all(row in rest for row in rows)


def check(nodes: dict[str, Path], seed: int) -> tuple[int, list[str]]:
    """Gives how many readings were clean, and what was wrong."""
    chance = random.Random(seed)
    table = draw_table(chance)
    source, is_csv = chance.choice(["typed"] * 4 + ["words"]), chance.random() < 0.75
    spelling = (CsvSpelling if is_csv else JsonSpelling)(chance, {"format": "csv" if is_csv else "jsonl"})
    spelling.choose()
    data = encode(spelling, spelling.lines(FIELDS[source], table))
    query = "?" + "&".join(f"{name}={quote(value)}" for name, value in spelling.options.items())
    wanted = [{name: f"{row[name]:%FT%T}.000Z" if name == "at" else row[name] for name in FIELDS[source]}
              for row in table]
    clean, faults = 0, []
    for reader, node in nodes.items():
        for size in (0, chance.choice([7, 100, 4000] if len(data) < 20000 else [300, 4000])):
            status, output, errors = run(node, source, query, data, size, chance)
            rows = [json.loads(line) for line in output.splitlines()]
            names_option = status == 1 and "=" in errors
            may_fail = (spelling.is_spoilt and status in (1, 4)) or (spelling.is_doubtful and names_option)
            clean += status == 0
            if not (rows == wanted if status == 0 else may_fail and is_among(rows, wanted)):
                wrong = next((row for row in rows if row not in wanted), None)
                faults.append(f"seed {seed}, {reader} reader, reads of {size or 'a file'}, {query}: status {status}, "
                              f"{len(rows)} of {len(wanted)} rows, {wrong}\n{data[:400]!r}\n{errors[:500]}")
    return clean, faults


def build(sio: str, folder: Path) -> dict[str, Path]:
    program = folder / "copy.sio"
    program.write_text("".join(f'{name} = streamSink (streamSource "{name}" :: Stream {written})\n'
                               for name, written in TYPES.items()))
    for reader, flag in READERS.items():
        subprocess.run([sio, "build", program, "-o", folder / reader], check=True, capture_output=True,
                       env={**os.environ, "CFLAGS": f"{os.environ.get('CFLAGS', '')} {flag}"})
    return {reader: folder / reader / "main" for reader in READERS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sio")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--files", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        nodes = build(options.sio, Path(folder))
        results = [check(nodes, seed) for seed in range(options.seed, options.seed + options.files)]
    faults = [own[0] for _, own in results if own]
    clean, readings = sum(count for count, _ in results), 2 * len(nodes) * options.files
    print(*faults[:12], f"{readings} readings: {clean} clean, and {len(faults)} files misread", sep="\n")
    return 1 if faults or clean < readings / 2 else 0


if __name__ == "__main__":
    sys.exit(main())
