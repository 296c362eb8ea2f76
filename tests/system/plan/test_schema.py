"""Holds the generated schema to the catalog reader, by asking the reader what it accepts."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT, SIO, SioTest

sys.path.append("/usr/lib/python3/dist-packages")  # Debian's packages, for a Python that is not Debian's.
import jsonschema  # noqa: E402
import yaml  # noqa: E402

TEXT = subprocess.run([SIO, "--generate", "schema"], capture_output=True, text=True, check=True).stdout
SCHEMA = json.loads(TEXT)
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
READER = "".join(path.read_text() for path in [*ROOT.glob("compiler/catalog/*.c"), *ROOT.glob("runtime/io/*.def")])


def find_sections():
    """For each section with fixed keys: their schemas, and the text before and after a mapping of them."""
    for name, schema in SCHEMA["properties"].items():
        before, after = "", ""
        if "items" in schema:
            schema, before, after = schema["items"], "[", "]"
        elif isinstance(schema.get("additionalProperties"), dict):
            schema, before, after = schema["additionalProperties"], '{"one": ', "}"
        if "properties" in schema:
            yield name, (schema["properties"], before, after)


SECTIONS = dict(find_sections())
CHOICES = {word for words in re.findall(r'"enum": \[([^]]*)', TEXT) for word in re.findall(r'"([a-z]\w*)"', words)}
UNITS = re.findall(r'\{"([^"]+)", [^,]+, QUANTITY_', READER)
VALUES = [None, True, False, 0, 1, 2, 0.5, -1, 10**4, 10**4 + 1, 10**9,
          "0ms", "0 B", "1.5e3ms", "-1ms", "0%", "101%", "2 kb", "1/5min", "1/0s",
          "cost", "bandwidth", "latency", "energy", "tls", "mqtt://h/t", "kafka://h/t", "udp://h", "h:7100", "${A}", [],
          "TRUE", "False", "yes", "NO", "On", "off", "y", "N", "ye", "truth",
          ["reshape", "reorder", "regroup"], ["mqtt"], [["a"]], {}, {"a": "2 B"}, {"a": "2"},
          *sorted(CHOICES), *(f"2 {unit}" for unit in UNITS)]
# The reader passes these on, to be judged where they are used, or looks for them on disk.
OPTIONS = set(re.findall(r'OPTION\("(\w+)"', READER))
PATHS = {"files", "include", "libraries"}


class Schema(SioTest):
    def refused(self, entries):
        """Which of these values, by (section, key), the reader refuses. Keys at the top have no section."""
        lines, places = ["{"], {}
        for section, group in itertools.groupby(sorted(entries), lambda place: place[0]):
            _, before, after = SECTIONS.get(section, ({}, "", ""))
            lines.append(f'"{section}": {before}{{' if section else "")
            for place in group:
                lines.append(f'"{place[1]}": {json.dumps(entries[place], ensure_ascii=False)},')
                places[len(lines)] = place
            lines.append(f"}}{after}," if section else "")
        errors = self.call(Path(SIO).parent / "tests/read_catalog", stdin="\n".join([*lines, "}"])).stdout
        return {places[line] for line in map(int, re.findall(r"^(\d+): ", errors, re.M)) if line in places}

    def test_it_has_exactly_the_keys_of_the_reader(self):
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        words = set(re.findall(r'"([a-z][a-z_0-9]*)"', READER))
        self.assertEqual(set(SCHEMA["properties"]) - set(SECTIONS), {"version", "parameters"})
        for section, (keys, _, _) in [("", (SCHEMA["properties"], "", "")), *SECTIONS.items()]:
            refused = self.refused({(section, word): None for word in words | set(keys)})
            self.assertEqual({word for word in words | set(keys) if (section, word) not in refused}, set(keys), section)

    def test_it_takes_the_values_that_the_reader_takes(self):
        self.assertGreater(len(UNITS), 30)
        differences = []
        for value in VALUES:
            refused = self.refused({(section, key): value for section in SECTIONS for key in SECTIONS[section][0]})
            faults = {(error.absolute_path[0], key) for section, (keys, before, after) in SECTIONS.items()
                      for error in VALIDATOR.iter_errors(json.loads(
                          f'{{"{section}": {before}{json.dumps(dict.fromkeys(keys, value))}{after}}}'))
                      for key in list(error.absolute_path)[2 if before else 1:][:1]}
            differences += [("only the reader refuses", *place, value) for place in refused - faults
                            if place[1] not in PATHS and place[1] != "buffer"]  # A pattern cannot bound a size.
            differences += [("only the schema refuses", *place, value) for place in faults - refused
                            if place[1] not in OPTIONS and (value, place[0]) != (None, "links")]
        self.assertEqual(differences, [])

    def test_the_catalogs_of_the_examples_pass(self):
        paths = [*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("compiler/driver/starter/*.yaml")]
        texts = [path.read_text() for path in paths if not path.name.endswith(".test.yaml")]
        self.assertGreater(len(texts), 5)
        for text in texts:
            # Through JSON, since the key `null` is a word to sio.
            catalog = json.loads(json.dumps(yaml.safe_load(text)))
            self.assertEqual([error.message for error in VALIDATOR.iter_errors(catalog)], [], text)
