#!/usr/bin/env python3
"""Runs the benchmark, after installing its peers into a venv under target/. See --help."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import options

HERE = Path(__file__).resolve().parent


def main() -> None:
    home = options.parse().work / "venv"
    python = home / "bin" / "python"
    wanted, installed = HERE / "requirements.txt", home / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"installing the peers into {home}", file=sys.stderr)
        venv.create(home, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True)
        installed.write_text(wanted.read_text())
    os.execv(python, [str(python), str(HERE / "suite.py"), *sys.argv[1:]])


if __name__ == "__main__":
    main()
