"""Python children of agentprdiff load this first, through PYTHONPATH.

Most clients follow the proxy variables. This makes aiohttp follow them too, and asks the proxy before any connection
that goes round it and before any program is started, so that those are noticed, and refused under replay.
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


def _proxy_address():
    host, _, port = _PROXY.partition("@")[2].partition(":")
    return (host, int(port))


def _ask(question):
    """Returns the proxy's answer, and raises an error if that is a refusal."""
    import _socket
    import binascii
    import json

    token = binascii.b2a_base64(_PROXY[len("http://") :].partition("@")[0].encode(), newline=False).decode()
    body = json.dumps(question)
    head = "POST /question HTTP/1.0\r\nproxy-authorization: Basic %s\r\ncontent-length: %d\r\n\r\n" % (token, len(body))
    line = _socket.socket()
    try:
        line.settimeout(None)
        line.connect(_proxy_address())
        line.sendall((head + body).encode())
        status, _, text = b"".join(iter(lambda: line.recv(65536), b"")).partition(b"\r\n\r\n")
    finally:
        line.close()
    answer = json.loads(text) if status.startswith(b"HTTP/1.1 200") else {"refusal": "agentprdiff: its case is over."}
    if "refusal" in answer:
        raise ConnectionRefusedError(answer["refusal"])
    return answer


def _watch_connections():
    bound = []
    # A connection names only an address, so a look-up just before it in the same thread gives the host.
    looked_up = {}
    allowed_datagrams = set()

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

    def audit(event, args):
        if not event.startswith("socket."):
            return
        import _socket
        import _thread

        if event == "socket.getaddrinfo" and isinstance(args[0], str):
            looked_up[_thread.get_ident()] = (args[0], str(args[1]))
        uses_address = event in ("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg")
        if not uses_address or not isinstance(args[1], tuple):
            return
        sock, (host, port) = args[0], args[1][:2]
        if sock.family not in (_socket.AF_INET, _socket.AF_INET6):
            return
        if event == "socket.bind":
            import weakref

            if hasattr(type(sock), "__weakref__"):
                bound.append(weakref.ref(sock, bound.remove))
            return
        name, named_port = looked_up.pop(_thread.get_ident(), (host, None))
        is_local = host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "")
        if is_local and (port == _proxy_address()[1] or is_own_server(port)):
            return
        name = name if named_port == str(port) else host or "localhost"
        scheme = scheme_of_caller() if sock.type == _socket.SOCK_STREAM else "udp"
        url = ("%s://[%s]:%s" if ":" in name else "%s://%s:%s") % (scheme, name, port)
        if url not in allowed_datagrams:
            _ask({"connect": url})
        if scheme == "udp":
            allowed_datagrams.add(url)

    sys.addaudithook(audit)


def _ask_to_start(file, args, env, cwd=None, **traits):
    variables = os.environ if env is None else env
    launch = {
        "file": os.fsdecode(file),
        "args": [os.fsdecode(arg) for arg in args],
        "env": {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()},
        "cwd": os.path.abspath(os.fsdecode(cwd or ".")),
    }
    return _ask({"launch": dict(launch, **traits)})["launch"]


def _shell_command(line):
    return ("cmd", ["/c", line]) if os.name == "nt" else ("/bin/sh", ["-c", line])


def _watch_fixed_starts(event, args):
    """These functions can be stopped, but what they start can't be changed."""
    if event == "os.system":
        file, words = _shell_command(args[0])
        _ask_to_start(file, words, None, isFixed=True)
    elif event in ("os.exec", "os.posix_spawn", "os.spawn"):
        file, words, env = args[-3:]
        if sys._getframe(1).f_globals.get("__name__") != "subprocess":
            _ask_to_start(file, words[1:], env, isFixed=True)


