"""usage: simstudy example [DIR]

Copies a small simulated trial into the new folder DIR (example), to try `simstudy fit` on.
"""

import shutil
from pathlib import Path

from simstudy.errors import InputError


def main(arguments: list[str]) -> None:
    if len(arguments) > 1 or "".join(arguments).startswith("-"):
        raise InputError("give at most one folder, as in `simstudy example my_folder`.")
    folder = Path(next(iter(arguments), "example").removeprefix("out=")).expanduser()
    try:
        folder.mkdir(parents=True)
        for source in (Path(__file__).parents[1] / "example").iterdir():
            shutil.copyfile(source, folder / source.name)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}. Name a new folder.") from None
    print(f"Wrote the example to {folder}. In it, try: simstudy fit pretest.xlsx q.csv")
