"""Real servers for tests and benchmarks: PostgreSQL, InfluxDB, and a web server that records what it is sent.
All are on loopback, and keep their files in a temporary folder."""

import glob
import http.server
import json
import os
import shutil
import signal
import ssl
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from brokers import BrokerTest
from live import PATIENCE_S, free_port
from support import SIO

# PostgreSQL refuses to run as root.
ORDINARY_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
POSTGRES = Path(max(glob.glob("/usr/lib/postgresql/*/bin/postgres"), default=shutil.which("postgres") or "")).parent


def wait_for(probe, what):
    give_up = time.monotonic() + PATIENCE_S
    while not probe():
        if time.monotonic() > give_up:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.01)


def make_certificate(folder, name="server", host="localhost"):
    """Writes NAME.pem and NAME.key. The certificate is its own authority."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                    "-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}", "-days", "2",
                    "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=folder, check=True, capture_output=True)
    return Path(folder) / f"{name}.pem"


def hand_over(folder):
    """Gives a folder to the ordinary user."""
    for path in [folder, *Path(folder).rglob("*")] if ORDINARY_USER else []:
        os.chown(path, ORDINARY_USER["user"], ORDINARY_USER["group"], follow_symlinks=False)


class Server:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())
        self.port = free_port()
        self.process = None

    def spawn(self, *command, **options):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([str(word) for word in command], cwd=self.folder, stdout=log, stderr=log,
                                            **options)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)


class Postgres(Server):
    """The user sio needs no password, and any other does."""

    def __init__(self, certificate=None):
        super().__init__()
        self.settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "shared_buffers=32MB",
                         "timezone=UTC"]
        if certificate:
            shutil.copy(certificate, self.folder / "server.pem")
            shutil.copy(certificate.with_suffix(".key"), self.folder / "server.key")
            self.settings += ["ssl=on", "ssl_cert_file=../server.pem", "ssl_key_file=../server.key"]
        hand_over(self.folder)
        subprocess.run([POSTGRES / "initdb", "-D", "data", "-U", "sio", "-E", "UTF8", "--no-locale", "--no-sync"],
                       cwd=self.folder, check=True, capture_output=True, **ORDINARY_USER)
        (self.folder / "data/pg_hba.conf").write_text(
            f"host all sio 127.0.0.1/32 trust\nhost{'ssl' if certificate else ''} all all 127.0.0.1/32 scram-sha-256\n")
        self.uri = f"postgres://sio@127.0.0.1:{self.port}/postgres"

    def start(self, waits=True):
        (self.folder / "data/postmaster.pid").unlink(missing_ok=True)
        self.spawn(POSTGRES / "postgres", "-D", "data", "-p", self.port, *(f"--{each}" for each in self.settings),
                   **ORDINARY_USER)
        if waits:
            wait_for(self.is_ready, "PostgreSQL")

    def is_ready(self):
        return subprocess.run([POSTGRES / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)],
                              check=False).returncode == 0

    def kill(self):
        """Its processes are each in a session of their own."""
        if not self.process or self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True,
                                  check=False).stdout.split()
        for child in children:
            os.kill(int(child), signal.SIGKILL)
        super().kill()

    def close(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)  # So that it frees its shared memory.
            self.process.wait()
        super().close()

    def command(self, sql):
        return [POSTGRES / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.uri, "-c", sql]

    def ask(self, sql, check=True):
        done = subprocess.run(self.command(sql), capture_output=True, text=True, check=False)
        if check and done.returncode:
            raise AssertionError(done.stderr)
        return done.stdout.splitlines()


def find_influxd():
    """Debian's package is only unpacked, since installing it would start a server on every interface."""
    folder = Path(SIO).parent / "influxdb"
    if not shutil.which("influxd") and not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            subprocess.run("apt-get download influxdb && dpkg-deb -x influxdb*.deb root", shell=True, cwd=scratch,
                           check=True, capture_output=True)
            if not folder.exists():
                os.rename(Path(scratch) / "root", folder)
    return shutil.which("influxd") or folder / "usr/bin/influxd"


