"""Set up `.venv` if need be, then run the demo or the tests. It needs only Python 3.11 or later.

python3 tools/run.py demo
python3 tools/run.py test [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "demo": (".", ["lookalike", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]),
}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("lookalike needs Python 3.11 or later")
    requirement, command = COMMANDS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    print(f"installing {requirement} into .venv", file=sys.stderr)
    for arguments in (["pip", "install", "--quiet", "--editable", requirement], [*command, *sys.argv[2:]]):
        if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
            sys.exit(status)


if __name__ == "__main__":
    main()
