import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findExecutable } from "../../src/platform/process/executable.js";

const [podman, busybox] = ["podman", "busybox"].map((name) => findExecutable(name));

export const HAS_PODMAN = Boolean(podman && busybox && findExecutable("runc") && process.getuid?.() === 0);
export const HAS_BUBBLEWRAP = spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-pid", "true"]).status === 0;
if (!HAS_PODMAN) console.warn("Skipped the container tests: they need podman, runc, busybox and root");
if (!HAS_BUBBLEWRAP) console.warn("Skipped the bubblewrap tests: bwrap is absent or doesn't work");

/** Stands in for a registry: installs a `claude` that says which package was asked for, and else runs its prompt in a shell. */
const NPM = `#!/bin/sh
# As with npm 12, the program is linked only if the package's install script is allowed.
case " $* " in *" --allow-scripts=\${3%@*} "*) ;; *) exit 0 ;; esac
printf '#!/bin/sh\\n[ "$1" = --version ] && echo "%s" || exec sh\\n' "$3" > /bin/claude
chmod +x /bin/claude
`;

/**
 * A Podman with a store of its own and one image, `base`, made of busybox. `engine` is a script that adds the flags
 * that a CI container needs, refuses to pull, and logs each command line. Call `remove` at the end.
 */
export function privatePodman() {
  // Podman limits the length of its run folder's path.
  const dir = mkdtempSync(join(tmpdir(), "pod-"));
  const engine = join(dir, "bin/podman");
  const store = `--root ${dir}/store --runroot ${dir}/run --tmpdir ${dir}/tmp --storage-driver vfs`;
  const global = `${podman} ${store} --cgroup-manager cgroupfs --events-backend none --runtime runc`;
  const limits = "--ulimit nofile=4096:4096 --ulimit nproc=1024:1024";
  mkdirSync(join(dir, "bin"));
  writeFileSync(
    engine,
    `#!/bin/sh
echo "$@" >> ${dir}/commands
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
case "$1" in
  run) shift
    case "$*" in *--network=*) ;; *) set -- --network=none "$@" ;; esac
    exec ${global} run --pull=never ${limits} "$@" ;;
  build) shift; exec ${global} build --pull-never --network=none ${limits} "$@" ;;
  pull) echo "Error: these tests pull nothing" >&2; exit 125 ;;
esac
exec ${global} "$@"
`,
    { mode: 0o755 },
  );
  const ask = (...args) => execFileSync(engine, args, { encoding: "utf8", stdio: "pipe" });

  const root = join(dir, "root");
  for (const folder of ["bin", "tmp", "etc"]) mkdirSync(join(root, folder), { recursive: true });
  cpSync(busybox, join(root, "bin/busybox"), { dereference: true });
  for (const library of spawnSync("ldd", [busybox], { encoding: "utf8" }).stdout.match(/\/\S+/g) ?? []) {
    cpSync(library, join(root, library), { dereference: true });
  }
  for (const applet of execFileSync(busybox, ["--list"], { encoding: "utf8" }).trim().split("\n")) {
    if (applet !== "busybox") symlinkSync("busybox", join(root, "bin", applet));
  }
  writeFileSync(join(root, "bin/npm"), NPM);
  chmodSync(join(root, "bin/npm"), 0o755);
  execFileSync("tar", ["-C", root, "-cf", join(dir, "base.tar"), "."]);
  ask("import", "--change", "ENV PATH=/bin", join(dir, "base.tar"), "localhost/base");

  return {
    engine,
    base: "localhost/base",
    ask,
    commands: () => readFileSync(join(dir, "commands"), "utf8"),
    containers: () => ask("ps", "--all", "--quiet").split("\n").filter(Boolean),
    remove() {
      ask("rm", "--all", "--force");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
