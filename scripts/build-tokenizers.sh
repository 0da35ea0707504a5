#!/usr/bin/env bash
# Builds the Rust library of the Go module $1 into the folder $2, with its crates' licences.
set -euo pipefail

declare -r module=$1 folder=$2

trap 'echo "The Rust tokenizer did not build. To do without it: make TOKENIZER=go" >&2' ERR
go mod download "$module"
manifest=$(go list -m -f '{{.Dir}}' "$module")/Cargo.toml
mkdir -p "$folder"
nice cargo build --release --locked --manifest-path "$manifest" --target-dir "$folder/target"

cargo tree --locked --manifest-path "$manifest" --edges normal --prefix none --format '{p}' | sort -u |
	while read -r crate version _; do
		for licence in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-${version#v}"/{LICEN[CS]E*,COPYING*,NOTICE*,*/COPYING}; do
			if [[ -f $licence ]]; then
				mkdir -p "$folder/licences/$crate"
				cp -f "$licence" "$folder/licences/$crate/"
			fi
		done
	done

mv "$folder/target/release/libtokenizers.a" "$folder/"
rm -rf "$folder/target"
