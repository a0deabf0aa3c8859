#!/bin/sh
# install_torch.sh PYTHON: the CPU build of PyTorch for that interpreter, not gigabytes of CUDA.
# What it depends on comes with the next `pip install` of something that needs it.
set -eu
torch=torch==2.13.0

# Only on Linux is the ordinary build the one with CUDA.
[ "$(uname)" = Linux ] || exit 0
# A wheel that pip is set up to find on this machine comes before a download.
"$1" -m pip install --quiet --no-index --no-deps $torch 2>/dev/null ||
  "$1" -m pip install --quiet --no-deps --index-url https://download.pytorch.org/whl/cpu $torch
