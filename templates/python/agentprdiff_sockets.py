"""Asks the proxy before each connection that goes round it.

A connection to this machine may be a database's, which stays real under replay. So it is asked about again if its first
bytes are HTTP, before they are sent.
"""

import _socket
import _thread
import os
import re
import sys

from agentprdiff_ask import address_of, ask, proxy_address

# This is the start of a request line, which may come in pieces. An inline Redis command, as in `GET key`, is none.
_HTTP_REQUEST = rb"[A-Z-]+ \S+ HTTP/\d|(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?: (?:/|http)\S* ?| )?\Z"
_HTTP_MODULES = ("http.client", "urllib3", "httpcore", "aiohttp")
_TLS_HANDSHAKE = b"\x16\x03"
# A TLS handshake's first 43 bytes end with its random number.
_HELLO_LENGTH = 43

_bound = []
# A connection names only an address, so a look-up just before it in the same thread gives the host.
_looked_up = {}
_allowed_datagrams = set()
# This maps the descriptor of each connection that has sent nothing yet to its address.
_silent = {}
# This maps the start of a handshake to the TLS session in memory that wrote it, until a socket sends it.
_sessions = {}


def _own_addresses():
    for reference in list(_bound):
        try:
            yield reference().getsockname()
        except (AttributeError, OSError):
            pass


def _is_called_for_http():
    frame = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith(_HTTP_MODULES):
        frame = frame.f_back
    return frame is not None


def watch_connections(event, args):
    if not event.startswith("socket."):
        return
    if event == "socket.getaddrinfo" and isinstance(args[0], str):
        _looked_up[_thread.get_ident()] = (args[0], str(args[1]))
    elif event == "socket.bind" and hasattr(type(args[0]), "__weakref__"):
        import weakref

        _bound.append(weakref.ref(args[0], _bound.remove))
    elif event in ("socket.connect", "socket.sendto", "socket.sendmsg") and args[1] is not None:
        sock, address = args
        _silent.pop(sock.fileno(), None)
        if sock.family in (_socket.AF_INET, _socket.AF_INET6):
            _ask_for_host(sock, *address[:2])
        elif sock.family == getattr(_socket, "AF_UNIX", None) and address not in _own_addresses():
            from urllib.parse import quote

            path = os.fsdecode(bytes(address) if isinstance(address, bytearray) else address)
            _silent[sock.fileno()] = "unix:///" + quote(path if path[:1] == "\0" else os.path.abspath(path)[1:])


def _ask_for_host(sock, host, port):
    name, named_port = _looked_up.pop(_thread.get_ident(), (host, None))
    if host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", ""):
        if port == proxy_address()[1] or any(own[1:2] == (port,) for own in _own_addresses()):
            return
    name = name if named_port == str(port) else host or "localhost"
    scheme = "udp" if sock.type != _socket.SOCK_STREAM else "http" if _is_called_for_http() else "tcp"
    url = address_of(scheme, name, port)
    if url not in _allowed_datagrams:
        ask({"connect": url})
    if scheme == "udp":
        _allowed_datagrams.add(url)
    elif scheme == "tcp":
        # The address is kept as it was dialled, since any name may stand for this machine.
        _silent[sock.fileno()] = address_of(scheme, host or "localhost", port)


def _judge(url, start, is_secure=False):
    if re.match(_HTTP_REQUEST, start):
        ask({"http": url.replace("tcp:", "tls:", 1) if is_secure else url})


def _start_of(data):
    return memoryview(data).tobytes()[:2048]


def _before_send(sock, data, is_secure=False):
    url = _silent.get(sock.fileno())
    start = url and _start_of(data)
    if not start:
        return
    if not start.startswith(_TLS_HANDSHAKE):
        _judge(url, start, is_secure)
    elif start[:_HELLO_LENGTH] in _sessions:
        _sessions.pop(start[:_HELLO_LENGTH])()._agentprdiff_url = url
    else:
        # Another library runs this session, so we can't tell that it is a database's.
        ask({"http": url.replace("tcp:", "tls:", 1)})
    _silent.pop(sock.fileno(), None)


def _guard(kind, name, is_secure=False):
    send = getattr(kind, name)

    def guarded(self, data, *args, **options):
        _before_send(self, data, is_secure)
        return send(self, data, *args, **options)

    setattr(kind, name, guarded)


def _patch_socket(module):
    for name in ("send", "sendall"):
        _guard(module.socket, name)
    send_parts = getattr(module.socket, "sendmsg", None)

    def sendmsg(self, buffers, *args):
        if self.fileno() in _silent:
            buffers = list(buffers)
            _before_send(self, b"".join(buffers))
        return send_parts(self, buffers, *args)

    if send_parts:
        module.socket.sendmsg = sendmsg


def _patch_ssl(module):
    """asyncio, anyio and trio run TLS in memory, so a session is tied to its socket by the handshake that it sends."""
    import weakref

    for name in ("send", "write"):
        _guard(module.SSLSocket, name, is_secure=True)
    wrap, shake, write = module.SSLContext.wrap_bio, module.SSLObject.do_handshake, module.SSLObject.write

    def wrap_bio(self, incoming, outgoing, *args, **options):
        session = wrap(self, incoming, outgoing, *args, **options)
        session._agentprdiff_outgoing = outgoing
        return session

    def do_handshake(self):
        outgoing = self.__dict__.pop("_agentprdiff_outgoing", None)
        try:
            return shake(self)
        finally:
            if outgoing is not None and outgoing.pending:
                hello = outgoing.read()
                outgoing.write(hello)
                key = hello[:_HELLO_LENGTH]
                _sessions[key] = weakref.ref(self, lambda _: _sessions.pop(key, None))

    def checked_write(self, data):
        if getattr(self, "_agentprdiff_url", None) and len(data) > 0:
            _judge(self._agentprdiff_url, _start_of(data), is_secure=True)
            self._agentprdiff_url = None
        return write(self, data)

    module.SSLContext.wrap_bio = wrap_bio
    module.SSLObject.do_handshake = do_handshake
    module.SSLObject.write = checked_write


def _patch_proactor(module):
    """On Windows, asyncio connects and sends without the socket's own methods."""
    connect, send = module.IocpProactor.connect, module.IocpProactor.send

    def checked_connect(self, sock, address):
        watch_connections("socket.connect", (sock, address))
        return connect(self, sock, address)

    def checked_send(self, sock, data, *args):
        _before_send(sock, data)
        return send(self, sock, data, *args)

    module.IocpProactor.connect, module.IocpProactor.send = checked_connect, checked_send


PATCHES = {"asyncio.windows_events": _patch_proactor, "socket": _patch_socket, "ssl": _patch_ssl}
