# Publishes a release when a tag such as v0.1.0 is pushed. docs/how-to/release.md describes it.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install secbed
        run: sh scripts/setup --dev
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: echo "$TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
      - name: Push the images, and build the wheel and the source archive
        run: .venv/bin/python scripts/release "$GITHUB_REF_NAME" "ghcr.io/$GITHUB_REPOSITORY"
      - name: Pack the images' daemons for Debian 12, and install them there
        run: |
          docker cp "$(docker create secbed-deploy):/usr/local/bin" "$RUNNER_TEMP/bin"
          docker run --rm -v "$PWD:/src" -v "$RUNNER_TEMP/bin:/built" -w /src -e SECBED_BIN=/built rust:1.95-slim-bookworm sh -ec '
            xargs sh images/apt-install dpkg-dev python3 < images/build-packages.txt
            cargo install --locked --version 3.8.0 cargo-deb
            scripts/deb --no-build'
          docker run --rm -v "$PWD:/src:ro" debian:bookworm-slim sh -ec '
            sh /src/images/apt-install /src/dist/*.deb
            secbed-ccvpn keygen key'
      - name: Play the demo from the wheel, on pulled images
        working-directory: ${{ runner.temp }}
        run: |
          docker system prune --all --force
          python3 -m venv user
          user/bin/pip install "$GITHUB_WORKSPACE"/dist/*.whl
          user/bin/secbed build disaster-relief 2> build.log || { cat build.log; exit 1; }
          if grep "Building the image" build.log; then exit 1; fi
          user/bin/secbed run disaster-relief --short --engine docker --out results
      - name: Publish the wheel, the source archive and the Debian package
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.whl dist/*.tar.gz dist/*.deb --verify-tag --notes "CHANGELOG.md lists the changes."
