#!/bin/bash
# Usage: .packaging/deb.sh FOLDER VERSION      (make deb passes them)
#
# Makes a Debian package, beside FOLDER, of what `make install` has put in FOLDER/debian/snug.
set -euo pipefail
umask 022
source=$(realpath "$(dirname "$0")/..")
metadata=$source/.packaging/debian
version=$2
root=debian/snug
doc=$root/usr/share/doc/snug
cd "$1"

# .example is reserved, and reaches nobody. Whoever publishes the package names themselves.
maintainer="${DEBFULLNAME:-The snug contributors} <${DEBEMAIL:-contributors@snug.example}>"
date=$(date -uR -d "@${SOURCE_DATE_EPOCH:-$(stat -c %Y "$source/docs/changelog.md")}")
printf 'Source: snug\nMaintainer: %s\n' "$maintainer" | cat - "$metadata/control" >debian/control
printf 'snug (%s) unstable; urgency=medium\n\n  * See changelog.md.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$date" >debian/changelog

install -D -m 644 -t $root/etc/snug $doc/examples/snug.conf
install -D -m 644 -t $root/lib/systemd/system $doc/examples/snug-server.service
rm $doc/examples/snug-server.service
install -D -m 644 "$metadata/lintian-overrides" $root/usr/share/lintian/overrides/snug
install -m 644 "$source/LICENSE" $doc/copyright
install -m 644 debian/changelog $doc
gzip -9n $doc/changelog $root/usr/share/man/man1/*

binaries=("$root"/usr/bin/* "$root"/usr/lib/*/libsnugdefrag.so.*)
strip --strip-unneeded --remove-section=.comment "${binaries[@]}"
strip --strip-debug --remove-section=.comment $root/usr/lib/*/libsnugdefrag.a

install -D -t $root/DEBIAN "$metadata"/{postinst,prerm,postrm}
echo /etc/snug/snug.conf >$root/DEBIAN/conffiles
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
echo "libsnugdefrag ${binaries[-1]##*.} snug (>= $version)" >$root/DEBIAN/shlibs
(cd $root && find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-shlibdeps "${binaries[@]}"
dpkg-gencontrol -P$root
dpkg-deb --root-owner-group --build $root "$(realpath ..)"
