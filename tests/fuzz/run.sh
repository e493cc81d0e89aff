#!/bin/bash
# Usage: tests/fuzz/run.sh BUILD SECONDS [NAME...]      (make fuzz passes them)
#
# Runs each target in turn, on BUILD/corpus/NAME, which it adds to. An input that fails is kept in
# BUILD/found. To see it fail again, give its path to BUILD/tests/fuzz/NAME_fuzz.
set -uo pipefail

build=$1 seconds=$2 names=("${@:3}")
((${#names[@]})) || mapfile -t names < <(ls "$build/corpus")
declare -A longest=([glob]=200 [config]=1000 [saved]=20000)
status=0

mkdir -p "$build/found"
TMPDIR=$(mktemp -d)
export TMPDIR UBSAN_OPTIONS=print_stacktrace=1
trap 'rm -r "$TMPDIR"' EXIT
TIMEFORMAT='%U+%S'

for name in "${names[@]}"; do
    log=$build/found/$name.log
    if cpu=$({ time "$build/tests/fuzz/${name}_fuzz" "$build/corpus/$name" \
        -max_total_time="$seconds" -max_len="${longest[$name]-4096}" -timeout=60 \
        -artifact_prefix="$build/found/$name-" -print_final_stats=1 &>"$log"; } 2>&1); then
        echo "fuzz $name: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs" \
            "in $cpu CPU seconds"
    else
        grep -av '^#[0-9]' "$log" | tail -n 60
        echo "fuzz $name: FAILED after $cpu CPU seconds; see $log"
        status=1
    fi
done
exit $status
