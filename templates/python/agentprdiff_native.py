"""Native code opens its sockets where no hook reaches, so the proxy judges each library before it loads.

The libraries that are patched here need no such consent, since each of their connections is noticed.
"""

import os
import re
import sys

from agentprdiff_ask import address_of, ask

_STANDARD_FOLDERS = ("lib-dynload", "DLLs")


def watch_libraries(event, args):
    # This event names a file only when an extension module is about to load.
    if event == "import" and args[1] and os.path.basename(os.path.dirname(args[1])) not in _STANDARD_FOLDERS:
        ask({"library": {"file": os.path.abspath(args[1]), "name": args[0].partition(".")[0]}})
    elif event == "ctypes.dlopen" and args[0]:
        file = os.fsdecode(args[0])
        ask({"library": {"file": os.path.abspath(file) if os.path.dirname(file) else file}})


def _patch_cffi(module):
    load = module.load_library

    def checked(name, *flags):
        if isinstance(name, str):
            watch_libraries("ctypes.dlopen", (name,))
        return load(name, *flags)

    module.load_library = checked


def _patch_uvloop(module):
    """uvloop is a faster copy of asyncio's own loop, whose sockets and subprocesses we can see."""
    import asyncio

    module.Loop = asyncio.SelectorEventLoop
    # Until 3.12, asyncio's loop needs asyncio's policy to start a subprocess.
    if sys.version_info < (3, 12):
        module.EventLoopPolicy = asyncio.DefaultEventLoopPolicy
        module.install = lambda: None


def _patch_grpc(module):
    """Many packages import gRPC and never use it, so it counts only once it has a channel."""
    init = module.Channel.__init__

    def checked(self, target, *args, **options):
        place = re.sub(r"^(?:dns|ipv[46]|xds):(?://[^/]*/)?", "", target).split(",")[0]
        is_host = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?", place)
        ask({"connect": "h2://" + place if is_host else "exec://grpc"})
        init(self, target, *args, **options)

    module.Channel.__init__ = checked


def _ask_for_postgres(settings):
    """libpq opens its sockets in native code."""
    hosts = settings.get("host") or settings.get("hostaddr") or os.environ.get("PGHOST", "")
    port = str(settings.get("port") or os.environ.get("PGPORT") or 5432).split(",")[0]
    for host in hosts.split(","):
        if host and host[0] not in "/@":
            ask({"connect": address_of("tcp", host, port)})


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


PATCHES = {
    "_cffi_backend": _patch_cffi,
    "grpc._channel": _patch_grpc,
    "grpc.aio._channel": _patch_grpc,
    "psycopg": _patch_psycopg,
    "psycopg2": _patch_psycopg2,
    "uvloop": _patch_uvloop,
}
