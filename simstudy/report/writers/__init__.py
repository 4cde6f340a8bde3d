"""One module for each format. Each has `files(document, pictures)`: file name -> content."""

import os
from collections.abc import Collection, Iterator, Mapping
from importlib import import_module
from pathlib import Path

from simstudy.errors import InputError
from simstudy.report.document import Document, Figure
from simstudy.report.options import FORMATS, check_formats
from simstudy.report.style import render

_WITHOUT_FIGURES = {"csv", "xlsx"}


def write(
    document: Document, folder: str | Path, formats: Collection[str] = tuple(FORMATS)
) -> list[Path]:
    """Write the document into the folder, and return the files.

    They are NAME.csv and tables/NAME.tex for each table, figures/NAME.pdf and .png for each
    figure, report.md, report.tex, report.docx, report.xlsx and index.html.
    """
    check_formats(formats)
    document = document.numbered()
    figures = [] if _WITHOUT_FIGURES.issuperset(formats) else document.all(Figure)
    pictures = {figure.name: render(figure) for figure in figures}
    files: dict[str, str | bytes] = {}
    for name, picture in pictures.items():
        files |= {f"figures/{name}.png": picture.png, f"figures/{name}.pdf": picture.pdf}
    for name in formats:
        files |= import_module(f"{__name__}.{FORMATS[name]}").files(document, pictures)
    return save(files, Path(folder))


def save(files: Mapping[str, str | bytes | Iterator[bytes]], folder: Path) -> list[Path]:
    """Replace each file whole, so that a reader never meets half of one."""
    for name, content in files.items():
        path = folder / name
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                data = content.encode() if isinstance(content, str) else content
                with draft.open("wb") as file:
                    file.writelines([data] if isinstance(data, bytes) else data)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot write {path}: {error.strerror}. Close the file if it is open, "
                "or choose another folder with out=."
            ) from error
    return [folder / name for name in files]


write_document = write  # its name at the top of the package
