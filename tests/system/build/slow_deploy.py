"""What `sio deploy` writes. heavy_deploy.py runs it."""

import json
import math
import re
import shutil
import unittest

from deployments import DeployTest

HUB = r"meters-hub-1-[0-9a-f]{6}"


class OutputTest(DeployTest):
    def read(self, name):
        return (self.folder / name).read_text()

    def mode(self, name):
        return (self.folder / name).stat().st_mode & 0o777

    def files_in(self, name):
        return {str(path.relative_to(self.folder / name)) for path in (self.folder / name).rglob("*") if path.is_file()}

    def mock(self, name, script):
        self.write(f"mocks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.environment["PATH"] = f"{self.folder}/mocks:{self.environment['PATH']}"

    def test_an_image_holds_its_node_and_its_files_but_no_key(self):
        self.deploy_meters("compose")
        self.assertEqual(self.files_in("out/Hub_1.image/root"),
                         {"opt/sio/meters/bin/Hub_1", "opt/sio/meters/data/factors/factors.jsonl"})
        self.assertEqual(self.read("out/meter.image/root/opt/sio/meters/data/readings/meter2/meter2.jsonl"), "30\n")
        self.assertRegex(self.read("out/meter.image/Dockerfile"), r"(?s)^FROM scratch\n.*\nUSER 65532:65532\n")
        self.assertIn("--in readings=/opt/sio/meters/data/readings/${SIO_INSTANCE}/${SIO_INSTANCE}.jsonl\n",
                      self.call("out/meter", "--help").stdout)

    def test_two_tables_of_one_database_stay_in_one_file(self):
        self.write("two.sio", 'rows = streamSource "rows" :: Stream { n :: Int }\n'
                              "a = streamSink rows\nb = rows |> streamFilter (\\r -> r.n > 1) |> streamSink\n")
        self.write("rows.jsonl", '{"n":2}\n')
        options = ["--in", "rows.jsonl", "--out", "a=sqlite://p.db?table=a", "--out", "b=sqlite://p.db?table=b"]
        self.sio("deploy", "two.sio", "--to", "systemd", "-o", "out", *options)
        self.call("out/main", "--in", "rows.jsonl", "--state", "state")
        self.assertEqual([path.name for path in self.folder.glob("*.db")], ["p.db"])
        self.assertIn("with no flag", self.sio("state", "check", "state", "two.sio", *options).stdout)

    def test_compose_wires_the_nodes_up(self):
        self.deploy_meters("compose")
        text = self.read("out/compose.yaml")
        self.assertEqual(len(re.findall(f'"--peer=Hub_1={HUB}:7101"', text)), 2)
        self.assertRegex(text, rf'(?s)\n  {HUB}:\n.*"--listen=0.0.0.0:7101".*- NAME=\${{NAME:\?')
        self.assertNotIn("ports:", text)
        key = self.read("out/compose.secrets/meters-meter-meter2").split()[-1]
        self.assertIn(f"meter2.meter {key}\n", self.read("out/Hub_1.keys"))
        self.assertEqual(self.mode("out/compose.secrets"), 0o700)

        self.deploy_meters("compose", "--node=Hub_1", "--state=kept?every=9s")
        text = self.read("out/compose.yaml")
        self.assertEqual(re.findall(r'"(\d+:\d+|--state.*|--instance.*)"', text),
                         ["--state=kept?every=9s", "7200:7101"])
        self.assertIn(key, self.read("out/Hub_1.keys"))

    def test_kubernetes_gets_the_plans_needs_and_keeps_secrets_apart(self):
        self.deploy_meters("kubernetes", "--registry=registry.example:5000/team")
        text = self.read("out/kubernetes.yaml")
        meter = json.loads(self.read("out/plan.json"))["plans"][0]["nodes"][0]
        self.assertEqual(re.findall(r"cpu: (\d+)m", text), [str(math.ceil(1000 * meter["utilisation"]))] * 2 + ["10"])
        self.assertEqual(re.findall(r"has\.sio/\w+|limits: .*", text), ["has.sio/disk", "limits: { memory: 954Mi }"])
        self.assertNotIn("kind: Secret", text)
        self.assertEqual(self.mode("out/kubernetes.secrets.yaml"), 0o600)

        self.mock("docker", 'echo "$1 $2"')
        self.mock("kubectl", 'echo "$@"; case "$*" in *" -") tail -n 1 ;; esac')
        self.assertIn("set the variable NAME", self.call("out/start.sh", status=1).stderr)
        self.environment["NAME"] = "it's"
        steps = self.call("out/start.sh", "--context=x").stdout
        self.assertEqual(set(re.findall(r"push (.*)", steps)), set(re.findall(r"image: (registry.example.*)", text)))
        self.assertEqual(steps.splitlines()[-3:], ['  "NAME": "aXQncw=="', "--context=x apply --server-side -f "
                                                   "kubernetes.secrets.yaml", "--context=x apply -f kubernetes.yaml"])

    def test_a_device_is_sent_only_its_own_key(self):
        self.deploy_meters("systemd")
        self.mock("ssh", f'echo "$2"; tar -t -f - >"{self.folder}/sent"')
        self.assertIn("pi@attic\n", self.call("out/install.sh", "meter2.meter=pi@attic").stdout)
        self.assertEqual({line for line in self.lines("sent") if line.startswith("./etc")},
                         {"./etc/sio/meters-meter@meter2.keys", "./etc/systemd/system/meters-meter@.service"})
        self.environment["DESTDIR"] = "root"
        for what, message in [("meter3.meter", "this device's --instance"), ("hub", "there is no `hub`"),
                              ("Hub_1", "set the variable NAME"), ("a;b.meter", "cannot be the name")]:
            self.assertIn(message, self.call("out/install.sh", "meter1.meter", what, status=1).stderr)
        self.assertFalse((self.folder / "root").exists())

    @unittest.skipUnless(shutil.which("systemd-analyze"), "systemd is not installed")
    def test_systemd_accepts_the_units_and_finds_them_safe(self):
        self.deploy_meters("systemd", readings="/dev/ttyUSB0")
        self.environment.update(DESTDIR="root", NAME="totals")
        self.call("out/install.sh")
        self.assertEqual({self.mode(f"root/etc/sio/{name}") for name in self.files_in("root/etc/sio")}, {0o600})
        for name in self.files_in("root/etc/systemd/system"):
            text = self.read(f"root/etc/systemd/system/{name}")
            unit = self.write(name, text.replace("=/opt", f"={self.folder}/root/opt"))
            self.assertEqual(self.call("systemd-analyze", "verify", "--recursive-errors=no", unit).stderr, "")
            limit = 25 if "DeviceAllow" in text else 20
            self.call("systemd-analyze", "security", "--offline=true", f"--threshold={limit}", unit)

    def test_a_unit_admits_a_usb_adapter_that_comes_later_and_can_be_reloaded(self):
        for readings in ("/dev/serial/by-path/usb-0:1.2:1.0", "${PORT}?baud=9600"):
            self.deploy_meters("systemd", readings=readings)
            text = self.read("out/meters-meter@.service")
            drivers = "modprobe@usbserial.service modprobe@cdc_acm.service"
            for line in ("DeviceAllow=char-ttyUSB rw", "DeviceAllow=char-ttyACM rw", "SupplementaryGroups=dialout",
                         f"Wants={drivers}", f"After={drivers}", "ExecReload=/bin/kill -HUP $MAINPID"):
                self.assertIn(line, text.splitlines())
            self.assertNotIn("PrivateDevices", text)
        [hub] = self.folder.glob("out/meters-hub*.service")
        self.assertRegex(hub.read_text(), "(?s)ExecReload=.*PrivateDevices=yes")

    def test_a_container_looks_for_a_usb_adapter_among_the_machines_devices(self):
        self.deploy_meters("compose", readings="/dev/serial/by-id/a", results="/dev/ttyS0")
        text = self.read("out/compose.yaml")
        self.assertEqual(text.count("source: /dev, target: /dev/host, read_only: true }\n"
                                    '    device_cgroup_rules: ["c 188:* rw", "c 166:* rw"]'), 2)
        self.assertEqual(re.findall(r"devices:\n +- (.*)", text), ['"/dev/ttyS0"'])
        self.assertIn("readings=/dev/host/serial/by-id/a\n", self.call("out/meter", "--help").stdout)

    def test_what_cannot_be_deployed_is_refused(self):
        for readings, message in [("-", "a service has none"), ("absent.jsonl", "No such file"),
                                  ("meter1.jsonl?follow=true", "would never grow"), ("/a:b/c", "its folder cannot"),
                                  (r"/a\nb/c", "its folder cannot"), ("tcp://${A B}:1", "a variable's name"),
                                  ("mqtts://localhost/t?key_file=meter1.jsonl", "a private key")]:
            self.assertIn(message, self.deploy_meters("compose", readings=readings, status=1).stderr)
        self.assertIn("has no node `hub`", self.deploy_meters("compose", "--node=hub", status=1).stderr)
        self.write("local.yaml", "nodes: { Hub_1: { address: ~ } }")
        self.assertIn("`Hub_1` needs an `address`", self.deploy_meters(
            "compose", "--node=meter", "--catalog=meters.yaml", "--catalog=local.yaml", status=1).stderr)
        for flag in ("--to=swarm", "--state=/etc", "--state=kept?evry=1s", "--registry=a;b", "--backend=interp"):
            self.deploy_meters("compose", flag, status=2)
        self.assertFalse((self.folder / "out").exists())
