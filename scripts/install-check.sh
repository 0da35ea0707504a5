#!/usr/bin/env bash
# Installs Byline in each of the four documented ways, outside the checkout and with an empty home
# folder, and scores a post. $1 is the archive from `make dist`. Only the compilers' caches are shared.
set -euo pipefail

archive=$(realpath "$1")
checkout=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
declare -r archive checkout scratch post=$scratch/post.txt
declare server=""

clean_up() {
	if [[ -n $server ]]; then
		kill "$server" 2>/dev/null && wait "$server" || true
	fi
	rm -rf "$scratch"
}
trap clean_up EXIT

for setting in GOCACHE GOMODCACHE GOPATH GOPROXY GOSUMDB GOFLAGS; do
	export "$setting=$(go env "$setting")"
done
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
unset "${!BYLINE_@}" "${!XDG_@}" MAKEFLAGS
head -n 1 "$checkout/internal/testtext/testdata/machine.txt" >"$post"

# begin moves into a new, empty home folder.
begin() {
	echo "== $1"
	export HOME=$scratch/$1
	mkdir "$HOME"
	cd "$HOME"
}

# expect_verdict runs a command, which must print a verdict other than unscored.
expect_verdict() {
	local verdict
	verdict=$("$@")
	if ! grep -oE '"label":"(human|suspect|machine)"' <<<"$verdict"; then
		echo "the post was not scored: $verdict" >&2
		exit 1
	fi
}

begin archive
tar -xzf "$archive"
declare -r byline=$HOME/byline/byline
declare -a offline=(unshare --map-root-user --net)
if ! "${offline[@]}" true 2>/dev/null; then
	echo "no network namespaces here, so this step does not prove that no network is needed"
	offline=()
fi
expect_verdict "${offline[@]}" env -i HOME="$HOME" PATH=/nonexistent "$byline" score --json --no-screen "$post"

begin clone
git clone --quiet "file://$checkout" byline
make -C byline build
expect_verdict byline/bin/byline score --json --no-screen "$post"

begin go-install
GOBIN=$HOME/bin go -C "$scratch/clone/byline" install ./cmd/byline
bin/byline setup
expect_verdict bin/byline score --json --no-screen "$post"

begin module
cp "$checkout/scripts/testdata/newmodule/main.go" .
go mod init example.com/forum
go mod edit -replace "github.com/byline-gateway/byline=$scratch/clone/byline"
go mod tidy
CGO_ENABLED=0 go build -o forum .
"$byline" serve --data-dir data --admin 127.0.0.1:0 --nats-listen 127.0.0.1:0 >serve.log 2>&1 &
server=$!
for _ in {1..100}; do
	[[ -s data/nats-url ]] && break
	sleep 0.2
done
[[ -s data/nats-url ]] || { cat serve.log >&2 && exit 1; }
expect_verdict env BYLINE_NATS="$(<data/nats-url)" ./forum "$post"

echo "All four ways scored the post."
