#!/usr/bin/env bash
# Installs opsmith from git as docs/install.md says, and uses it outside the repository.
# With --packages, it does the same from packages.
# It builds with the dev profile and optimises nothing, all in one target folder.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=$repository/target/install RUSTFLAGS="${RUSTFLAGS:-} -Copt-level=0"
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

cargo package --quiet --no-verify --package 'opsmith*' --package generator
# Cargo would take a build of an earlier commit from the same URL for this one's.
rm -rf "$CARGO_TARGET_DIR"/debug/.fingerprint/{opsmith,generator}-*
cd "$scratch"
cargo install --quiet --debug --locked --root from-git --git "file://${source// /%20}" generator
from-git/bin/opsmith init mine

if [ "${1:-}" = --packages ]; then
    # Their folder is fixed too, and its old builds must not count.
    packages=$CARGO_TARGET_DIR/packages
    rm -rf "$packages"
    mkdir "$packages"
    for package in "$CARGO_TARGET_DIR"/package/*.crate; do tar -xmf "$package" -C "$packages"; done
    (
        cd "$packages"
        eval "$(sed -n '/^cargo install --locked --path/,/done)$/p' "$repository/docs/install.md") --quiet --debug --root '$scratch/from-packages'"
    )
    from-packages/bin/opsmith init twin
    diff -r mine/generated twin/generated
    cargo check --quiet --locked --manifest-path twin/Cargo.toml -p kernels
fi

cd mine/specs/movement
"$scratch/from-git/bin/opsmith" add-op gather_dim

# What the workflow runs, but on one op.
cd ../..
cargo run --quiet --locked -p generator -- generate --check
cargo test --quiet --locked -p generated --test ops gather_dim
cargo build --quiet --locked -p driver

PATH=$scratch/from-git/bin:$PATH "$repository/tests/dialect_page.sh"
