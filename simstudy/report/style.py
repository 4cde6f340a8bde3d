"""The look of every figure, and its rendering. Matplotlib is imported only to render.

Series differ in marker and line as well as in colour, so they survive greyscale. The colours are
Okabe and Ito's, made for colour blindness, in an order that alternates dark and light.
"""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

from simstudy.report.document import Figure

COLOURS = ("#0072B2", "#E69F00", "#000000", "#56B4E9", "#D55E00", "#009E73", "#CC79A7", "#777777")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LINES = ("-", "--", ":", "-.")
GREY = "#777777"
DPI = 300
# Tried, where installed, for letters that DejaVu lacks.
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
_RC: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8.5,
    "font.size": 8,
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


def series(index: int) -> dict[str, Any]:
    """The keywords of `plot` or `errorbar` for the index-th series."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": LINES[index % len(LINES)],
    }


@dataclass(frozen=True)
class Picture:
    png: bytes
    pdf: bytes


def render(figure: Figure) -> Picture:
    import matplotlib.figure
    import matplotlib.font_manager
    import matplotlib.rcsetup
    import matplotlib.style

    installed = set(matplotlib.font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]
    cycle = matplotlib.rcsetup.cycler(color=COLOURS)
    style: Any = ["default", {**_RC, "font.family": fonts, "axes.prop_cycle": cycle}]
    png, pdf = BytesIO(), BytesIO()
    with matplotlib.style.context(style):
        canvas = matplotlib.figure.Figure(figure.size, dpi=DPI, layout="constrained")
        figure.draw(canvas)
        # Laying out costs as much as drawing, so both formats share one layout.
        if engine := canvas.get_layout_engine():
            engine.execute(canvas)
        canvas.set_layout_engine(None)
        canvas.savefig(png, format="png")
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(png.getvalue(), pdf.getvalue())
