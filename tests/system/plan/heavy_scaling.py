"""Replicas as pods, from what `sio deploy --to kubernetes` writes. It needs all that heavy_deploy.py does, and kcat."""

import re

import heavy_deploy
from test_scaling import KEYED, POOL, readings


class KubernetesTest(heavy_deploy.SandboxTest):
    def check_pods(self, catalog, *play_options):
        self.write("p.sio", KEYED)
        self.write("p.yaml", catalog)
        self.write("in.jsonl", "".join(readings(2000)))
        wanted = self.sio("run", "p.sio", "--in=in.jsonl", "--backend=interp").stdout
        self.sio("deploy", "p.sio", "--in=in.jsonl", "--to=kubernetes", "-o", "out")
        self.inside("out/start.sh", "images")
        if play_options:  # On a shared network podman refuses the lists of ports, which only inform.
            manifests = self.folder / "out/kubernetes.yaml"
            manifests.write_text(re.sub(r" *ports:\n(.*containerPort.*\n)+", "", manifests.read_text()))
        else:
            self.inside("podman", "kube", "play", "out/kubernetes.secrets.yaml")
        self.inside("podman", "kube", "play", *play_options, "out/kubernetes.yaml")
        self.assertEqual([self.output_of(f"p-{node}-node") for node in ("edge", "cloud1", "cloud2")], [wanted, "", ""])

    def test_over_direct_links(self):
        self.check_pods(POOL)

    def test_over_kafka_partitions(self):
        """The mock cluster listens only on loopback, so the pods share the sandbox's network."""
        self.serve("sh", "-c", "sleep 600 | kcat -P -t idle -b mock -X test.mock.num.brokers=1 -d mock")
        host = self.eventually(lambda: re.search(r"127\.0\.0\.1:\d+", (self.folder / "sh.log").read_text()))[0]
        self.check_pods(POOL.replace("batch: 1ms", f'batch: 1ms, transport: "kafka://{host}/t"'), "--network=host")
        used = self.inside("kcat", "-Cqe", "-b", host, "-t", "t.edge.cloud.events", "-f", "%p\n").stdout
        self.assertEqual(set(used.split()), {"0", "1"})
