"""A SOCKS5 proxy that leads to one port on loopback, whatever it is asked for."""

import contextlib
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def socks_proxy(port):
    """Gives its address, and the list of the names that it has been asked for."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(256)
            client.sendall(b"\5\0")
            asked.append(client.recv(512)[5:-2].decode(errors="replace"))
            client.sendall(b"\5\0\0\1" + bytes(6))
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                    (server if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}", asked
        proxy.shutdown()
