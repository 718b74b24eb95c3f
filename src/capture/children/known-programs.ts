// What we know of common programs by their names.

const namesIn = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** These use no network. They are shell built-ins, and tools for files, text and facts about the machine. */
export const OFFLINE = namesIn(`
  : [ [[ break cd chdir continue declare dir exit export false function getopts hash local popd pushd read readonly return
  set shift shopt type typeset ulimit umask unset ver wait where
  arch b2sum base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dirname du echo expand expr
  factor fmt fold groups head id install join kill link ln logname ls md5 md5sum mkdir mkfifo mktemp mv nl nproc numfmt od
  paste pr printenv printf pwd readlink realpath rm rmdir seq sha1sum sha256sum sha512sum shasum shuf sleep sort split stat
  stty sum sync tac tail tee test touch tr true truncate tsort tty uname uniq unlink wc whoami yes
  bc cal cmp column diff egrep fgrep file findstr grep hexdump iconv jq patch rev sed strings tree uuidgen which xxd yq
  bzip2 gunzip gzip tar unzip xz zcat zip zstd pdfinfo pdftoppm pdftotext sqlite3 tesseract
  chcp clear cygpath free getconf hostname ifconfig ioreg ld ldconfig ldd locale lsb_release lscpu lsof nvidia-smi objdump
  pgrep ps reg sw_vers sysctl taskkill tasklist tput uptime wslpath
`);

/** Packages bring their own copies of these, which use no network either. */
export const BUNDLED_OFFLINE = namesIn("esbuild rg");

/** These are Node programs, whatever a version manager or Windows has put in front of them. */
export const NODE = namesIn("node nodejs npm npx pnpm pnpx yarn corepack tsx ts-node");

export const SHELLS = namesIn("sh bash dash ash ksh zsh");

/** Each of these runs the command that follows. The pattern fits those of its options that take a value. */
export const LAUNCHERS: ReadonlyMap<string, RegExp> = new Map([
  ...["builtin", "command", "exec", "nohup", "setsid", "time"].map((name): [string, RegExp] => [name, /^-[afo]$/]),
  ["env", /^(?:-[uC]|--unset|--chdir)$/],
  ["nice", /^-n$/],
  ["stdbuf", /^-[ioe]$/],
  ["timeout", /^-[ks]$/],
  ["xargs", /^-[adEILnPs]$/],
]);

/** With `run`, these start a command in a Python project's environment. They follow the proxy variables themselves. */
export const PYTHON_RUNNERS = namesIn("uv poetry pipenv pdm hatch");
export const RUNNER_OPTIONS =
  /^(?:-[pCP]|--(?:python|project|directory|package|with[\w-]*|extra|group|env-file|index[\w-]*|from))$/;

export const LOCAL_GIT = namesIn(`
  add am apply bisect blame branch cat-file check-ignore checkout cherry-pick clean commit config describe diff diff-files
  diff-index diff-tree for-each-ref format-patch grep hash-object init log ls-files ls-tree merge merge-base mv name-rev
  rebase reflog reset restore rev-list rev-parse revert rm shortlog show show-ref stash status switch symbolic-ref tag
  update-index update-ref version worktree write-tree
`);

/** A service outside the program's own network runs their containers, so a network namespace doesn't hold them. */
export const CONTAINER_TOOLS = namesIn("docker docker-compose podman podman-compose nerdctl systemd-run");