class Influx(Server):
    def __init__(self):
        super().__init__()
        self.program = find_influxd()
        (self.folder / "settings").write_text(
            f'reporting-enabled = false\nbind-address = "127.0.0.1:{free_port()}"\n[meta]\ndir = "meta"\n'
            f'[data]\ndir = "data"\nwal-dir = "wal"\n[monitor]\nstore-enabled = false\n'
            f'[http]\nbind-address = "127.0.0.1:{self.port}"\nlog-enabled = false\n')
        self.uri = f"http://127.0.0.1:{self.port}/write?db=plant"

    def start(self, waits=True):
        self.spawn(self.program, "run", "-config", "settings")
        if waits:
            wait_for(lambda: self.ask("CREATE DATABASE plant") is not None, "InfluxDB")

    def ask(self, query):
        """Gives the rows as dictionaries, or None if the server is down."""
        form = urllib.parse.urlencode({"q": query, "db": "plant", "epoch": "ns"}).encode()
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://127.0.0.1:{self.port}/query", form, PATIENCE_S) as answer:
                series = json.load(answer)["results"][0].get("series", [])
        except (urllib.error.URLError, ConnectionError):
            return None
        return [dict(zip(each["columns"], values)) for each in series for values in each["values"]]


class WebServer:
    """`answer(request)` gives a status, or a status, headers and a body. A request has `body` and `at` beside the usual
    attributes, and `taken` has those that were answered with success."""

    def __init__(self, answer=lambda request: 204, certificate=None, port=0):
        owner = self
        self.answer, self.requests, self.taken = answer, [], []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.body, self.at = self.rfile.read(int(self.headers.get("Content-Length", 0))), time.monotonic()
                owner.requests.append(self)
                answer = owner.answer(self)
                status, headers, body = answer if isinstance(answer, tuple) else (answer, {}, b"")
                if status < 300:
                    owner.taken.append(self)
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_PUT = do_GET

            def log_message(self, *arguments):
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.server.handle_error = lambda *arguments: None  # Tests hang up on it.
        self.port = self.server.server_address[1]
        self.uri = f"https://localhost:{self.port}" if certificate else f"http://127.0.0.1:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def bodies(self):
        return [request.body.decode() for request in self.taken]

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class ServerTest(BrokerTest):
    """Its nodes run under ASan and UBSan."""

    connectors = "sqlite, postgres, http, modbus, gzip, influx, cbor"

    def setUp(self):
        super().setUp()
        self.environment.update(CFLAGS="-O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all",
                                no_proxy="127.0.0.1,localhost")

    def serve(self, server):
        self.addCleanup(server.close)
        return server

    def node(self, *arguments, program=None, **options):
        return self.call(self.built(*filter(None, [program])), *arguments, **options)

    def metric(self, port, name):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/metrics") as page:
            return next(int(line.split()[-1]) for line in page.read().decode().splitlines() if line.startswith(name))


# It has a field of every kind.
EVERY_KIND = """
data Level = Low | High
type Row = { at :: Time, room :: String, temp :: Maybe Float, n :: Int, ok :: Bool, pos :: { lat :: Float },
             level :: Level, xs :: [Int], raw :: Bytes }
main = streamSink (streamSource "rows" :: Stream Row)
"""
EVERY_KIND_ROWS = [
    r"""{"at":"2024-01-31T12:00:00.000Z","room":"a \"b\", c='d'); DROP TABLE t;--","temp":21.5,"n":1,"ok":true,"""
    r""""pos":{"lat":0.1},"level":"Low","xs":[1,2],"raw":"AFwK/w=="}""",
    r"""{"at":"1969-12-31T23:59:59.999999Z","room":"#é\t\\N\\.","temp":null,"n":-9223372036854775808,"ok":false,"""
    r""""pos":{"lat":-1e+300},"level":"High","xs":[],"raw":""}"""]
