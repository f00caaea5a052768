"""Makes the files in tests/frozen/v1.

freeze.py index NAME STEPDEX   freezes a new recipe, using that build of the command
freeze.py answers              writes every index's expected answers again, from its recipe alone
"""

import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import answers
from history import History
from recipes import RECIPES

FROZEN = Path(__file__).parents[1] / "frozen" / "v1"


def replay(name, program=None, directory=None):
    """Follows a recipe. With a program, the history's `path` is then a fresh index."""
    history = History(program, directory and directory / "index")
    RECIPES[name](history)
    if program and name.endswith(".seg"):
        (history.path,) = history.path.glob("*.seg")
    return history


def sum_lines(root, path):
    """What `sha256sum` prints in `root` for the files at `path`."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    digests = (hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    names = (file.relative_to(root).as_posix() for file in files)
    return [f"{digest}  {name}\n" for digest, name in zip(digests, names, strict=True)]


def answer_lines(name, history):
    return "".join(json.dumps(case) + "\n" for case in answers.cases(name, history))


def freeze_index(name, program, root=FROZEN):
    sums = root / "SHA256SUMS"
    listed = [Path(word).parts[0] for word in sums.read_text().split()] if sums.exists() else []
    if name in listed or (root / name).exists():
        sys.exit(f"{name} is frozen, and must never be made again; add a recipe with a new name")
    with tempfile.TemporaryDirectory() as directory:
        shutil.move(replay(name, program, Path(directory)).path, root / name)
    with sums.open("a", newline="") as file:
        file.writelines(sum_lines(root, root / name))


def write_answers():
    for name in RECIPES:
        text = answer_lines(name, replay(name))
        (FROZEN / "answers" / f"{name}.jsonl").write_text(text, newline="")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["index", name, program] if name in RECIPES:
            freeze_index(name, program)
        case ["answers"]:
            write_answers()
        case _:
            sys.exit(__doc__)
