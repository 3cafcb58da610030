#!/bin/sh
# Usage: install-promtool.sh DESTINATION
# conda-forge's Prometheus comes without promtool. This takes it from the PATH, or else out of Debian's package, which
# would start a server if it were installed.
set -eu

mkdir -p "$(dirname "$1")"
if found=$(command -v promtool); then
	ln -sf "$found" "$1"
	exit
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Newer releases have it in a package of its own.
(cd "$work" && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; })
dpkg-deb --extract "$work"/*.deb "$work/root"
install "$work/root/usr/bin/promtool" "$1"
