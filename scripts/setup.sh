#!/bin/sh
# Installs the missing packages of the given groups of packages.txt.
# usage: setup.sh GROUP...
set -eu

packages_in() {
    for group; do
        awk -v group="$group" '$1 == group { print $2 }' "$(dirname "$0")/packages.txt"
    done
}

is_installed() {
    dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Debian starts a server when it installs one, and at every boot. The tests start their own, so a
# policy forbids the first, unless the machine has its own, and the new units are disabled.
policy=/usr/sbin/policy-rc.d

forbid_starting_services() {
    [ ! -e "$policy" ] || return 0
    trap 'as_root rm -f "$policy"' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod 755 "$policy"
}

enabled_services() {
    for unit in /etc/systemd/system/multi-user.target.wants/*.service; do
        [ ! -e "$unit" ] || basename "$unit"
    done
}

install_packages() {
    enabled_before=$(enabled_services)
    forbid_starting_services
    as_root apt-get -q update
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qy install --no-install-recommends --no-remove "$@"
    command -v systemctl >/dev/null || return 0
    for unit in $(enabled_services); do
        echo "$enabled_before" | grep -qxF "$unit" || as_root systemctl disable "$unit"
    done
}

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Install its equivalents of these Debian packages:"
    for group; do
        echo "  $group: $(packages_in "$group" | paste -sd ' ')"
    done
    exit 0
fi

wanted=$(packages_in "$@")
set --
for package in $wanted; do
    is_installed "$package" || set -- "$@" "$package"
done

if [ $# = 0 ]; then
    echo "All packages are installed."
elif [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
    echo "setup: sudo is missing; as root, run: apt-get install $*" >&2
    exit 1
else
    install_packages "$@"
fi
