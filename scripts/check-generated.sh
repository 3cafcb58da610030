#!/usr/bin/env bash
# Fails when the generated files in the tree differ from what `make generate` would write.
set -euo pipefail

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

.tools/bin/buf generate --output "$fresh"
.tools/bin/buf build api -o - | go run ./api/internal/reference "$fresh"

# The list includes the tree's own files, so that one whose .proto has been deleted is reported too.
(find api -name '*.pb.go' && find deploy/helm/headgate/crds -type f && cd "$fresh" && find -- * -type f) | sort -u | while read -r file; do
	if ! cmp "$file" "$fresh/$file"; then
		echo "$file is out of date: run make generate" >&2
		exit 1
	fi
done
