#!/bin/sh
# Claude Code's program hands this script each command line that it would run, so that agentprdiff can decide on it first.
start=$(NODE_OPTIONS= "$AGENTPRDIFF_NODE" "${AGENTPRDIFF_PRELOAD%/*}/shell-prefix.cjs" "$1" "$NODE_OPTIONS" </dev/null) || exit 126
eval "$start"
