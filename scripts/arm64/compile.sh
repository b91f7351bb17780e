#!/bin/sh
# Stands for each compiler inside the machine, and has machine.py run the cross compiler outside.
# Both see the checkout at one path. Other files that the arguments name are copied out and back.
set -eu

# shellcheck source=/dev/null
. /job/settings
request=$(mktemp -d /job/compile.XXXXXX)
output=
previous=
for word; do
    shift
    case $word in /*) path=$word ;; *) path=$PWD/$word ;; esac
    [ "$previous" != -o ] || rm -f "$path"
    # shellcheck disable=SC2154 # /job/settings sets it
    if [ "${path#"$checkout"/}" = "$path" ]; then
        if [ "$previous" = -o ]; then
            output=$path
            word=output
        elif [ -f "$path" ]; then
            cp --parents "$path" "$request"
            word=.$path
        fi
    elif [ -f "$path" ] || [ "$previous" = -o ]; then
        word=$path
    fi
    previous=$word
    set -- "$@" "$word"
done
printf '%s\0' "${0##*/}" "$@" >"$request/part"
mv "$request/part" "$request/arguments"
until [ -s "$request/status" ]; do sleep 0.1; done
[ ! -s "$request/stdout" ] || cat "$request/stdout"
[ ! -s "$request/stderr" ] || cat "$request/stderr" >&2
read -r status <"$request/status"
[ -z "$output" ] || [ "$status" != 0 ] || cp "$request/output" "$output"
exit "$status"
