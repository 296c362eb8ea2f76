"""`sio target`, and the factory example's README as a user other than root. The board is a folder, and qemu."""

import getpass
import json
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

from brokers import MOSQUITTO, text
from live import ECHO, LiveTest, free_port, row
from servers import ORDINARY_USER, Postgres, WebServer, hand_over, make_certificate
from support import ROOT, SIO, TIME_LIMIT_S

# It unpacks what install.sh sends.
SSH = '#!/bin/sh\nmkdir -p "$HOME/board" && tar -x -C "$HOME/board"\n'


@unittest.skipUnless(shutil.which("apt-get") and shutil.which("qemu-aarch64"), "this needs apt and qemu")
class FactoryTest(LiveTest):
    def as_user(self, script, status=0):
        done = subprocess.run(["sh", "-ec", script], cwd=self.folder, env=self.environment, capture_output=True,
                              text=True,
                              timeout=TIME_LIMIT_S, check=False, **ORDINARY_USER)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def follow(self, name):
        """Gives the README's commands, in a copy of the examples. `make` has its own test, and is left out."""
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        self.write("build/sio", Path(SIO).read_bytes()).chmod(0o755)
        self.write("bin/ssh", SSH).chmod(0o755)
        self.environment = {**{key: value for key, value in self.environment.items()
                               if not key.startswith(("XDG", "SIO_CACHE"))},
                            "HOME": str(self.folder), "PATH": f"{self.folder}/bin:/usr/bin:/bin",
                            "no_proxy": "localhost"}
        script = re.search(r"```sh\n(.*?)```", (ROOT / "examples" / name / "README.md").read_text(), re.S)[1]
        commands = script.replace("\\\n", "").splitlines()
        self.assertLessEqual(len(commands), 5)
        self.assertEqual(commands[0], "make")
        return commands[1:]

    def start_servers(self):
        certificate, self.port = make_certificate(self.folder), free_port()
        self.postgres, self.webhook = Postgres(certificate), WebServer(certificate=certificate)
        self.addCleanup(self.postgres.close)
        self.addCleanup(self.webhook.close)
        self.postgres.start()
        self.postgres.ask("CREATE ROLE gateway LOGIN PASSWORD 'secret'; GRANT CREATE ON SCHEMA public TO gateway")
        self.write("broker.conf",
                   f"user {getpass.getuser()}\nlog_dest file broker.log\nlog_type subscribe\nallow_anonymous true\n"
                   f"listener {self.port} 127.0.0.1\ncertfile server.pem\nkeyfile server.key\n")
        self.start(MOSQUITTO, "-c", "broker.conf")
        self.dial(self.port).close()
        return {"broker.example": f"localhost:{self.port}",
                "db.example/plant": f"localhost:{self.postgres.port}/postgres",
                "hooks.example": f"localhost:{self.webhook.port}",
                "/etc/ssl/certs/ca-certificates.crt": str(certificate)}

    def start_service(self):
        """As systemd would, but from a folder that has been moved. qemu is given no libraries."""
        board = (self.folder / "board").rename(self.folder / "the board")
        unit = (board / "etc/systemd/system/factory-gateway.service").read_text()
        variables = shlex.split((board / "etc/sio/factory-gateway.variables").read_text())
        program, *flags = re.search(r"^ExecStart=(.*)", unit, re.M)[1].split()
        return self.start("env", "SIO_EMULATOR=qemu-aarch64", *variables, f"{board}{program}", *flags)

    def check_static_and_image(self):
        self.write("p.sio", ECHO)
        self.as_user("build/sio build p.sio --target aarch64 --out 'sqlite://x.db?table=t' --in in.jsonl.gz -o one")
        self.assertFalse((self.folder / "one/main.bundle").exists())
        self.as_user(f"echo '{row(1)}' | gzip > in.jsonl.gz; qemu-aarch64 one/main")
        self.assertEqual(self.call("sqlite3", "x.db", "SELECT * FROM t").stdout, "a|1\n")
        self.as_user("build/sio deploy examples/factory/factory.sio --to compose -o images")
        root = self.folder / "images/gateway.image/root"
        linked = next(self.folder.glob(".local/share/sio/targets/arm64/root/usr/lib/*/libpq.so.5"))
        self.assertEqual(next(root.rglob("libpq.so.5")).read_bytes(), linked.read_bytes())
        words = json.loads(re.search(r"ENTRYPOINT (.*)", (root.parent / "Dockerfile").read_text())[1])
        done = self.call("qemu-aarch64", *(f"{root}{word}" if word[0] == "/" else word for word in words), "--help")
        self.assertIn("Runs the node `gateway`", done.stdout)

    def test_from_a_clone_to_a_board(self):
        add, deploy, install = self.follow("factory")
        for example, own in self.start_servers().items():
            install = install.replace(example, own)
        hand_over(self.folder)
        self.assertRegex(self.as_user("build/sio target list").stdout, "aarch64 +not added")
        self.assertIn("`sio target add aarch64`", self.as_user(deploy, status=1).stderr)
        self.as_user("\n".join([add, deploy, install]))
        self.assertRegex(self.as_user("build/sio target list").stdout, "aarch64 +added")

        node = self.start_service()
        self.eventually(lambda: "factory/+/temp" in text(self.lines("broker.log")) or node.poll() is not None,
                        "the node")
        readings = self.call("awk", "-f", "examples/factory/readings.awk").stdout.splitlines()
        last = [json.dumps({"at": "2024-05-01T08:03:06Z", "machine": "lathe", "temp": 40})]
        self.call("mosquitto_pub", "-h", "localhost", "-p", self.port, "--cafile", "server.pem", "-q", 1, "-t",
                  "factory/all/temp", "-l", stdin=text(readings + last))
        query = "SELECT to_char(minute, 'HH24:MI'), machine, count, average, highest FROM minutes ORDER BY 1, 2"
        self.eventually(lambda: len(self.postgres.ask(query, check=False)) == 6 or node.poll() is not None,
                        "the minutes")
        self.eventually(self.webhook.bodies, "the alarm")
        self.assertEqual(self.stop(node), "")
        self.assertEqual(self.postgres.ask(query), [
            "08:00|lathe|6|41.25|42.5", "08:00|press|6|70|70", "08:01|lathe|6|44.25|45.5", "08:01|press|6|77.5|85",
            "08:02|lathe|6|47.25|48.5", "08:02|press|6|70|70"])
        self.assertEqual(self.webhook.bodies(), ['{"at":"2024-05-01T08:01:10.000Z","machine":"press","temp":85.0}'])
        self.assertEqual(self.webhook.taken[0].headers["Authorization"], "Bearer secret")

        self.check_static_and_image()
        self.as_user("build/sio target remove aarch64")
        self.assertEqual(list(self.folder.glob(".local/share/sio/targets/*")), [])

    def test_wrong_usage(self):
        self.assertIn("did you mean `aarch64`?", self.sio("target", "add", "aarch46", status=2).stderr)
        self.assertIn("sio target list", self.sio("target", status=2).stderr)
