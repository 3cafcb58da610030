#!/bin/sh
# Usage: dist.sh FOLDER
# Packs what `make build` has made into a tarball and a .deb, with their checksums. Run it from the top of the checkout.
set -eu
umask 022

out=$1
command -v dpkg-deb >/dev/null || {
	echo "The .deb needs dpkg-deb, which most distributions have in a package named dpkg." >&2
	exit 1
}

# Go's v1.2.3-rc.1 is Debian's 1.2.3~rc.1. A build from outside git has no version.
version=$(bin/headgate version | sed -E 's/^headgate v?([^,]*),.*/\1/; s/^\(devel\)$/0.0.0/')
debian_version=$(echo "$version" | sed 's/-/~/; s/-/./g')
architecture=$(go env GOARCH)
name=headgate-$version-linux-$architecture

# Makes the archives reproducible for a given commit.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"

scripts/install.sh /usr/local "$work/tar"
mv "$work/tar/usr/local" "$work/$name"
tar --create --gzip --file "$work/out/$name.tar.gz" --directory "$work" \
	--sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$name" &
tarball=$!

deb=$work/deb
scripts/install.sh /usr "$deb"
mv "$deb/usr/share/zsh/site-functions" "$deb/usr/share/zsh/vendor-completions"
mv "$deb/usr/share/doc/headgate/LICENSE" "$deb/usr/share/doc/headgate/copyright"
install -D -m 644 examples/service.yaml "$deb/etc/headgate/headgate.yaml"
size=$(du -sk --apparent-size "$deb" | cut -f1)
libc=$(objdump -T bin/headgate bin/libheadgate.so | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
install -D -m 755 -t "$deb/DEBIAN" deploy/debian/postinst deploy/debian/prerm
echo /etc/headgate/headgate.yaml >"$deb/DEBIAN/conffiles"
(cd "$deb" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
{
	printf 'Package: headgate\nVersion: %s\nArchitecture: %s\nMaintainer: %s\nInstalled-Size: %s\n' \
		"$debian_version" "$architecture" "${MAINTAINER:-The Headgate project}" "$size"
	sed "s/@LIBC@/${libc#GLIBC_}/" deploy/debian/control
} >"$deb/DEBIAN/control"
dpkg-deb --root-owner-group -Zgzip -z6 --build "$deb" "$work/out/headgate_${debian_version}_$architecture.deb" >/dev/null

wait "$tarball"
(cd "$work/out" && sha256sum -- *.tar.gz *.deb >SHA256SUMS)
mkdir -p "$out"
rm -f "$out"/headgate-*.tar.gz "$out"/headgate_*.deb
mv "$work/out"/* "$out"
cat "$out/SHA256SUMS"
