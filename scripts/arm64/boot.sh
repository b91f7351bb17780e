# shellcheck shell=sh disable=SC2154 # /job/settings sets the variables
# The initrd's last step: mounts the disk and the checkout, and starts the job.
# /job is a folder that machine.py shares for this one run.

# shellcheck source=/dev/null
. /job/settings
set -e
busybox mkdir -p /new /dev
busybox mount -t devtmpfs dev /dev
busybox mount -t ext4 /dev/vda /new
cd /new
busybox mkdir -p ".$checkout" job usr/local/bin
busybox mount -t 9p -o trans=virtio,cache=loose,msize=512000 checkout ".$checkout"
busybox mount --move /job job
busybox mount --move /dev dev
busybox mkdir dev/shm dev/pts
busybox mount -t proc proc proc
busybox mount -t sysfs sys sys
busybox mount -t tmpfs shm dev/shm
busybox mount -t devpts pts dev/pts
busybox ln -s /proc/self/fd dev/fd
busybox ln -s fd/0 dev/stdin
busybox ln -s fd/1 dev/stdout
busybox ln -s fd/2 dev/stderr
busybox ip link set lo up
busybox cp job/compile.sh usr/local/bin/cc
for name in c++ gcc g++ clang clang++; do
    busybox ln -s cc usr/local/bin/$name
done
# shellcheck disable=SC2086 # a command and its arguments
exec busybox switch_root /new $init
