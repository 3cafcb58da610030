#!/bin/sh
# Usage: install.sh PREFIX [DESTDIR]
# Copies what `make build` has made, with its documentation and service files, to DESTDIR/PREFIX. Run it from the top of the checkout.
set -eu
umask 022

prefix=${1%/}
root=${2:-}$prefix
doc=$root/share/doc/headgate

case $1 in
[!/]* | "" | *[!A-Za-z0-9/._+-]*)
	echo "PREFIX is '$1'. It goes into a systemd unit, so make it an absolute path of letters, digits and . _ + -" >&2
	exit 1
	;;
esac

# put writes standard input to a new file, so that a program which is running keeps its old one.
put() {
	mkdir -p "$(dirname "$1")"
	rm -f "$1"
	cat >"$1"
}

install -D -s -m 755 bin/headgate "$root/bin/headgate"
install -D -s -m 644 bin/libheadgate.so "$root/lib/libheadgate.so"

for unit in headgate headgate-control-plane; do
	sed "s|@PREFIX@|$prefix|" "deploy/systemd/$unit.service" deploy/systemd/common.conf | put "$root/lib/systemd/system/$unit.service"
done
put "$root/lib/sysusers.d/headgate.conf" <deploy/systemd/sysusers.conf

for completion in bash:bash-completion/completions/headgate zsh:zsh/site-functions/_headgate fish:fish/vendor_completions.d/headgate.fish; do
	script=$(bin/headgate completion "${completion%%:*}")
	printf '%s\n' "$script" | put "$root/share/${completion#*:}"
done

# Files are selected by extension, since running the examples leaves keys and passwords next to them.
for file in LICENSE ./*.md docs/*/*.md docs/*/*.png examples/*.yaml examples/*/*.yaml examples/*/*.conf \
	examples/*/*.avsc examples/*/*/*.avsc api/*.schema.json deploy/grafana/*.json deploy/prometheus/alerts.yaml deploy/prometheus/prometheus.yaml; do
	[ ! -e "$file" ] || put "$doc/$file" <"$file"
done
