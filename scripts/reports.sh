#!/bin/sh
# Regenerates the sample reports.
# usage: reports.sh BUILD_FOLDER REPORTS_FOLDER
set -eu

reports=$(realpath "$2")
PATH=$(realpath "$1"):$PATH
work=$(realpath "$(mktemp -d)")
server=
trap '[ -z "$server" ] || kill "$server"; wait; rm -rf "$work"' EXIT
cp "$1/demo/log_shipper" tests/workloads/orders.sql tests/jobs/ZipLeak.java "$work"
cd "$work"
export NMT_LEDGER_DIR="$work/ledgers" TZ=UTC

track() {
    nmt run -o out "$@" >log 2>&1 || { cat log >&2 && exit 1; }
}

# Status 1 is a leak found. The scratch folder's name would change with every run.
sample() {
    name=$1
    shift
    nmt "$@" >report || [ $? = 1 ]
    sed "s|$work|.|g" report >"$reports/$name"
}

redis() {
    redis-cli -e -s redis.sock "$@"
}

track --at-exit leaks -- ./log_shipper
sample log_shipper.leaks.txt leaks out --top 2
sample log_shipper.detail.json detail out --top 1 --format json
sample log_shipper.folded detail out --format folded

track --depth 12 -- sqlite3 -init orders.sql :memory: .quit
sample sqlite.at-peak.txt detail out --at-peak --top 3
sample sqlite.statistics.txt statistics out

nmt run -o out -- redis-server --port 0 --unixsocket redis.sock --save '' >log 2>&1 &
server=$!
timeout 30 sh -c 'until redis-cli -s redis.sock ping; do sleep 0.1; done' >/dev/null 2>&1
pid=$(redis info server | sed -n 's/^process_id:\([0-9]*\).*/\1/p')
nmt baseline "$pid" >/dev/null
seq -f 'SET session:%g a-value-that-is-too-long-to-be-stored-inside-its-object' 100000 |
    redis --pipe >/dev/null
sample redis.diff.txt diff "$pid" --top 2
sample redis.rss.txt rss "$pid" --top 1
kill "$server"
wait "$server"
server=

track -- java ZipLeak.java
sample java.summary.txt summary out --top 6
