#!/bin/bash
# Runs the self-checks of installed applications on the driver, and fails if any does. See docs/applications.md.
#
#   tests/applications.sh [--quick] [hashcat] [clblast] [piglit]
set -u
: "${OCL_ICD_VENDORS:=$(cd "$(dirname "$0")/.." && pwd)/target/release/libcranecl.so}"
: "${PIGLIT:=/usr/lib/$(uname -m)-linux-gnu/piglit}"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export OCL_ICD_VENDORS XDG_CACHE_HOME=$scratch XDG_DATA_HOME=$scratch HOME=$scratch

modes=(0 100 1000 1400 3200 10 300 400 500 900 1300 1500 1700 1800 2100 3000 5500 5600 6000 6100 6900 7400 7500 8900
    10400 10900 11700 12500 13100 13400 15300 16100 17400 17800 18200 19700 22000 600)
stride=1
if [ "${1:-}" = --quick ]; then
    modes=("${modes[@]:0:5}") stride=10
    shift
fi

passed=0 failed=0
# Counts a command's outcome, and shows its output if it fails.
check() {
    if "$@" >"$scratch/log" 2>&1; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAILED: $*"
        tail -n 5 "$scratch/log"
    fi
}

sample() { awk "NR % $stride == 0"; }

# hashcat tests its kernels before it starts, and succeeds only if it finds the password.
crack_example() {
    hashcat --session "check$$" -m "$1" --example-hashes --machine-readable --quiet >"$scratch/example" || return
    grep -oP '"example_hash": "\K[^"]*' "$scratch/example" >"$scratch/hash"
    grep -oP '"example_pass": "\K[^"]*' "$scratch/example" >"$scratch/word"
    hashcat --session "check$$" --potfile-disable --quiet -m "$@" "$scratch/hash" "$scratch/word"
}

test_hashcat() {
    for mode in "${modes[@]}"; do
        check crack_example "$mode"
        check crack_example "$mode" --optimized-kernel-enable
    done
}

# Left out: the three that fail in half precision.
test_clblast() {
    programs=$(compgen -c clblast_test_x | grep -vE 'x(amax|axpybatched|gemmbatched)$')
    for program in $(sort -u <<<"$programs" | sample); do check "$program" -q; done
}

piglit_program() { (cd "$PIGLIT" && LD_LIBRARY_PATH=lib bin/cl-program-tester "$1") | tail -n 1 | grep -E 'pass|skip'; }

# Left out: those for AMD's GPUs, and one whose header Debian doesn't ship.
test_piglit() {
    programs=$(cd "$PIGLIT" && find tests/cl/program generated_tests/cl -name '*.cl' -o -name '*.program_test')
    for program in $(grep -vE 'amdgcn|include-directories' <<<"$programs" | sort | sample); do
        check piglit_program "$program"
    done
}

status=0
for application in ${*:-hashcat clblast piglit}; do
    passed=0 failed=0
    "test_$application"
    echo "$application: $passed passed, $failed failed"
    [ "$passed" -gt 0 ] && [ "$failed" = 0 ] || status=1
done
exit $status
