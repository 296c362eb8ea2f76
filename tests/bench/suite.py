"""A folder of jobs, each as NAME.sio and as NAME.sql for DuckDB. NAME_library.sio is another way to write NAME.sio."""

import re
import statistics
from dataclasses import dataclass

from measure import HERE, Result, print_bar, rival

MOST_GROWTH = 12


@dataclass
class Row:
    ratio: float  # How many times faster than DuckDB it is; or 0 without DuckDB.
    small: Result
    large: Result  # On ten times the input.


def programs_of(suite):
    """In the order of the numbers in their names."""
    programs = [path for path in (HERE / suite).glob("*.sio") if path.stem.islower()]
    return sorted(programs, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(2), path.stem))


def inputs_of(node_help, folder):
    """The options by which a source called x reads the file x.csv, x.jsonl or x.lines."""
    names = re.findall(r"--in +(\w+)=", node_help)
    return [f"--in={path.stem}={path}" for path in folder.iterdir() if path.stem in names and path.is_file()]


class Suite:
    """The jobs are compared with DuckDB on the files of the scratch folder, and with themselves on two other sizes."""

    def __init__(self, bench, name, small, large):
        self.bench, self.duckdb, self.sizes = bench, rival("duckdb"), (small, large)
        self.tables = (HERE / name / "tables.sql").read_text()
        programs = programs_of(name)
        nodes = bench.build_all(programs)
        print(f"  {'':<16}{'CPU s':>8}{'vs DuckDB':>11}{'on ten times the input':>32}")
        self.rows = {program.stem: self.measure(program, node) for program, node in zip(programs, nodes)}

    def ask(self, sql):
        return self.bench.call(self.duckdb, "-csv", "-noheader", "-c", self.tables + sql, capture_output=True,
                               text=True).stdout

    def rows_agree(self, query):
        """Compares the two answers as multisets, and floats to nine digits."""
        described = self.ask(f"SELECT column_name, column_type FROM (DESCRIBE {query})")
        types = [line.split(",")[:2] for line in described.splitlines()]
        columns = ", ".join(f"\"{name}\": '{kind}'" for name, kind in types)
        cells = ", ".join(f"printf('%.9g', \"{name}\")" if kind == "DOUBLE" else f'"{name}"' for name, kind in types)
        ours, theirs = (self.ask(f"SELECT count(*), sum(hash({cells})) FROM read_csv('{name}.out', auto_detect=false, "
                                 f"header=true, columns={{{columns}}})") for name in ("sio", "duckdb"))
        return ours == theirs and not ours.startswith("0,")

    def measure(self, program, node):
        bench, node_help = self.bench, self.bench.call(node, "--help", capture_output=True, text=True).stdout

        def command(folder, out):
            return [node, f"--out={out}?format=csv&header=true", *inputs_of(node_help, bench.folder / folder)]

        query = program.with_name(f"{program.stem.removesuffix('_library')}.sql").read_text()
        commands = {"sio": command(".", "sio.out")}
        if self.duckdb:
            commands["duckdb"] = [self.duckdb, "-c", f"{self.tables}COPY ({query}) TO 'duckdb.out' (FORMAT csv)"]
        results = bench.in_turns(commands, 3, {each: f"{each}.out" for each in commands})
        bench.require(not self.duckdb or self.rows_agree(query), f"sio and DuckDB disagree on {program.stem}")
        small, large = bench.in_turns({size: command(size, "/dev/null") for size in self.sizes}, 2).values()
        ratio = results["duckdb"].seconds / results["sio"].seconds if self.duckdb else 0
        print(f"  {program.stem:<16}{results['sio'].seconds:8.3f}{ratio:10.2f}x{large.seconds / small.seconds:10.1f}x"
              f"{small.megabytes:8.1f} to{large.megabytes:7.1f} MB", flush=True)
        return Row(ratio, small, large)

    def print_speed(self, what, names, mean_bar, least_bar):
        if not self.duckdb:
            return
        ratios = {name: self.rows[name].ratio for name in names}
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
        print_bar(f"{what}: a geometric mean of {mean_bar} times DuckDB", f"{mean:.2f}x", mean >= mean_bar)
        print_bar(f"none under {least_bar} times", f"{ratios[worst]:.2f}x, {worst}", ratios[worst] >= least_bar)

    def print_growth(self, unbounded):
        """The state of the `unbounded` jobs grows with their input."""
        slow = [name for name, row in self.rows.items() if row.large.seconds > MOST_GROWTH * row.small.seconds]
        print_bar(f"ten times the input takes at most {MOST_GROWTH} times the time", ", ".join(slow) or "all", not slow)
        growing = [name for name, row in self.rows.items() if row.large.megabytes > row.small.megabytes
                   * (10 if name.removesuffix("_library") in unbounded else 1.1) + 0.5]
        print_bar("memory grows only with the state", ", ".join(growing) or "all", not growing)
