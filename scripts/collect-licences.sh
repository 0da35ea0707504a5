#!/usr/bin/env bash
# Copies into the folder $1 the licences of Go and of every module that `go list -deps` finds with
# the other arguments. It fails if a module has none.
set -euo pipefail

declare -r folder=$1
shift

{
	echo "go $(go env GOROOT)"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' "$@"
} | sort -u | while read -r module source; do
	declare -i found=0
	while read -r file; do
		mkdir -p "$folder/$module/${file%/*}"
		install -m 644 "$source/$file" "$folder/$module/$file"
		found+=1
	done < <(cd "$source" && find . \( -name testdata -o -name cmd \) -prune -o -type f ! -name '*.go' \
		\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) -print)
	if ((found == 0)); then
		echo "$module has no licence file" >&2
		exit 1
	fi
done
