#!/bin/sh
# Pin the image's requirements, with hashes. Add --upgrade to move the pins that still fit.
set -eu
cd "$(dirname "$0")/.."
echo hatchling | uv pip compile --quiet pyproject.toml - --universal --python-version 3.11 \
    --generate-hashes --no-annotate --custom-compile-command deploy/pin.sh -o deploy/requirements.txt "$@"
