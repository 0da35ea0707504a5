#!/usr/bin/env bash
# Installs Debian packages as root or with a sudo that asks nothing. Otherwise it names them and fails.
set -euo pipefail

declare -a as_root=(env)
if ((EUID != 0)); then
	as_root=(sudo -n env)
fi
if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
	echo "Install these packages, then try again: $*" >&2
	exit 1
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
