#!/bin/sh
# Packs what is installed in FOLDER/debian/nmt, and leaves the .deb beside FOLDER.
# usage: deb.sh FOLDER VERSION MAINTAINER
set -eu
umask 022

control=$(cat packaging/control)
cd "$1"
root=debian/nmt

# Debug data would hold the build's paths. The symbols stay, for whoever debugs a tracked program.
strip --strip-debug $root/usr/bin/nmt $root/usr/lib/libnmt.so
gzip -9n $root/usr/share/man/man?/*
cp $root/usr/share/doc/nmt/LICENSE $root/usr/share/doc/nmt/copyright

mkdir $root/DEBIAN
(cd $root && find usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums)
printf 'Maintainer: %s\n%s\n' "$3" "$control" >debian/control
printf 'nmt (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s <>  %s\n' \
    "$2" "${3% <*}" "$(date -R)" >debian/changelog
dpkg-shlibdeps $root/usr/bin/nmt $root/usr/lib/libnmt.so
dpkg-gencontrol -P$root
dpkg-deb --root-owner-group --build $root ..