def _patch_subprocess(module):
    """A child keeps the proxy even with an environment of its own, as the MCP SDK gives its servers."""
    execute = module.Popen._execute_child

    def execute_child(self, args, executable, preexec_fn, close_fds, pass_fds, cwd, env, info, flags, shell, *rest):
        is_text = isinstance(args, (str, bytes, os.PathLike))
        words = [args] if is_text else list(args)
        if os.name == "nt" and (shell or is_text):
            file, given = _shell_command(args if is_text else module.list2cmdline(words))
        elif shell:
            file, given = executable or "/bin/sh", ["-c"] + words
        else:
            file, given = executable or words[0], words[1:]
        launch = _ask_to_start(file, given, env, cwd, hasMoreStreams=bool(pass_fds))
        if launch["file"] != os.fsdecode(file):
            args, executable, shell = [launch["file"]] + launch["args"], None, False
        elif not is_text:
            args = words
        return execute(self, args, executable, preexec_fn, close_fds, pass_fds, cwd, launch["env"], info, flags, shell, *rest)

    module.Popen._execute_child = execute_child


def _patch_aiohttp(module):
    init = module.ClientSession.__init__
    module.ClientSession.__init__ = lambda *args, **options: init(*args, **dict(options, trust_env=True))


def _ask_for_postgres(settings):
    """libpq opens its sockets in native code."""
    hosts = settings.get("host") or settings.get("hostaddr") or os.environ.get("PGHOST", "")
    port = str(settings.get("port") or os.environ.get("PGPORT") or 5432).split(",")[0]
    for host in hosts.split(","):
        if host and host[0] not in "/@":
            _ask({"connect": ("tcp://[%s]:%s" if ":" in host else "tcp://%s:%s") % (host, port)})


def _patch_psycopg2(module):
    connect = module._connect

    def checked(dsn, *args, **options):
        _ask_for_postgres(module.extensions.parse_dsn(dsn))
        return connect(dsn, *args, **options)

    module._connect = checked


def _patch_psycopg(module):
    def checking(connect):
        def checked(cls, conninfo="", **options):
            _ask_for_postgres(dict(module.conninfo.conninfo_to_dict(conninfo), **options))
            return connect(cls, conninfo, **options)

        return classmethod(checked)

    for kind in (module.Connection, module.AsyncConnection):
        kind.connect = checking(kind.connect.__func__)
    module.connect = module.Connection.connect


def _patch_uuid(module):
    """A random UUID is no difference between two runs, so each is reported in a file that agentprdiff reads."""
    import functools
    import itertools

    path, counter = os.path.join(os.path.dirname(__file__), "uuids"), itertools.count()

    def reporting(make):
        @functools.wraps(make)
        def reported():
            value = make()
            if next(counter) < 10000:
                try:
                    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
                    os.write(descriptor, ("%s\n" % value).encode())
                    os.close(descriptor)
                except OSError:
                    pass
            return value

        return reported

    for name in ("uuid4", "uuid7"):
        if hasattr(module, name):
            setattr(module, name, reporting(getattr(module, name)))


def _ask_for_native_client(module):
    _ask({"connect": "exec://" + module.__name__.lower()})


_PATCHES = {
    "aiohttp.client": _patch_aiohttp,
    "subprocess": _patch_subprocess,
    "uuid": _patch_uuid,
    "psycopg2": _patch_psycopg2,
    "psycopg": _patch_psycopg,
}
for _name in ("confluent_kafka", "couchbase", "cx_Oracle", "MySQLdb", "pymssql", "pyodbc"):
    _PATCHES[_name] = _ask_for_native_client


class _PatchingFinder:
    """Patches a module once the program imports it."""

    def find_spec(self, name, path=None, target=None):
        if name not in _PATCHES:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        load = spec.loader.exec_module

        def exec_module(module):
            load(module)
            _PATCHES[name](module)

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


_PROXY = os.environ.get("AGENTPRDIFF_PROXY")
if _PROXY and hasattr(sys, "addaudithook"):
    _restore_base_urls()
    _watch_connections()
    sys.addaudithook(_watch_fixed_starts)
    sys.meta_path.insert(0, _PatchingFinder())
    # A .pth file may have imported one already.
    for _name in set(_PATCHES) & set(sys.modules):
        _PATCHES[_name](sys.modules[_name])
if sys.version_info[0] >= 3:
    _load_hidden_module()
