"""Runs what `sio deploy` writes, in namespaces of its own that have no route out. It must run as root, and needs

    apt install podman runc catatonit netavark aardvark-dns iptables iproute2 openssl mosquitto systemd
    cmake/packages.sh arm
    micromamba create -p DIR -c conda-forge kubernetes-server kubernetes-client etcd docker-compose

with DIR/bin on the PATH.
"""

import json
import shutil
import subprocess
from pathlib import Path

from deployments import DeployTest

TOOLS = "podman runc catatonit ip openssl mosquitto docker-compose etcd kube-apiserver kubectl".split()

CONTAINERS = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
log_driver = "k8s-file"
[network]
network_backend = "netavark"
network_config_dir = "/run/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
pull_policy = "never"
lock_type = "file"
"""
STORAGE = '[storage]\ndriver = "vfs"\nrunroot = "/run/containers"\ngraphroot = "%s/storage"\n'
KUBECONFIG = """
{ apiVersion: v1, kind: Config, current-context: here,
  clusters: [ { name: here, cluster: { server: "https://127.0.0.1:6443", certificate-authority: pki/apiserver.crt } } ],
  users: [ { name: tester, user: { token: test } } ],
  contexts: [ { name: here, context: { cluster: here, user: tester } } ] }
"""
API_SERVER = """kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir pki --token-auth-file tokens.csv
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
    --service-account-issuer https://localhost --service-cluster-ip-range 10.96.0.0/24""".split()


class SandboxTest(DeployTest):
    """All that is started inside ends with the test, since the first process there does."""

    def setUp(self):
        super().setUp()
        self.assertEqual([tool for tool in TOOLS if not shutil.which(tool)], [], __doc__)
        self.environment = {name: value for name, value in self.environment.items() if "proxy" not in name.lower()}
        self.environment.update(
            CONTAINERS_CONF=str(self.write("containers.conf", CONTAINERS)), ENGINE="podman", DISABLE_HC_SYSTEMD="true",
            CONTAINERS_STORAGE_CONF=str(self.write("storage.conf", STORAGE % self.folder)), HOME=str(self.folder),
            DOCKER_HOST="unix:///run/podman.sock", DOCKER_BUILDKIT="0",
            KUBECONFIG=str(self.write("kubeconfig", KUBECONFIG)))
        first = self.start("unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c",
                           "ip link set lo up && mount -t tmpfs run /run && echo ready && exec catatonit -P")
        self.assertEqual(first.stdout.readline(), "ready\n")
        target = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().strip()
        self.enter = "nsenter", f"--target={target}", "--net", "--mount", "--pid", f"--wdns={self.folder}"
        self.addCleanup(self.inside, "sh", "-c", "podman pod rm -a -f -t 0; podman rm -a -f -t 0", status=None)

    def inside(self, *command, **options):
        return self.call(*self.enter, *command, **options)

    def serve(self, *command):
        log = self.enterContext((self.folder / f"{command[0]}.log").open("w"))
        subprocess.run([*self.enter, "setsid", "--fork", *command], env=self.environment, stdout=log, stderr=log,
                       stdin=subprocess.DEVNULL, check=True)

    def wait_for(self, *command):
        self.eventually(lambda: self.inside(*command, status=None).returncode == 0, command)

    def output_of(self, container):
        """Once it has ended well."""
        status = self.inside("timeout", "60", "podman", "wait", container, status=None).stdout
        logs = self.inside("podman", "logs", container)
        self.assertEqual(status, "0\n", logs.stderr)
        return logs.stdout


