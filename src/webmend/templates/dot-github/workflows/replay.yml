# Replays every selector version on its fixtures, with no network and no model.
name: replay
on: pull_request
permissions:
  contents: read
jobs:
  replay:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install webmend
        env:
          WEBMEND_SOURCE: ${{ vars.WEBMEND_SOURCE }}
        run: pip install "${WEBMEND_SOURCE:?set this repository variable to the git+https URL of webmend}"
      - run: webmend replay
