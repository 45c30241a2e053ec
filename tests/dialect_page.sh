#!/usr/bin/env bash
# Follows docs/dialects.md in a workspace that `opsmith init` has made, with `opsmith` on the PATH.
set -euo pipefail
page=$(dirname "$0")/../docs/dialects.md

mkdir -p specs/poly/passes
# A block whose first line names a file is that file.
awk '/^```/ { file = "" } fence && /^(#|\/\/) / { file = $2 } file { print > file } { fence = /^```./ }' "$page"
expected=$(sed -n '/^module {$/,/^}$/p' "$page")

opsmith check
eval "$(grep '^opsmith add-op poly' "$page")"
for start in 'opsmith try' 'cargo run -p driver'; do
    diff <(echo "$expected") <(eval "$(grep "^$start " "$page")")
done
