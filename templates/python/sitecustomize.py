"""Python children of agentprdiff load this first, through PYTHONPATH.

Most clients follow the proxy variables. This makes aiohttp follow them too, and asks the proxy before any connection
that goes round it, so that the connection is noticed, and refused under replay.
"""

import os
import sys


def _restore_base_urls():
    import json

    for name, (ours, theirs) in json.loads(os.environ.get("AGENTPRDIFF_BASE_URLS", "{}")).items():
        if os.environ.get(name) == ours:
            del os.environ[name]
            if theirs is not None:
                os.environ[name] = theirs


def _watch_connections(proxy):
    login, _, address = proxy[len("http://") :].partition("@")
    proxy_host, _, proxy_port = address.partition(":")
    proxy_address = (proxy_host, int(proxy_port))
    bound = []
    # A connection names only an address, so a look-up just before it in the same thread gives the host.
    looked_up = {}

    def is_own_server(port):
        for reference in bound:
            try:
                if reference().getsockname()[1] == port:
                    return True
            except (AttributeError, OSError):
                pass
        return False

    def scheme_of_caller():
        frame = sys._getframe()
        while frame:
            if frame.f_globals.get("__name__", "").startswith(("http.client", "urllib3", "httpcore", "aiohttp")):
                return "http"
            frame = frame.f_back
        return "tcp"

    def ask(host, port):
        import _socket
        import binascii

        target = ("[%s]:%s" if ":" in host else "%s:%s") % (host, port)
        token = binascii.b2a_base64(login.encode(), newline=False).decode()
        question = "CONNECT %s HTTP/1.1\r\nproxy-authorization: Basic %s\r\nagentprdiff-tunnel: ask %s\r\n\r\n"
        line = _socket.socket()
        try:
            line.settimeout(None)
            line.connect(proxy_address)
            line.sendall((question % (target, token, scheme_of_caller())).encode())
            answer = line.recv(4096)
        finally:
            line.close()
        if not answer.startswith(b"HTTP/1.1 200"):
            raise ConnectionRefusedError("agentprdiff refused the connection to %s, which it can't replay" % target)

    def audit(event, args):
        if not event.startswith("socket."):
            return
        import _socket
        import _thread

        if event == "socket.getaddrinfo" and isinstance(args[0], str):
            looked_up[_thread.get_ident()] = (args[0], str(args[1]))
        if event not in ("socket.bind", "socket.connect") or not isinstance(args[1], tuple):
            return
        sock, (host, port) = args[0], args[1][:2]
        if sock.family not in (_socket.AF_INET, _socket.AF_INET6) or sock.type != _socket.SOCK_STREAM:
            return
        if event == "socket.bind":
            import weakref

            if hasattr(type(sock), "__weakref__"):
                bound.append(weakref.ref(sock, bound.remove))
            return
        name, named_port = looked_up.pop(_thread.get_ident(), (host, None))
        is_local = host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "")
        if not (is_local and (port == proxy_address[1] or is_own_server(port))):
            ask(name if named_port == str(port) else host or "localhost", port)

    sys.addaudithook(audit)


class _AiohttpFinder:
    """Turns on `trust_env` in every aiohttp session, once the program imports aiohttp."""

    def find_spec(self, name, path=None, target=None):
        if name != "aiohttp.client":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        load = spec.loader.exec_module

        def exec_module(module):
            load(module)
            init = module.ClientSession.__init__
            module.ClientSession.__init__ = lambda *args, **options: init(*args, **dict(options, trust_env=True))

        spec.loader.exec_module = exec_module
        return spec


def _load_hidden_module():
    """This file hides any other sitecustomize, which must still run."""
    from importlib.machinery import PathFinder

    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if os.environ.get("AGENTPRDIFF_PROXY") and hasattr(sys, "addaudithook"):
    _restore_base_urls()
    _watch_connections(os.environ["AGENTPRDIFF_PROXY"])
    sys.meta_path.insert(0, _AiohttpFinder())
if sys.version_info[0] >= 3:
    _load_hidden_module()
