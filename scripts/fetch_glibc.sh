#!/bin/sh
# Unpacks the glibc of Debian unstable into a folder, for tests/e2e/glibc.py. It comes from this
# machine's own Debian source, and apt checks its signature. Nothing is installed.
# usage: fetch_glibc.sh FOLDER
set -eu

# shellcheck disable=SC2016 # apt fills in the field
source=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' \
    "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" 'Component: main' | head -n 1)
if [ -z "$source" ]; then
    echo "fetch_glibc: apt has no source for this release of Debian" >&2
    exit 1
fi

target=$(realpath -m "$1")
work=$target.part
rm -rf "$work"
mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/none"
trap 'rm -rf "$work"' EXIT
cd "$work"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $source sid main" >sources.list
: >status

private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::Status="$work/status" \
        -o Dir::Cache="$work/cache" -o Acquire::Languages=none \
        -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

private_apt update --error-on=any
private_apt download libc6
dpkg-deb --extract libc6_*.deb root
rm -rf "$target"
mv root/usr/lib/*-linux-gnu "$target"
