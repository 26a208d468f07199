name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag names the package's version
        run: grep --fixed-strings --line-regexp "__version__ = \"${GITHUB_REF_NAME#v}\"" src/widemargin/__init__.py

  tests:
    needs: version
    uses: ./.github/workflows/tests.yml

  wheels:
    needs: version
    uses: ./.github/workflows/wheels.yml

  publish:
    needs: [tests, wheels]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      contents: write # for the GitHub release
      id-token: write # for PyPI's trusted publishing
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
      - run: gh release create "$GITHUB_REF_NAME" dist/*.whl dist/*.tar.gz --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
