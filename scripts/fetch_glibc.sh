#!/bin/sh
# Unpacks another glibc into a folder, for tests/e2e/glibc.py. FOLDER/libraries leads to its loader
# and libraries. The folder's name says which: a release of Debian, or a version. A version comes
# from conda-forge, with its headers and with C++ libraries and a jemalloc that run on it.
# usage: fetch_glibc.sh FOLDER
set -eu

target=$(realpath -m "$1")
name=$(basename "$target")
work=$target.new
rm -rf "$work"
mkdir -p "$(dirname "$target")"
trap 'rm -rf "$work"' EXIT

case $name in
[0-9]*)
    micromamba create -qy -p "$work" -c conda-forge --override-channels \
        "sysroot_linux-$(uname -m | sed s/x86_//)=$name" libgcc libstdcxx libjemalloc
    root=$(echo "$work"/*-conda-linux-gnu/sysroot)
    rm -rf "${root:?}/usr/lib64/locale" "${root:?}/usr/share"
    (cd "$work/lib" && cp -L libgcc_s.so.1 libstdc++.so.6 libjemalloc.so.2 "$root/lib64")
    ln -s libjemalloc.so.2 "$root/lib64/libjemalloc.so"
    ln -s libstdc++.so.6 "$root/lib64/libstdc++.so"
    ln -s ../usr/lib64/gconv "$root/lib64/gconv"
    ln -s lib64 "$root/libraries"
    # Test programs ask for more of the kernel than its headers of that time had.
    mkdir "$root/kernel"
    ln -s /usr/include/linux /usr/include/asm-generic "/usr/include/$(cc -print-multiarch)/asm" \
        "$root/kernel"
    ;;
*)
    root=$work
    "$(dirname "$0")/unpack_debian.sh" "$root" "$name" "$(dpkg --print-architecture)" libc6
    ln -sr "$root"/usr/lib/*-linux-gnu "$root/libraries"
    ;;
esac
mv -T "$root" "$target"
