"""What all figures share: colours that colour-blind readers can tell apart, and safe labels."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial, wraps
from io import BytesIO
from typing import Any, Concatenate, ParamSpec, TypeVar

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Options = ParamSpec("Options")
Draw = TypeVar("Draw", bound=Callable[..., Figure])

# Okabe and Ito's palette, without its yellow and black.
BLUE, ORANGE, _, _, SKY, RED = COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
GREY, INK = "#9AA0A6", "#202124"
LONGEST_LABEL = 36
_WIDE_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "Microsoft YaHei", "Malgun Gothic",
    "Arial Unicode MS", "PingFang SC", "Hiragino Sans", "WenQuanYi Zen Hei", "Droid Sans Fallback",
)  # fmt: skip
_STYLE = {
    "text.parse_math": False,  # a $ in a column's name is only a $
    "text.usetex": False,
    "text.hinting": "none",
    "font.size": 9,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.dpi": 100,
    # So that a notebook's own settings do not reach the logged pictures.
    "savefig.dpi": "figure",
    "savefig.bbox": "standard",
    "savefig.transparent": False,
}


def styled(draw: Callable[Concatenate[Any, Options], Figure]) -> Callable[Concatenate[Any, Options], Figure]:
    """Draw in the house style, from a result or from a fitted `FeatureSearch`."""

    @wraps(draw)
    def in_style(result: Any, /, *arguments: Options.args, **options: Options.kwargs) -> Figure:
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            return draw(getattr(result, "result_", result), *arguments, **options)

    return in_style


LOGGED: dict[str, tuple[Callable[[Any], bool], Callable[[Any], Figure]]] = {}


def logged(
    name: str, when: Callable[[Any], bool] = lambda result: True, **options: Any
) -> Callable[[Draw], Draw]:
    """Put a figure in each run that it applies to, as `plots/NAME.png`."""

    def register(draw: Draw) -> Draw:
        LOGGED[name] = (when, partial(draw, **options))
        return draw

    return register


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure) -> bytes:
    out = BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure.savefig(out, format="png", pil_kwargs={"compress_level": 2})
    return out.getvalue()


def panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes placed in inches. An automatic layout would draw every label twice."""
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.xaxis.set_label_coords(0.5, -0.34 / height)
    axes.yaxis.set_label_coords(-0.62 / width, 0.5)
    return axes


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """One short line that the installed fonts can draw. Long names keep both their ends."""
    text = "".join(char if _drawable(char) else f"\\u{ord(char):04x}" for char in " ".join(name.split()))
    keep = min(len(text), longest)
    short = text
    while _cells(short) > longest:
        keep -= 1
        short = f"{text[: (keep + 1) // 2]}…{text[len(text) - keep // 2 :]}"
    return short


def margin(labels: Iterable[str], size: float = 8) -> float:
    """The inches that the widest label needs."""
    return (
        0.25
        + max((_cells(text) + 0.25 * sum(map(str.isupper, text)) for text in labels), default=0)
        * size
        * 0.0086
    )


def write_rows(
    axes: Axes, labels: list[str], bold: Iterable[bool] = (), size: float = 8, below: bool = False
) -> None:
    """Row labels, or column labels with `below`, as plain text: ticks cost three times as much."""
    heavy = {at for at, flag in enumerate(bold) if flag}
    (axes.set_xticks if below else axes.set_yticks)([])
    for at, text in filter(lambda entry: entry[1], enumerate(labels)):
        style = {
            "size": size,
            "weight": "bold" if at in heavy else "normal",
            "family": families(text),
            "ha": "right",
        }
        if below:
            axes.text(
                at,
                -0.008,
                text,
                style,
                transform=axes.get_xaxis_transform(),
                rotation=90,
                rotation_mode="anchor",
                va="center_baseline",
            )
        else:
            axes.text(-0.012, at, text, style, transform=axes.get_yaxis_transform(), va="center_baseline")


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def families(text: str) -> list[str]:
    return ["DejaVu Sans"] if text.isascii() else list(_fonts())


@cache
def _fonts() -> dict[str, Any]:
    installed = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.weight == 400 and font.style == "normal"
    }
    return {
        name: font_manager.get_font(installed[name])
        for name in ("DejaVu Sans", *_WIDE_FONTS)
        if name in installed
    }


def _drawable(char: str) -> bool:
    return char.isprintable() and (
        char.isascii() or any(font.get_char_index(ord(char)) for font in _fonts().values())
    )
