#!/bin/bash
# Usage: .packaging/dist.sh BUILD NAME ARCHIVE...      (make dist passes them)
#
# Packs BUILD/NAME.tar.gz. ARCHIVE is a static library that went into its snug.
set -euo pipefail
umask 022
build=$1 name=$2
root=$build/dist/$name
server=$build/bin/snug-server

rm -rf "$root"
install -D -t "$root" "$build/dist/snug"
install "$build/dist/launcher" "$root/snug-server"
install -D -s "$server" "$root/lib/server"
install -m 644 -t "$root" LICENSE docs/install.md

needs=$(ldd "$server")
mapfile -t shared < <(awk '$2 == "=>" { print $3 }' <<<"$needs")
install -m 644 -t "$root/lib" "${shared[@]}"
install "$(awk '$1 ~ /^\// { print $1 }' <<<"$needs")" "$root/lib/snug-server"

# Each library's licence goes with it, and the version whose source Debian keeps.
if command -v dpkg-query >/dev/null; then
    mkdir "$root/licences"
    for library in "${shared[@]}" "${@:3}"; do
        path=$(realpath "$library")
        dpkg-query --search "*${path#/usr}" | cut -d: -f1
    done | sort -u | while read -r package; do
        install -m 644 "/usr/share/doc/$package/copyright" "$root/licences/$package"
        dpkg-query --show "$package" >>"$root/licences/versions"
    done
    install -m 644 -t "$root/licences" /usr/share/common-licenses/{Apache-2.0,GPL-3,LGPL-2.1,LGPL-3}
fi

tar --create --gzip --sort=name --owner=0 --group=0 --file "$build/$name.tar.gz" \
    --directory "$build/dist" "$name"
echo "Made $build/$name.tar.gz"
