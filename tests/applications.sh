#!/bin/bash
# Runs the self-checks of installed applications on the driver, and fails if any does. See docs/applications.md.
#
#   tests/applications.sh [--quick] [APPLICATION...]
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
: "${OCL_ICD_VENDORS:=$root/target/release/libcranecl.so}"
: "${PIGLIT:=/usr/lib/$(uname -m)-linux-gnu/piglit}"
: "${SUITES:=${XDG_CACHE_HOME:-$HOME/.cache}/cranecl-suites}"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch" || exit
export OCL_ICD_VENDORS PYOPENCL_TEST=0 PYTHONDONTWRITEBYTECODE=1

all="pyopencl cluda loopy mpi asl clblast hashcat vkfft clpeak piglit"
is_quick=false
if [ "${1:-}" = --quick ]; then
    is_quick=true
    shift
fi

# Counts a command's outcome, and shows its output if it fails. Caches start empty, and settings are not touched.
check() {
    if (HOME=$scratch XDG_CACHE_HOME=$scratch XDG_DATA_HOME=$scratch "$@") >log 2>&1; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAILED: $*"
        tail -n 15 log
        return 1
    fi
}

# As `check`, with the command's last line.
report() { check "$@" && tail -n 1 log; }

sample() { if $is_quick; then awk 'NR % 10 == 1'; else cat; fi; }

# Runs some of the tests in an installed Python package's source archive.
python_suite() {
    local release files=$2
    release=$1-$(python3 -c "import importlib.metadata as m; print(m.version('$1'))") || return
    if [ ! -f "$SUITES/$release.tar.gz" ]; then
        python3 -m pip download --quiet --no-deps --no-binary "$1" --dest "$SUITES" "${release/-/==}" || return
    fi
    tar -xf "$SUITES/$release.tar.gz" "$release/test" || return
    shift 2
    # shellcheck disable=SC2086
    report env -C "$release/test" python3 -m pytest -q $files "$@"
}

# Left out: the test with a stale line.
test_pyopencl() {
    python_suite pyopencl "$($is_quick && echo test_wrapper.py test_clmath.py)" -k 'not test_get_info'
}

test_cluda() { report python3 -m pytest -q -p no:cacheprovider "$root/tests/python" -k cluda; }

test_loopy() { python_suite loopy "test_scan.py $($is_quick || echo test_reduction.py test_linalg.py)"; }

# Each rank is bound to a core, and must see only that. The two share one empty cache.
heat_on_two_ranks() {
    local cpus launch=(mpirun --allow-run-as-root --oversubscribe --bind-to core:overload-allowed -n 2)
    cpus=$("${launch[@]}" nproc | head -n 1)
    "${launch[@]}" python3 "$root/examples/mpi_heat.py" | tee ranks &&
        [ "$(grep -c "of 2: .* $cpus compute units" ranks)" = 2 ]
}

test_mpi() { report heat_on_two_ranks; }

# Left out: the one that crashes in ASL's own code.
test_asl() {
    if [ -z "${ASL_EXAMPLES:-}" ] || [ -z "${POCL:-}" ]; then
        echo "ASL needs ASL_EXAMPLES, a folder of its built examples, and POCL, the path of PoCL's library"
        return
    fi
    for example in $(find "$ASL_EXAMPLES" -type f -executable ! -name testSMPhi -printf '%P\n' | sort | sample); do
        report python3 "$root/tests/applications/asl.py" "$ASL_EXAMPLES/$example" "$POCL"
    done
}

# Three routines are faulty in half precision, on any driver. Their other precisions must pass.
clblast_program() {
    "$1" -q >routines
    [ $? -le 1 ] && awk '/Starting tests for/ { is_excused = /iHAMAX|HAXPYBATCHED|HGEMMBATCHED/ }
        /[1-9][0-9]* test\(s\) failed/ && !is_excused { print; has_failed = 1 }
        /[1-9][0-9]* test\(s\) passed/ { has_passed = 1 }
        END { exit has_failed || !has_passed }' routines
}

test_clblast() {
    for program in $(compgen -c clblast_test_x | sort -u | sample); do check clblast_program "$program"; done
}

# hashcat tests its kernels before it starts, and succeeds only if it finds the password.
crack_example() {
    hashcat --session "check$$" -m "$1" --example-hashes --machine-readable --quiet >example || return
    grep -oP '"example_hash": "\K[^"]*' example >hash
    grep -oP '"example_pass": "\K[^"]*' example >word
    hashcat --session "check$$" --potfile-disable --quiet -m "$@" "$scratch/hash" "$scratch/word"
}

test_hashcat() {
    local modes=(0 10 100 300 400 500 600 900 1000 1300 1400 1500 1700 1800 2100 3000 3200 5500 5600 6000 6100 6900 7400
        7500 8900 10400 10900 11700 12500 13100 13400 15300 16100 17400 17800 18200 19700 22000)
    for mode in $(printf '%s\n' "${modes[@]}" | sample); do
        check crack_example "$mode"
        check crack_example "$mode" --optimized-kernel-enable
    done
}

test_vkfft() { check cc -w "$root/tests/applications/vkfft.c" -o vkfft -lOpenCL -lm && check ./vkfft; }

# clpeak checks no results, and exits with 0 after an error.
clpeak_rates() { clpeak "$1" | tee rates && ! grep -iE 'skipped|error|\(-[0-9]+\)' rates && grep -qE ': [0-9.]+( us)?$' rates; }

test_clpeak() { check clpeak_rates "$($is_quick && echo --kernel-latency || echo --all-tests)"; }

piglit_program() { (cd "$PIGLIT" && LD_LIBRARY_PATH=lib bin/cl-program-tester "$1") | tail -n 1 | grep -E 'pass|skip'; }

# Left out: those for AMD's GPUs, and one whose header Debian doesn't ship.
test_piglit() {
    programs=$(cd "$PIGLIT" && find tests/cl/program generated_tests/cl -name '*.cl' -o -name '*.program_test')
    for program in $(grep -vE 'amdgcn|include-directories' <<<"$programs" | sort | sample); do
        check piglit_program "$program"
    done
}

status=0
for application in ${*:-$all}; do
    passed=0 failed=0 SECONDS=0
    "test_$application"
    echo "$application: $passed passed, $failed failed, in $SECONDS s"
    [ "$passed" -gt 0 ] && [ "$failed" = 0 ] || status=1
done
exit $status
