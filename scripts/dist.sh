#!/bin/sh
# Makes an installation independent of the system, and packs it as FOLDER.tar.gz. nmt moves to
# libexec with every library that it loads, and the launcher takes its place.
# usage: dist.sh FOLDER LAUNCHER COMPILER...
set -eu
umask 022

root=$1
launcher=$2
shift 2
licences=$root/share/doc/nmt/bundled

die() {
    echo "dist: $*" >&2
    exit 1
}

# The library NAME, as the compiler's target has it.
find_library() {
    name=$1
    shift
    path=$("$@" -print-file-name="$name")
    [ -f "$path" ] || die "the compiler finds no $name; \`make setup-build\` installs it"
    echo "$path"
}

needed_by() {
    readelf --dynamic "$@" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

command -v dpkg-query >/dev/null || die "the archive is built from the packages of Debian or Ubuntu"
mkdir -p "$root/libexec" "$licences"
mv "$root/bin/nmt" "$root/libexec/nmt.bin"
install -m 755 "$launcher" "$root/bin/nmt"
# Debug data would hold the build's paths.
"$("$@" -print-prog-name=strip)" --strip-debug "$root/bin/nmt" "$root/libexec/nmt.bin" \
    "$root/lib/libnmt.so"

loader=$(readelf --program-headers "$root/libexec/nmt.bin" | sed -n 's|.*interpreter: .*/\(.*\)]|\1|p')
path=$(find_library "$loader" "$@")
install -m 755 "$path" "$root/libexec/nmt"

# nmt opens the last two as it runs. The packages are those of what is compiled in, and of terminfo.
wanted="$(needed_by "$root/libexec/nmt.bin") libmicrohttpd.so.12 libdebuginfod.so.1"
packages="libiberty-dev uthash-dev ncurses-base"
listing=$(dpkg-query --search '*-linux-gnu/lib*.so.*')
while [ -n "$wanted" ]; do
    names=$wanted
    wanted=
    for name in $names; do
        if [ "$name" != "$loader" ] && [ ! -e "$root/libexec/$name" ]; then
            path=$(find_library "$name" "$@")
            install -m 644 "$path" "$root/libexec/$name"
            wanted="$wanted $(needed_by "$path")"
            owner=$(echo "$listing" | grep -E "/lib/[^/]*-linux-gnu/$name$" | sed -n '1s/:.*//p')
            [ -n "$owner" ] || die "no package has $name, so its licence is unknown"
            packages="$packages $owner"
        fi
    done
done

mkdir "$root/share/nmt/terminfo"
dpkg-query --listfiles ncurses-base | grep '/terminfo/.$' | xargs cp -RLt "$root/share/nmt/terminfo"

for package in $(echo "$packages" | tr ' ' '\n' | sort -u); do
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
    # shellcheck disable=SC2016 # dpkg fills in the fields
    dpkg-query --show --showformat '${Package}: apt-get source ${source:Package}=${source:Version}\n' \
        "$package" | sed -n 1p
done >"$licences/SOURCES"
cp -RL /usr/share/common-licenses "$licences"

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX \
    --file "$root.tar.gz" --directory "$(dirname "$root")" "$(basename "$root")"
echo "Built $root.tar.gz"
