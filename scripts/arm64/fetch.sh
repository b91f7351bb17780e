#!/bin/sh
# Makes what machine.py boots, from this machine's own Debian source. No arm64 code is run.
#   FOLDER/root        this release of Debian for arm64, unpacked, to compile against
#   FOLDER/disk        the same as a file system
#   FOLDER/4k, 16k     Debian's kernels for those sizes of page, each with its initrd
# usage: fetch.sh FOLDER
set -eu

here=$(dirname "$(realpath "$0")")
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
PATH=$PATH:/usr/sbin
target=$(realpath -m "$1")
work=$target.part
rm -rf "$work"
mkdir -p "$work"
trap 'rm -rf "$work"' EXIT
cd "$work"

libraries=$(awk '$1 == "build" && $2 ~ /-dev$/ && $2 != "dpkg-dev" { print $2 }' "$here/../packages.txt")
# shellcheck disable=SC2086 # one word for each package
"$here/../unpack_debian.sh" root "$release" arm64 $libraries base-files base-passwd bash binutils \
    busybox-static coreutils dash diffutils findutils grep gzip jq libc-bin libc6-dbg libcap2-bin \
    libcmocka-dev libjemalloc-dev libstdc++6 lua5.4 mawk mount ncurses-base perl procps \
    python3-pytest sed sqlite3 strace systemd tar util-linux

# What the packages' own scripts would have done.
cp root/usr/share/base-passwd/passwd.master root/etc/passwd
cp root/usr/share/base-passwd/group.master root/etc/group
cp root/usr/share/libc-bin/nsswitch.conf root/etc
echo '127.0.0.1 localhost' >root/etc/hosts
: >root/etc/machine-id
ln -s mawk root/usr/bin/awk
/usr/bin/python3 -m compileall -qq -j0 -s root -p / root/usr/lib/python3*
# Under emulation, each report would spend most of its time on inflating these.
find root/usr/lib/debug -name '*.debug' -size +200k \
    -exec aarch64-linux-gnu-objcopy --decompress-debug-sections {} \;
mke2fs -q -t ext4 -O ^has_journal -b 4096 -d root disk 8G >/dev/null

# usage: kernel NAME RELEASE PACKAGE
kernel() {
    "$here/../unpack_debian.sh" --shallow package "$2" arm64 "$3"
    modules=initrd/lib/modules/$(ls package/lib/modules)
    mkdir -p "$1" "$modules" initrd/bin
    mv package/boot/vmlinuz-* "$1/kernel"
    find package/lib/modules/ -regextype egrep -regex \
        '.*/(virtio(_mmio|_blk|_ring)?|9p|9pnet(_virtio)?|netfs|fscache|ext4|jbd2|mbcache|crc16|crc32c_generic)\.ko.*' \
        -exec cp -t "$modules" {} +
    find "$modules" -name '*.xz' -exec unxz {} +
    cp root/bin/busybox initrd/bin
    cat >initrd/init <<'END'
#!/bin/busybox sh
busybox depmod
for module in virtio_mmio virtio_blk 9pnet_virtio 9p crc32c_generic ext4; do
    busybox modprobe -q $module
done
busybox mkdir /job && busybox mount -t 9p -o trans=virtio job /job && . /job/boot.sh
END
    chmod +x initrd/init
    (cd initrd && find . | cpio --quiet -o -H newc -R 0:0) >"$1/initrd"
    rm -rf package initrd
}

kernel 4k "$release" linux-image-arm64
kernel 16k trixie linux-image-arm64-16k

rm -rf "$target"
mv "$work" "$target"
