#!/usr/bin/env bash
# Installs opsmith in both ways of docs/install.md, and uses each outside the repository.
# It builds with the dev profile, all in one target folder.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=$repository/target/install
scratch=$(mktemp -d "${TMPDIR:-/tmp}/op smith.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# The working tree as one commit. Its path is fixed, since cargo keeps a clone for each path.
source=$CARGO_TARGET_DIR/source
rm -rf "$source" "$CARGO_TARGET_DIR/package"
git init --quiet "$source"
git --git-dir "$source/.git" --work-tree "$repository" add --all
cd "$source"
git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message test
git reset --quiet --hard

packages=(generator backend dialect ir sfpu sim)
# Cargo takes what it built from an earlier commit of a git source to be fresh.
cargo clean --quiet "${packages[@]/#/--package=}"
cargo package --quiet --no-verify "${packages[@]/#/--package=}"
cd "$scratch"
cargo install --quiet --debug --locked --root from-git --git "file://${source// /%20}" generator

patches=()
for name in "${packages[@]}"; do
    mkdir "$name"
    tar -xmf "$CARGO_TARGET_DIR/package/$name"-*.crate -C "$name" --strip-components 1
    [ "$name" = generator ] || patches+=(--config "patch.crates-io.$name.path='$name'")
done
cargo install --quiet --debug --locked --root from-packages --path generator "${patches[@]}"
rm -rf "$source" "${packages[@]}"

from-git/bin/opsmith init mine
from-packages/bin/opsmith init twin
# They are the same, so one build serves both.
diff -r mine twin
cd mine/specs/movement
for install in from-git from-packages; do
    "$scratch/$install/bin/opsmith" add-op gather_dim
done

# What the workflow runs, but on one op.
cd ../..
cargo run --quiet --locked -p generator -- generate --check
cargo test --quiet --locked -p generated --test ops gather_dim
cargo build --quiet --locked -p driver

PATH=$scratch/from-git/bin:$PATH "$repository/tests/dialect_page.sh"
