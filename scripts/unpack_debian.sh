#!/bin/sh
# Unpacks packages of any release of Debian, and all that they depend on, into a folder. With
# --shallow, each name is a metapackage, and only what it names is taken. They come from this
# machine's own Debian source, and apt checks their signatures. Nothing is installed or run.
# usage: unpack_debian.sh [--shallow] FOLDER RELEASE ARCHITECTURE PACKAGE...
set -eu

shallow=false
if [ "$1" = --shallow ]; then
    shallow=true
    shift
fi
target=$(realpath -m "$1")
release=$2
architecture=$3
shift 3

# shellcheck disable=SC2016 # apt fills in the field
source=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' \
    "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" 'Component: main' | head -n 1)
if [ -z "$source" ]; then
    echo "unpack_debian: apt has no source for this release of Debian" >&2
    exit 1
fi

work=$target.part
rm -rf "$work"
mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/none"
trap 'rm -rf "$work"' EXIT
cd "$work"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $source $release main" >sources.list
: >status

private() {
    "$@" -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::Status="$work/status" \
        -o Dir::Cache="$work/cache" -o Dir::Cache::pkgcache=packages -o Acquire::Languages=none \
        -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false -o Debug::NoLocking=true \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o APT::Sandbox::User="$(id -un)"
}

private apt-get update --error-on=any
if $shallow; then
    # shellcheck disable=SC2046 # one word for each package
    (cd cache/archives &&
        private apt-get download $(private apt-cache depends "$@" | sed -n 's/^ *Depends: //p'))
else
    private apt-get install --download-only --no-install-recommends "$@"
fi

mkdir -p root/usr/bin root/usr/sbin root/usr/lib
ln -s usr/bin usr/sbin usr/lib root
for package in cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C root
done
# An absolute link would lead a linker out of the folder.
find root/usr/lib -lname '/*' -name '*.so*' | while read -r link; do
    ln -sfnr "root$(readlink "$link")" "$link"
done
rm -rf "$target"
mv root "$target"
