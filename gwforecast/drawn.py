"""What a figure's axes hold, as a table and as a few numbers that a regression test can compare."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from latex2mathml.symbols_parser import convert_symbol
from matplotlib.axes import Axes
from matplotlib.collections import Collection, FillBetweenPolyCollection, PathCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle, StepPatch

from gwforecast.plots import REPEAT

_ALWAYS = ("panel", "series", "element", "x_axis", "x", "y_axis", "y")
_COLUMNS = """panel title series element level piece x_axis x x_low x_high x_tick y_axis y y_low y_high y_tick
    colour_axis colour"""
_UNNAMED = re.compile(r"_(child\d+|container\d+|nolegend_)|")

type Rows = dict[str, Any]


def drawn_points(figure: Figure) -> pd.DataFrame:
    """A row for each point of each line, band, bar and contour, with the names of its series and axes.

    The values are those that the axes were given. The user guide describes the columns.
    """
    panels = [each for axes in figure.axes for each in (axes, *axes.child_axes) if isinstance(each, Axes)]
    panels = [axes for axes in panels if axes.get_label() != "<colorbar>"]
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in panels))]
    texts = [text for legend in legends for text in legend.get_texts()]
    verbatim = {text.get_text() for text in texts if not text.get_parse_math()}
    tables = []
    for panel, axes in enumerate(panels):
        place = {"panel": panel, "title": _plain(axes.get_title())}
        place |= {f"{xy}_axis": _plain(_axis_label(axes, xy)) for xy in "xy"}
        for number, (owner, parts) in enumerate(_series(axes), start=1):
            name = _label(owner) or _in_legends(owner, filter(None, [axes.get_legend(), *legends]))
            series = name if name in verbatim else _plain(name) or f"unnamed {number}"
            for rows in parts:
                tables.append(pd.DataFrame(place | {"series": series} | rows | _ticks(axes, rows)))
    table = pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=_COLUMNS.split())
    is_used = (table.notna() & (table != "")).any() | table.columns.isin(_ALWAYS)
    return table.astype({"piece": "Int64"}).loc[:, is_used]


def _series(axes: Axes) -> Iterator[tuple[Any, Iterable[Rows]]]:
    """Each thing that one call drew, and its rows."""
    taken = set()
    for group in axes.containers:
        if isinstance(group, ErrorbarContainer | BarContainer):
            taken |= set(group.get_children())
            yield group, [_error_bars(group) if isinstance(group, ErrorbarContainer) else _bars(group, axes)]
    for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.images):
        if artist not in taken and artist.get_visible() and artist.get_gid() != REPEAT:
            yield artist, _rows(artist, axes)


def _rows(artist: Any, axes: Axes) -> Iterator[Rows]:
    if isinstance(artist, StepPatch):
        heights, edges, _ = artist.get_data()
        across, up = "xy" if artist.orientation == "vertical" else "yx"
        yield {"element": "bars", f"{across}_low": edges[:-1], f"{across}_high": edges[1:], up: heights}
    elif isinstance(artist, Rectangle):
        yield _bars([artist], axes) | {"element": "band"}
    elif isinstance(artist, FillBetweenPolyCollection):
        across, up = "xy" if vars(artist)["t_direction"] == "x" else "yx"
        for piece, path in enumerate(artist.get_paths()):
            # The polygon goes out along one edge and back along the other, with a corner at each turn.
            points, n = _in_data(path.vertices, artist.get_transform(), axes), (len(path) - 3) // 2
            out, back = _xy(points[1 : n + 1]), _xy(points[2 * n + 1 : n + 1 : -1])
            ends = {f"{up}_low": np.minimum(out[up], back[up]), f"{up}_high": np.maximum(out[up], back[up])}
            yield {"element": "band", across: out[across]} | ends | _piece(piece, artist.get_paths())
    elif isinstance(artist, ContourSet):
        levels = getattr(artist, "level_names", artist.levels)
        for level, pieces in zip(levels, artist.allsegs, strict=False):
            for piece, points in enumerate(pieces):
                yield {"element": "contour", "level": level, "piece": piece} | _xy(points)
    elif isinstance(artist, QuadMesh | AxesImage):
        yield from _cells(artist)
    elif isinstance(artist, Line2D):
        points = _in_data(np.asarray(artist.get_xydata()), artist.get_transform(), axes)
        yield {"element": "points" if artist.get_linestyle() == "None" else "line"} | _xy(points)
    elif isinstance(artist, PathCollection) or (
        isinstance(artist, Collection) and np.any(artist.get_offsets())
    ):
        points = _in_data(np.ma.filled(artist.get_offsets(), np.nan), artist.get_offset_transform(), axes)
        yield {"element": "points"} | _xy(points) | _colours(artist, len(points))
    else:
        paths = artist.get_paths() if isinstance(artist, Collection) else [artist.get_path()]
        for piece, path in enumerate(paths):
            points = _in_data(path.vertices, artist.get_transform(), axes, as_given=False)
            yield {"element": "line"} | _xy(points) | _piece(piece, paths)


def _in_data(points: Any, transform: Any, axes: Axes, as_given: bool = True) -> np.ndarray:
    """Points in the axes' units, with NaN along an axis that they span, as `axhline` does.

    `as_given` leaves out a step aside that only keeps markers apart.
    """
    if transform is axes.get_yaxis_transform():
        return points * [np.nan, 1]
    if transform is axes.get_xaxis_transform():
        return points * [1, np.nan]
    if as_given and transform.contains_branch(axes.transData):
        return points
    return (transform - axes.transData).transform(points)


def _xy(points: np.ndarray) -> Rows:
    return {"x": points[:, 0], "y": points[:, 1]}


def _piece(number: int, pieces: Any) -> Rows:
    return {"piece": number} if len(pieces) > 1 else {}


def _error_bars(group: Any) -> Rows:
    line, _, bars = group.lines
    rows: Rows = {"element": "points"} | (_xy(line.get_xydata()) if line else {})
    for xy, bar in zip("x" * group.has_xerr + "y" * group.has_yerr, bars, strict=True):
        ends = np.reshape([path.vertices for path in bar.get_paths()], (-1, 2, 2))
        if line and len(ends) != len(rows["x"]):  # errorevery
            continue
        along, other = _xy(ends.transpose(0, 2, 1))[xy], "y" if xy == "x" else "x"
        rows = {other: _xy(ends[:, 0])[other]} | rows | {f"{xy}_low": along[:, 0], f"{xy}_high": along[:, 1]}
    return rows


def _bars(bars: Any, axes: Axes) -> Rows:
    corners = [_in_data(bar.get_bbox().get_points(), bar.get_data_transform(), axes) for bar in bars]
    x_low, y_low, x_high, y_high = np.reshape(corners, (-1, 4)).T
    rows = {"element": "bars", "x_low": x_low, "x_high": x_high, "y_low": y_low, "y_high": y_high}
    match getattr(bars, "orientation", None):
        case "vertical":
            return rows | {"x": (x_low + x_high) / 2, "y": y_high - y_low}
        case "horizontal":
            return rows | {"x": x_high - x_low, "y": (y_low + y_high) / 2}
    return rows


def _cells(artist: Any) -> Iterator[Rows]:
    """The middle of each cell of a map. A picture in its own colours has no values."""
    if isinstance(artist, QuadMesh):
        corners = np.asarray(artist.get_coordinates())
    else:
        (left, right, bottom, top), (n_y, n_x) = artist.get_extent(), artist.get_size()
        y = np.linspace(bottom, top, n_y + 1)[:: -1 if artist.origin == "upper" else 1]
        corners = np.dstack(np.meshgrid(np.linspace(left, right, n_x + 1), y))
    middles = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2)
    if colours := _colours(artist, len(middles)):
        yield {"element": "cells"} | _xy(middles) | colours


def _colours(artist: Any, size: int) -> Rows:
    if (values := artist.get_array()) is None or values.size != size:
        return {}
    label = _plain(artist.colorbar.long_axis.get_label_text()) if artist.colorbar else ""
    return {"colour_axis": label, "colour": np.ma.filled(values.astype(float), np.nan).ravel()}


def _ticks(axes: Axes, rows: Rows) -> Rows:
    """On an axis of categories, whose ticks are not labelled by their places, the one nearest each point."""
    found = {}
    for xy in "xy" if rows["element"] in ("points", "bars", "line") else "":
        axis = getattr(axes, f"{xy}axis")
        if xy in rows and type(axis.get_major_locator()).__name__ in ("FixedLocator", "StrCategoryLocator"):
            places = np.asarray(axis.get_majorticklocs(), float)
            labels = np.array([_plain(text) for text in axis.get_major_formatter().format_ticks(places)])
            numbers = pd.to_numeric([re.sub("[,%]", "", text).replace("−", "-") for text in labels], "coerce")
            if any(labels) and not np.allclose(numbers, places, rtol=1e-3):
                nearest = labels[np.abs(rows[xy][:, None] - places).argmin(axis=1)]
                found[f"{xy}_tick"] = np.where(np.isnan(rows[xy]), "", nearest)
    return found


def _axis_label(axes: Axes, xy: str) -> str:
    """An axis's own label, or else that of one that it shares, or else the figure's."""
    siblings = getattr(axes, f"get_shared_{xy}_axes")().get_siblings(axes)
    labels = (getattr(each, f"get_{xy}label")() for each in (axes, *siblings))
    return next(filter(None, labels), getattr(axes.figure, f"get_sup{xy}label")())


def _label(owner: Any) -> str:
    """Its `gid`, or else its label. A leading underscore only keeps a label out of the legend."""
    if isinstance(owner, Line2D) and (gid := owner.get_gid()):
        return gid
    # A histogram gives its label to its first bar.
    parts: list[Any] = [owner, *owner.patches[:1]] if isinstance(owner, BarContainer) else [owner]
    labels = (str(part.get_label() or "") for part in parts)
    return next((label.removeprefix("_") for label in labels if not _UNNAMED.fullmatch(label)), "")


def _in_legends(owner: Any, legends: Iterable[Any]) -> str:
    """What a reader would call a series that has no label: the one entry of a legend that looks like it."""
    colour, line = _look(owner)
    for legend in legends:
        entries = zip(map(_look, legend.legend_handles), legend.get_texts(), strict=False)
        alike = [text for (c, style), text in entries if c == colour and line in (None, style or line)]
        if colour and len(alike) == 1:
            return alike[0].get_text()
    return ""


def _look(artist: Any) -> tuple[str | None, Any]:
    """Its colour, and its dashes if it is a line."""
    if isinstance(artist, ErrorbarContainer | BarContainer):
        return _look(next(iter(artist.get_children()), None))[0], None
    if isinstance(artist, Line2D):
        return to_hex(
            artist.get_color()
        ), None if artist.get_linestyle() == "None" else artist.get_linestyle()
    for get in ("get_facecolor", "get_edgecolor"):
        colours = np.reshape(getattr(artist, get, list)(), (-1, 4))
        if len(colours) == 1 and colours[0, 3]:
            return to_hex(colours[0]), None
    return None, None


def _plain(label: str) -> str:
    r"""A label without its LaTeX: `$\Omega_\mathrm{m}$` is Ω_m."""

    def command(match: re.Match[str]) -> str:
        code = convert_symbol(match[0])
        return chr(int(code, 16)) if code else match[0][1:]

    def formula(match: re.Match[str]) -> str:
        text = re.sub(r"\\(math[a-z]+|rm|text)\b", "", re.sub(r"\\[,;! ]", " ", match[1]))
        return re.sub("[{}]", "", re.sub(r"\\([a-zA-Z]+|%)", command, text))

    return " ".join(re.sub(r"\$([^$]+)\$", formula, label).split())


def outline(figure: Figure, digits: int) -> str:
    """Each panel's limits, and where each thing lies between them.

    That is the least, mean and greatest x and y as shares of the axis, and the mean of their product, which
    tells a curve from its mirror image. A contour's vertices come and go, so it gives only its extent.
    """
    lines = []
    for panel, axes in enumerate(figure.axes):
        limits = " ".join(f"{limit + 0:.{digits}g}" for limit in (*axes.get_xlim(), *axes.get_ylim()))
        lines.append(f"panel {panel}: {axes.get_xscale()} {axes.get_yscale()} {limits}")
        for artist, pixels in _artists(axes):
            shares = np.clip(axes.transAxes.inverted().transform(pixels), -0.1, 1.1)
            numbers, places = [*shares.min(axis=0), *shares.max(axis=0)], 2
            if not isinstance(artist, ContourSet):
                numbers, places = [*numbers, *shares.mean(axis=0), shares.prod(axis=1).mean()], digits
            text = " ".join(f"{round(number, places) + 0:.{places}f}" for number in numbers)
            if isinstance(artist, PathCollection | QuadMesh) and (colours := artist.get_array()) is not None:
                text += f" colour {np.mean(colours):.{digits}g}"
            lines.append(f"  {text}")
    return "\n".join(lines)


def _artists(axes: Axes) -> Iterator[tuple[Any, np.ndarray]]:
    """Each thing that is drawn, with its finite points in pixels."""
    for artist in (*axes.lines, *axes.collections, *axes.patches):
        pixels = _pixels(artist)
        if len(pixels := pixels[np.isfinite(pixels).all(axis=1)]) and artist.get_gid() != REPEAT:
            yield artist, pixels


def _pixels(artist: Any) -> np.ndarray:
    if isinstance(artist, PathCollection):
        return artist.get_offset_transform().transform(np.ma.filled(artist.get_offsets(), np.nan))
    paths = artist.get_paths() if isinstance(artist, Collection) else [artist.get_path()]
    return artist.get_transform().transform(np.vstack([np.empty((0, 2)), *(path.vertices for path in paths)]))