class ComposeTest(SandboxTest):
    def setUp(self):
        super().setUp()
        self.serve("podman", "system", "service", "--time=0", self.environment["DOCKER_HOST"])
        self.wait_for("test", "-S", "/run/podman.sock")

    def compose(self, *arguments, **options):
        return self.inside("docker-compose", "--project-directory=out", *arguments, **options)

    def test_the_step_counter(self):
        answer = self.deploy_steps("compose")
        self.compose("up", "--detach")
        self.assertEqual(self.output_of("steps-steps-phone-1"), answer)
        self.assertEqual(self.output_of("steps-steps-watch-1"), "")

    def test_a_live_fleet_carries_on_after_its_containers_are_replaced(self):
        data, results = self.folder / 'in $HOME "50%"', self.folder / "results"
        data.mkdir()
        results.mkdir()
        results.chmod(0o777)
        self.deploy_meters("compose", readings=str(data).replace('"', r"\"") + "/${SIO_INSTANCE}.jsonl?follow=true",
                           results=f"{results}/${{NAME}}.jsonl")
        self.assertIn("NAME", self.compose("up", "--detach", status=1).stderr)
        self.environment["NAME"] = "totals"
        wanted = []
        for turn in (1, 2):
            for number in (1, 2):
                with (data / f"meter{number}.jsonl").open("a") as file:
                    print(number, file=file)
                wanted.append(f'["meter{number}","",{10 * number * turn}]')
            self.compose("up", "--detach")
            self.eventually(lambda: len(self.lines("results/totals.jsonl")) >= len(wanted), wanted)
            self.compose("down")
            self.assertEqual(sorted(self.lines("results/totals.jsonl")), sorted(wanted))

    def test_a_node_with_shared_libraries_has_them_in_its_image(self):
        self.write("broker.conf", "listener 1883\nallow_anonymous true\n")
        self.inside("ip", "address", "add", "10.1.2.3/32", "dev", "lo")
        self.serve("mosquitto", "-c", "broker.conf")
        answer = self.deploy_steps("compose", "--catalog=steps.yaml", "--catalog", self.write(
            "mqtt.yaml", 'link_defaults: { transport: "mqtt://${BROKER}/steps" }'))
        self.environment["BROKER"] = "10.1.2.3"
        self.assertTrue((self.folder / "out/phone.bundle/phone.lib/libmosquitto.so.1").exists())
        self.compose("up", "--detach")
        self.assertEqual(self.output_of("steps-steps-phone-1"), answer)


class KubernetesTest(SandboxTest):
    def test_the_step_counter_runs(self):
        answer = self.deploy_steps("kubernetes")
        self.inside("out/start.sh", "images")
        self.inside("podman", "kube", "play", "out/kubernetes.secrets.yaml")
        self.inside("podman", "kube", "play", "out/kubernetes.yaml")
        self.assertEqual(self.output_of("steps-phone-node"), answer)

    def test_an_image_is_for_its_nodes_processor(self):
        self.write("arm.yaml", "{ nodes: { watch: { target: armv7 } }, link_defaults: { transport: tcp } }")
        self.deploy_steps("kubernetes", "--catalog=steps.yaml", "--catalog=arm.yaml")
        self.inside("out/start.sh", "images")
        image = self.inside("podman", "images", "--quiet", "localhost/steps-watch").stdout.strip()
        self.assertEqual(self.inside("podman", "inspect", "--format={{.Architecture}}", image).stdout, "arm\n")
        self.assertIn("kubernetes.io/arch: arm\n", (self.folder / "out/kubernetes.yaml").read_text())
        self.call("qemu-arm", "out/watch.image/root/opt/sio/steps/bin/watch", "--help")

    def start_api_server(self):
        """Pods must meet the strictest of Kubernetes' standards of security."""
        self.write("tokens.csv", "test,tester,1,system:masters\n")
        self.call("openssl", "genrsa", "-out", "accounts.key", "2048")
        self.serve("etcd", "--data-dir=etcd", "--unsafe-no-fsync")
        self.serve(*API_SERVER)
        self.wait_for("kubectl", "get", "--raw=/readyz")
        self.wait_for("kubectl", "create", "serviceaccount", "default")
        self.inside("kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted",
                    "pod-security.kubernetes.io/warn=restricted")

    def objects(self):
        listing = self.inside("kubectl", "get", "pods,deployments,services,pvc,secrets", "-o", "json").stdout
        return {(item["kind"], item["metadata"]["name"]): item for item in json.loads(listing)["items"]}

    def test_an_api_server_takes_the_manifests(self):
        self.start_api_server()
        self.deploy_steps("kubernetes")
        self.assertNotIn("Warning", self.inside("out/start.sh").stderr)
        self.assertEqual({kind for kind, name in self.objects() if name == "steps-phone"},
                         {"Pod", "Service", "PersistentVolumeClaim", "Secret"})

        self.environment["NAME"] = 'a "b"\n$c'
        self.deploy_meters("kubernetes", readings="tcp://0.0.0.0:5000?listen=true")
        self.assertNotIn("Warning", self.inside("out/start.sh").stderr)
        objects = self.objects()
        self.assertEqual(sum(kind == "Deployment" for kind, _ in objects), 3)
        self.assertEqual(objects["Secret", "meters.variables"]["data"], {"NAME": "YSAiYiIKJGM="})

        self.deploy_meters("kubernetes", "--node=Hub_1", readings="/dev/ttyUSB0", results="/srv/a b/out.jsonl")
        self.assertIn("hostPath", self.inside("out/start.sh").stderr)
        self.assertEqual([item["spec"]["type"] for (kind, name), item in self.objects().items()
                          if kind == "Service" and "hub" in name], ["LoadBalancer"])


