#!/bin/sh
# install_torch.sh PYTHON: PyTorch for that interpreter. With no GPU it is the CPU build, not gigabytes of CUDA.
set -eu
torch=torch==2.13.0
if command -v nvidia-smi >/dev/null; then
  "$1" -m pip install --quiet $torch
else
  # A wheel that pip is set up to find on this machine comes before a download.
  "$1" -m pip install --quiet --no-index --no-deps $torch 2>/dev/null ||
    "$1" -m pip install --quiet --no-deps --index-url https://download.pytorch.org/whl/cpu $torch
  "$1" -m pip install --quiet $torch # what it depends on
fi
