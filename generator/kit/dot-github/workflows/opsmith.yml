name: opsmith

on: [push, pull_request]

permissions:
  contents: read

jobs:
  regenerate-and-test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: The generated files are what the specs give
        run: cargo run --locked -p generator -- generate --check
      - name: Every op passes in every layer
        run: cargo test --locked -p generated
      - name: Install PyTorch and ttnn
        run: cargo run --locked -p generator -- setup
      - name: The judges agree with every spec that has changed
        run: cargo run --locked -p generator -- judge --changed --check
