"""Python children of agentprdiff load this first, through PYTHONPATH.

Most clients follow the proxy variables. This makes aiohttp follow them too, and asks the proxy before any connection
that goes round it, any program and any native library, so that those are noticed, and refused under replay.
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


def _ask_to_start(file, args, env, cwd=None, **traits):
    variables = os.environ if env is None else env
    launch = {
        "file": os.fsdecode(file),
        "args": [os.fsdecode(arg) for arg in args],
        "env": {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()},
        "cwd": os.path.abspath(os.fsdecode(cwd or ".")),
    }
    return ask({"launch": dict(launch, **traits)})["launch"]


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


_PATCHES = {"aiohttp.client": _patch_aiohttp, "subprocess": _patch_subprocess, "uuid": _patch_uuid}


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


if os.environ.get("AGENTPRDIFF_PROXY") and hasattr(sys, "addaudithook"):
    import agentprdiff_native
    import agentprdiff_sockets
    from agentprdiff_ask import ask

    _PATCHES.update(agentprdiff_native.PATCHES, **agentprdiff_sockets.PATCHES)
    _restore_base_urls()
    sys.addaudithook(agentprdiff_sockets.watch_connections)
    sys.addaudithook(agentprdiff_native.watch_libraries)
    sys.addaudithook(_watch_fixed_starts)
    sys.meta_path.insert(0, _PatchingFinder())
    # A .pth file may have imported one already.
    for _name in set(_PATCHES) & set(sys.modules):
        _PATCHES[_name](sys.modules[_name])
if sys.version_info[0] >= 3:
    _load_hidden_module()
