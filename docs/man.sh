#!/bin/bash
# Usage: docs/man.sh PROGRAMS FOLDER DOCS
#
# Writes into FOLDER a man page for snug-server, snug and each subcommand, from the --help of the
# programs in PROGRAMS. The pages say that the manual is in DOCS.
set -euo pipefail
programs=$1 folder=$2 docs=$3
here=$(dirname "$0")

version=$("$programs/snug" --version)
date=$(date -u +%F -d "@${SOURCE_DATE_EPOCH:-$(stat -c %Y "$programs/snug")}")
commands=$("$programs/snug" --help | grep '^  [a-z]')
pages="snug-server snug $(awk '{ printf "snug-%s ", $1 }' <<<"$commands")"

# page NAME SUMMARY COMMAND...
page() {
    "$programs/$3" "${@:4}" --help |
        awk -v name="$1" -v summary="$2" -v version="$version" -v date="$date" -v pages="$pages" \
            -v docs="$docs" -f "$here/man.awk" >"$folder/$1.1"
    chmod 644 "$folder/$1.1"
}

page snug-server "a Redis-compatible cache whose resident memory follows its data" snug-server
page snug "explain where the memory of a Redis, Valkey or snug server went" snug
while read -r command summary; do
    page "snug-$command" "${summary,}" snug "$command"
done <<<"$commands"
