"""Random jobs with keys, fleets and tiers: a program, a catalog, and input that matches the catalog."""

import json
import random

PRELUDE = """\
type Reading = { at :: Time, meter :: Int, site :: String, watts :: Int, temp :: Float, note :: String }
raw name = streamSource name :: Stream Reading
timed name = raw name |> streamTimed .at
"""
START_MS = 1_800_000_000_000
NOTE_BYTES = 10

# Each keeps the type Reading, and is given with the share of rows that it keeps and how many it makes of each.
STEPS = [("streamFilter (\\r -> r.watts > 2500)", 0.75), ("streamFilter (\\r -> r.watts < 9000 && r.meter >= 0)", 0.9),
         ("streamMap (\\r -> { r | watts = mod (r.watts * 7) 10000 })", None),
         ("streamMap (\\r -> { r | temp = r.temp * 1.5 })", None),
         ("streamMapMaybe (\\r -> if mod r.watts 10 == 3 then Nothing else Just r)", 0.9)]
SUMMARIES = ["length", "map .watts >>> sum", "map .watts >>> maximum", "map .temp >>> minimum",
             "\\rs -> (length rs, sum (map .watts (filter (\\r -> r.temp > 20) rs)))", "map .temp >>> mean",
             "map .temp >>> median", "map .watts >>> countDistinct", "last", "map .watts"]
TIME_WINDOWS = ["tumbling 1s", "tumbling 10s", "tumbling 1min", "hopping 10s 2s", "session 5s"]
COUNT_WINDOWS = ["chop 50", "chop 1000", "trailingCount 3"]


