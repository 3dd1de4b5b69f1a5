"""Stands between an API server and etcd, and can stall the watch streams while all other calls go through."""

import contextlib
import socket
import socketserver
import threading

_PREFACE_SIZE, _HEADER_SIZE = 24, 9
_DATA, _END_STREAM = 0, 1


class EtcdProxy(socketserver.ThreadingTCPServer):
    """Set `stalled` to drop what etcd sends on watch streams."""

    daemon_threads = True

    def __init__(self, etcd_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.etcd_port, self.port, self.stalled = etcd_port, self.server_address[1], False
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    """gRPC over plain HTTP/2. A watch is the one call whose client never ends its side of the stream."""

    def handle(self):
        self._ended = set()
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.etcd_port)) as etcd,
        ):
            for each in (etcd, self.request):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_answers, args=[etcd], daemon=True).start()
            with self.request.makefile("rb") as calls:
                etcd.sendall(calls.read(_PREFACE_SIZE))
                for kind, flags, stream, frame in _frames(calls):
                    if kind == _DATA and flags & _END_STREAM:
                        self._ended.add(stream)
                    etcd.sendall(frame)

    def _pass_answers(self, etcd):
        with contextlib.suppress(OSError), etcd.makefile("rb") as answers:
            for kind, _, stream, frame in _frames(answers):
                if not (self.server.stalled and kind == _DATA and stream not in self._ended):
                    self.request.sendall(frame)
            self.request.shutdown(socket.SHUT_RDWR)


def _frames(file):
    while len(header := file.read(_HEADER_SIZE)) == _HEADER_SIZE:
        payload = file.read(int.from_bytes(header[:3]))
        yield header[3], header[4], int.from_bytes(header[5:]), header + payload
