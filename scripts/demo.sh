#!/bin/sh
# Hunts the leak in tests/jobs/log_shipper.c.
# usage: demo.sh BUILD_FOLDER
set -eu

build=$1
out=$build/demo/out

step() {
    printf '\n# %s\n' "$1"
    shift
    printf '$ %s\n' "$*"
    "$@" 2>&1
}

rm -rf "$out"
step "This program compresses logs with zlib, and grows. Run it under nmt:" \
    "$build/nmt" run --quiet -o "$out" -- "$build/demo/log_shipper"
step "Which of its own lines held the most memory when it ended?" \
    "$build/nmt" detail "$out" --top 1 --hide libz.so
step "compress_batch calls deflateInit there, and one return skips deflateEnd:" \
    grep -n -B1 -A1 the.leak tests/jobs/log_shipper.c
printf '\n# To see every site, try: %s\n' "$build/nmt detail $out"
