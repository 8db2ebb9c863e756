"""What all figures share: colours that colour-blind readers can tell apart, and safe labels."""

import unicodedata
from collections import defaultdict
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
BLUE, ORANGE, _, _, _, RED = COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
GREY, FAINT, INK = "#9AA0A6", "#5F6368", "#202124"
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
    return labels([name], longest)[0]


def labels(names: Iterable[str], longest: int = LONGEST_LABEL) -> list[str]:
    """For each name, one short line that the installed fonts can draw."""
    return shortened(
        ("".join(c if _drawable(c) or c.isspace() else f"\\u{ord(c):04x}" for c in name) for name in names),
        longest,
    )


def shortened(names: Iterable[str], longest: int) -> list[str]:
    """Long names keep both their ends. Those that would then look alike keep the part where they differ."""
    texts = [" ".join(name.split()) for name in names]
    short = [_both_ends(text, longest) for text in texts]
    for places in _alike(short):
        alike = [texts[at] for at in places]
        start = max(0, _shared_start(alike) - 3)
        end = max(0, _shared_start([text[::-1] for text in alike]) - 3)
        head = alike[0][: min(start, longest // 4)] + "…" * (start > longest // 4)
        for at, text in zip(places, alike, strict=True):
            middle = _both_ends(text[start : max(start + 6, len(text) - end)], longest - _cells(head) - 1)
            short[at] = head + middle + "…" * (end > 0)
    for places in _alike(short):
        for number, at in enumerate(places, 1):
            short[at] += f" ({number})"
    return short


def _shared_start(texts: list[str]) -> int:
    differences = (at for at, chars in enumerate(zip(*texts, strict=False)) if len(set(chars)) > 1)
    return next(differences, min(map(len, texts)))


def _alike(texts: list[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, text in enumerate(texts):
        places[text].append(at)
    return [each for each in places.values() if len(each) > 1]


def _both_ends(text: str, longest: int) -> str:
    keep, short = min(len(text), longest), text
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