class SystemdTest(SandboxTest):
    """A container with no network stands for the board. It has this machine's /usr, and an /etc of its own."""

    def setUp(self):
        super().setUp()
        board = self.folder / "board"
        self.write("board/etc/machine-id", 32 * "1" + "\n")
        self.write("board/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
        self.write("board/etc/group", "root:x:0:\ndialout:x:20:\n")
        self.write("board/etc/hosts", "127.0.0.1 localhost hub.example\n")
        for name in ("bin", "sbin", "lib", "lib64"):
            (board / name).symlink_to(f"usr/{name}")
        for name in ("out", "board/var/lib", "board/var/tmp"):
            (self.folder / name).mkdir(parents=True)
        self.inside("podman", "run", "--detach", "--name=board", "--network=none", "--no-hosts", "--systemd=always",
                    "--cap-add=SYS_ADMIN", "--volume=/usr:/usr:ro", f"--volume={self.folder}/out:/out:ro",
                    "--env=PATH=/usr/bin:/usr/sbin", "--rootfs", board, "/lib/systemd/systemd", "--unit=basic.target")
        self.wait_for("podman", "exec", "board", "systemctl", "is-active", "basic.target")
        self.on_board("board", "mount", "--make-rshared", "/")  # As systemd does on a machine. Credentials need it.

    def on_board(self, *command):
        return self.inside("podman", "exec", *command).stdout

    def await_success(self, pattern):
        """A unit that has ended well is no longer listed."""
        def have_ended():
            journal = self.on_board("board", "journalctl", "--output=cat", f"--unit={pattern}")
            self.assertNotIn("Failed with result", journal)
            return not self.on_board("board", "systemctl", "list-units", "--no-legend", pattern)
        self.eventually(have_ended, pattern)

    def test_the_step_counter(self):
        answer = self.deploy_steps("systemd")
        self.on_board("board", "/out/install.sh")
        self.await_success("steps-*")
        self.assertEqual(self.on_board("board", "journalctl", "--output=cat", "--identifier=phone"), answer)

    def test_a_fleet_with_keys_variables_and_the_machines_files(self):
        data = '/home/in $HOME "50%"'
        self.write(f"board{data}/meter1.jsonl", "1\n2\n")
        self.write(f"board{data}/meter2.jsonl", "30\n")
        self.deploy_meters("systemd", readings=data.replace('"', r"\"") + "/${SIO_INSTANCE}.jsonl")
        name = 'a "b" $c\\'
        self.on_board(f"--env=NAME={name}", "board", "/out/install.sh")
        self.await_success("meters-*")
        [results] = self.folder.glob("board/var/lib/private/sio/meters-hub*/*.jsonl")
        self.assertEqual((results.stem, sorted(results.read_text().split())),
                         (name, ['["meter1","",10]', '["meter1","",30]', '["meter2","",300]']))
