name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-14, name: macos-aarch64 }
          - { os: macos-15-intel, name: macos-x86_64 }
          - { os: windows-2022, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update --no-self-update stable && rustup default stable
      - name: Build the binary
        env:
          NAME: surveygap-${{ matrix.name }}
        run: |
          cargo build --release --locked
          mkdir dist "$NAME"
          cp LICENSE README.md "$NAME"
          cp target/release/surveygap.exe "$NAME" 2> /dev/null || cp target/release/surveygap "$NAME"
          tar czf "dist/$NAME.tar.gz" "$NAME"
          "$NAME/surveygap" run stigma-students --replies 1
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist --target-dir target/wheel
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Try the wheel
        run: |
          pip install dist/*.whl
          python -c "import surveygap; print(surveygap.run('stigma-students', replies=2).table('summary'))"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  draft:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