class Job:
    """`catalog` is a dictionary, to be written as JSON. `rows` is about how many the sources have in all."""

    def __init__(self, seed, rows):
        self.random = random.Random(seed)
        self.operators, self.names = {}, 0
        self.sites, self.meters = self.random.choice([2, 5, 20]), self.random.choice([3, 40, 400])
        self.is_on_fleet = self.random.random() < 0.35
        self.catalog = self.fleet() if self.is_on_fleet else self.tiers()
        self.copies = self.catalog["nodes"].get("device", {}).get("fleet", 1)
        self.seconds = rows / self.copies / sum(source["rate"] for source in self.catalog["sources"].values())
        self.rates = {name: source["rate"] for name, source in self.catalog["sources"].items()}
        for name, source in self.catalog["sources"].items():
            source.update(rate=f"{source['rate']}/s", uri=name + "-${SIO_INSTANCE}" * self.is_on_fleet + ".csv",
                          fields={"site": "3 B", "note": f"{NOTE_BYTES + 1} B", "meter": "2 B", "watts": "3 B"})
        outputs = self.fleet_outputs() if self.is_on_fleet else self.merged_outputs()
        self.sinks = [f"out{index}" for index in range(len(outputs))]
        self.text = PRELUDE + self.shared + "".join(f"{sink} = {stream} |> streamSink\n"
                                                    for sink, stream in zip(self.sinks, outputs))
        self.catalog.update(sinks={sink: {"node": "cloud", "uri": f"{sink}.jsonl"} for sink in self.sinks},
                            operators=self.operators, link_defaults={"batch": self.random.choice(["100ms", "1s"])},
                            require={"minimise": self.random.choice(["bandwidth", "bandwidth", "cost"])})

    # The machines

    def fleet(self):
        return {"nodes": {"device": {"fleet": self.random.randint(2, 4), "speed": 0.1}, "cloud": {}},
                "sources": {"s0": {"node": "device", "rate": self.random.choice([50, 200])}}}

    def tiers(self):
        """Sensors either send to the cloud, or are behind two gateways in any order."""
        count, has_gateways = self.random.randint(2, 4), self.random.random() < 0.5
        nodes = {"cloud": {"cost": 3}, **({"g0": {}, "g1": {}} if has_gateways else {})}
        links = [{"from": name, "to": "cloud"} for name in nodes if name != "cloud"]
        sources = {}
        for name in (f"s{index}" for index in range(count)):
            nodes[name] = {"speed": 0.2}
            links.append({"from": name, "to": self.random.choice(["g0", "g1"]) if has_gateways else "cloud"})
            sources[name] = {"node": name, "rate": self.random.choice([100, 200, 500])}
        return {"nodes": nodes, "links": links, "sources": sources}

    # The program

    def named(self, operator, **estimates):
        self.names += 1
        self.operators[f"n{self.names}"] = estimates
        return f'{operator} >>> streamNamed "n{self.names}"'

    def steps(self, most):
        chosen = self.random.sample(STEPS, self.random.randint(0, most))
        return [self.named(text, selectivity=share) if share else text for text, share in chosen]

    def aggregate(self, windows):
        window = self.random.choice(windows)
        # A session of steady input never ends, so the catalog must say how long it gets.
        items = {"items": round(self.seconds * sum(self.rates.values()))} if window.startswith("session") else {}
        made = self.named(f"streamWindow ({window})", **items) if items else f"streamWindow ({window})"
        return [made, f"streamMap ({self.random.choice(SUMMARIES)})"]

    def pipeline(self, windows):
        ending = self.random.choice([["streamScan (\\total r -> total + r.watts) 0"], [],
                                     *[self.aggregate(windows)] * 5])
        return self.steps(2) + ending

    def keyed(self, windows):
        key, keys = self.random.choice([(".site", self.sites), (".meter", self.meters)])
        stages = self.pipeline([window for window in windows if not window.startswith("session")])
        is_aggregated = stages and stages[-1].startswith("streamMap") and "streamWindow" in stages[-2:][0]
        if is_aggregated and self.random.random() < 0.4:
            summary = stages.pop().removeprefix("streamMap ")
            after = [f"streamMap (\\(key, rs) -> {{ key, result = {summary} rs }})"]
        else:
            after = []
        return [self.named(f"streamByKey {key} ({' >>> '.join(stages) or 'id'})", keys=keys), *after]

    def used(self, outputs):
        """Leaves in the catalog only the names that the program has."""
        text = "".join(outputs) + self.shared * any(self.shared.split()[0] in output for output in outputs)
        self.operators = {name: entry for name, entry in self.operators.items() if f'"{name}"' in text}
        return outputs

    def merged_outputs(self):
        merge = f"streamMerge (map timed {json.dumps(list(self.rates))})"
        self.shared = f"readings = {chain(merge, self.steps(3))}\n"
        outputs = []
        for _ in range(self.random.choice([1, 1, 2])):
            start = self.random.choice(["readings", "readings", merge])
            make = self.random.choice([self.keyed, self.keyed, self.pipeline])
            outputs.append(chain(start, make(TIME_WINDOWS * 3 + COUNT_WINDOWS)))
        if self.random.random() < 0.15:
            baseline = chain("readings", ["streamWindowAggregate (chopTime 20s) length"])
            outputs.append(f"streamLatest readings ({baseline}) |> streamMap (\\(r, n) -> (r.watts, n))")
        return self.used(outputs)

    def fleet_outputs(self):
        """Each result has its device first, or is of the whole fleet and does not depend on the order of arrival."""
        self.shared = 'gathered = raw "s0" |> streamGather\n'
        outputs = []
        for _ in range(self.random.choice([1, 1, 2])):
            key = self.random.choice(["fst", "fst", "(\\(device, r) -> (device, r.site))"])
            stages = self.random.choice([["streamTimed .at", *self.pipeline(TIME_WINDOWS[:4])],
                                         self.pipeline(COUNT_WINDOWS)])
            inner = " >>> ".join(["streamMap snd", *stages])
            by_device = self.named(f"streamByKey {key} ({inner})",
                                   keys=self.copies * (1 if key == "fst" else self.sites))
            whole = f"streamMap ({self.random.choice(SUMMARIES[:3])})"
            everything = round(self.seconds * self.rates["s0"] * self.copies)
            outputs.append(chain("gathered", self.random.choice([
                [by_device], [by_device],
                [self.named("streamFilter (\\(_, r) -> r.watts > 9000)", selectivity=0.1),
                 "streamMap (\\(device, r) -> (device, r.watts * 2, r.site))"],
                ["streamMap snd", *self.steps(3), self.named("streamWindow complete", items=everything), whole],
                ["streamByKey fst (streamMap snd >>> streamTimed .at)", "streamMap snd",
                 "streamWindow (tumbling 10s)", whole]])))
        return self.used(outputs)

    # The input

    def files(self):
        for name, rate in self.rates.items():
            for copy in range(1, self.copies + 1):
                yield name + f"-device{copy}" * self.is_on_fleet + ".csv", self.rows(rate)

    def rows(self, rate):
        draw = self.random.randrange
        return "at,meter,site,watts,temp,note\n" + "".join(
            f"{START_MS + index * 1000 // rate},{draw(self.meters)},s{draw(self.sites)},{draw(10000)},"
            f"{draw(400) / 8},{'n' * NOTE_BYTES}\n" for index in range(round(self.seconds * rate)))


def chain(start, stages):
    return " |> ".join([start, *(f"({stage})" for stage in stages)])
