"""Stands between a node and a broker, on loopback, to watch what the node sends and to make the broker seem another."""

import contextlib
import socket
import threading
from collections import Counter

CONNECT, PUBLISH, PUBACK, PUBREC, PUBREL, SUBSCRIBE, PING = 1, 3, 4, 5, 6, 8, 12


def read_packet(stream):
    """Gives its first byte, all of it, and its body; or None at the end."""
    head, size = stream.read(1), 0
    for shift in range(0, 28, 7):
        if not (byte := stream.read(1)):
            return None
        head, size = head + byte, size | (byte[0] & 127) << shift
        if byte[0] < 128:
            break
    body = stream.read(size)
    return head[0], head + body, body


def publication(topic, payload, number, is_resent=False):
    """A short message of version 5, at QoS 1."""
    body = bytes([0, len(topic)]) + topic.encode() + number.to_bytes(2, "big") + b"\0" + payload.encode()
    return bytes([0x32 | is_resent << 3, len(body)]) + body


class Proxy:
    """`intercept(kind, body)` sees each packet of the node's, and returns True to keep it from the broker."""

    def __init__(self, test, intercept=None):
        self.intercept = intercept or (lambda kind, body: False)
        self.seen, self.last, self.node, self.ends = Counter(), None, None, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self.listener.getsockname()[1]}"
        test.addCleanup(self.close)
        threading.Thread(target=self.accept, args=(test.port,), daemon=True).start()

    def accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                self.node = node = self.listener.accept()[0]
                try:
                    broker = socket.create_connection(("127.0.0.1", port))
                except ConnectionRefusedError:
                    node.close()
                    continue
                self.ends += [node, broker]
                broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # To the node it is like Mosquitto.
                threading.Thread(target=self.carry, args=(node, broker, True), daemon=True).start()
                threading.Thread(target=self.carry, args=(broker, node, False), daemon=True).start()

    def carry(self, source, target, is_from_node):
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            while packet := read_packet(stream):
                first, whole, body = packet
                if not (is_from_node and self.intercept(first >> 4, body)):
                    target.sendall(whole)
                if is_from_node:
                    self.last = first >> 4
                    self.seen[self.last] += 1
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def tell(self, packet):
        self.node.sendall(packet)
        return True

    def say(self, packet):
        """To the broker, in the node's name."""
        self.ends[-1].sendall(packet)
        return True

    def cut(self):
        for end in list(self.ends):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        return True

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.cut()
        for end in [self.listener, *self.ends]:
            end.close()


def old_broker(test, answers=True):
    """One that has only version 3.1.1. It refuses version 5 as the standard says, or else just closes."""
    def intercept(kind, body):
        if kind != CONNECT or body[6] != 5:
            return False
        if answers:
            proxy.tell(b"\x20\x02\x00\x01")
        proxy.node.shutdown(socket.SHUT_WR)
        return True
    proxy = Proxy(test, intercept)
    return proxy
