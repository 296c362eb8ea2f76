"""For tests that look at what `sio plan` reports."""

import json

from support import SioTest


def operators(plan):
    return {op["name"]: {**op, "node": node["name"]} for node in plan["nodes"] for op in node["operators"]}


def kinds(plan):
    return [[op["kind"] for op in node["operators"]] for node in plan["nodes"]]


class PlanTest(SioTest):
    def given(self, program, catalog):
        self.write("p.sio", program)
        self.write("p.yaml", catalog)

    def report(self, *options, status=0):
        return json.loads(self.sio("plan", "p.sio", "--format", "json", *options, status=status).stdout)

    def plan(self, program, catalog, *options):
        self.given(program, catalog)
        return self.report(*options)["plans"][0]
