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
step "This program compresses logs with zlib, and grows. Who holds the memory when it ends?" \
    "$build/nmt" run -o "$out" -- "$build/demo/log_shipper"
step "The stacks lead to deflateInit in compress_batch, where one return skips deflateEnd:" \
    grep -n -B8 -A2 the.leak tests/jobs/log_shipper.c
printf '\n# To look further, try: %s\n' "$build/nmt summary $out"
