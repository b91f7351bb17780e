#!/bin/sh
# Regenerates the sample reports.
# usage: reports.sh BUILD_FOLDER REPORTS_FOLDER
set -eu

reports=$(realpath "$2")
PATH=$(realpath "$1"):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$1/demo/log_shipper" tests/workloads/orders.sql tests/jobs/ZipLeak.java "$work"
cd "$work"

track() {
    nmt run -o out "$@" >log 2>&1 || { cat log >&2 && exit 1; }
}

# The scratch folder's name would change with every run.
sample() {
    name=$1
    shift
    nmt "$@" >report
    sed "s|$work|.|g" report >"$reports/$name"
}

track -- ./log_shipper
sample log_shipper.detail.txt detail out --top 3
sample log_shipper.detail.json detail out --top 1 --format json

track --depth 12 -- sqlite3 -init orders.sql :memory: .quit
sample sqlite.at-peak.txt detail out --at-peak --top 3
sample sqlite.statistics.txt statistics out

track -- java ZipLeak.java
sample java.summary.txt summary out
