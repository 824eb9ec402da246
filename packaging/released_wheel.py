"""What `pip install .` builds with, which is how pre-commit installs the hook.

It takes the released wheel of this version, and compiles only if there is none.
"""

import re
import subprocess
import sys
from pathlib import Path

import maturin
from maturin import build_sdist, get_requires_for_build_wheel  # noqa: F401


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    manifest = Path("Cargo.toml").read_text(encoding="utf-8")
    version = re.search(r'^version = "(.+)"', manifest, re.MULTILINE)[1]
    download = ["download", "--no-deps", "--only-binary=:all:", "--dest", wheel_directory]
    if subprocess.run([sys.executable, "-m", "pip", *download, f"scalecheck=={version}"]).returncode == 0:
        return next(Path(wheel_directory).glob(f"scalecheck-{version}-*.whl")).name
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
