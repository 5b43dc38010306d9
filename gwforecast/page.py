"""What a notebook shows and leaves behind: figures, tables, sentences, numbers, claims and fits.

Everything is shown rounded, which is what nbval compares. Under `gwforecast run` and `gwforecast book`,
which name a folder in `GWFORECAST_OUT`, it is also saved there in full.
"""

import io
import json
import logging
import math
import os
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from gwforecast import markdown
from gwforecast.claims import READING_NOTE, Evidence, claims_in
from gwforecast.detectors.noise import NAMED_CURVES
from gwforecast.drawn import drawn_points, outline
from gwforecast.explorer import explorer_html
from gwforecast.inference.diagnostics import MAX_R_HAT, MIN_ESS_BULK
from gwforecast.markdown import as_cell
from gwforecast.plots import Corner, noise_figure, parameter_label
from gwforecast.settings.base import Settings
from gwforecast.settings.cell import Parameters

_INTERVALS = {"truth": "truth", "median": "median", "sd": "s.d.", "q05": "5%", "q95": "95%"}
_SAMPLERS = {
    "independence": "the independence sampler",
    "crank_nicolson": "the Crank-Nicolson sampler",
    "nuts": "NUTS",
    "eryn": "Eryn",
}
_DOTS_PER_INCH = 150
_PIXELS_PER_INCH_SHOWN = 105


class _Notes(logging.Handler):
    """Shows each sentence that the package logs, such as how it read a file, once a page."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (sentence := record.getMessage()) not in self.shown:
            self.shown.add(sentence)
            _display({"text/markdown": markdown.literal(sentence)})


_NOTES = _Notes()


class Page:
    """The parameters and the outputs of one notebook.

    Parameters
    ----------
    namespace : dict
        The notebook's `globals()`. Its parameters are checked, and replaced by their checked values.
    published_key : str, optional
        The page's `key` at the values under which it may judge a paper's claims.

    Attributes
    ----------
    folder : pathlib.Path or None
        The run's folder, or None in Jupyter, where nothing is saved.
    as_published : bool
        Whether `key` is `published_key`.
    """

    def __init__(self, namespace: dict[str, Any] | None = None, published_key: str | None = None) -> None:
        folder = os.environ.get("GWFORECAST_OUT")
        self.folder = Path(folder) if folder else None
        self._parameters = Parameters.in_kernel(namespace or {}).check({})
        (namespace or {}).update(self._parameters)
        #: A digest of every parameter's value.
        self.key = self._parameters.whole_key()[:8]
        self.as_published = self.key == published_key
        self._numbers: dict[str, Any] = {}
        self._figures: dict[str, int] = {}
        self._saved: set[str] = set()
        _NOTES.shown.clear()
        logging.getLogger("gwforecast").addHandler(_NOTES)

    def settings[S: Settings](self, fit: type[S], **changes: Any) -> S:
        """The settings of one study, from the page's parameters.

        Parameters
        ----------
        fit : type
            `bns.Fit`, `bbh.Fit` or `samples.Fit`. It gets each parameter named like one of its fields.
        **changes
            Further values, which come first.
        """
        return fit(**{name: value for name, value in self._parameters if name in fit.model_fields} | changes)

    @property
    def detector(self) -> str:
        """For a caption: the page's `network`, with any `noise_curve` and `duty_cycle` that change it."""
        values = dict(self._parameters)
        curve, duty_cycle = values.get("noise_curve"), values.get("duty_cycle", 1)
        changes = [f"noise curve {markdown.literal(curve)}"] * bool(curve)
        changes += [f"on for {duty_cycle:.0%} of the time"] * (duty_cycle != 1)
        return markdown.literal(values["network"]) + f" ({', '.join(changes)})" * bool(changes)

    def figure(
        self, figure: Figure, name: str, *, alt: str, caption: str = "", data: Any = None, digits: int = 3
    ) -> None:
        """Show a figure, and save it as NAME.png, NAME.pdf and NAME.csv.

        The CSV is read from the axes, and names each series and axis by its label. A corner plot also leaves
        its draws, as NAME_draws.csv.

        Parameters
        ----------
        alt : str
            What the figure shows, for a reader who cannot see it.
        caption : str, optional
            Markdown to go below it, after its number: what is drawn, at which settings and in which units.
        data : table, optional
            Saved as NAME.csv in place of what is drawn. The book's own pages give none.
        digits : int
            nbval cannot compare pictures. It compares an outline of what the axes hold, to so many digits.
        """
        png, files = io.BytesIO(), dict[str, str]()
        figure.savefig(png, dpi=_DOTS_PER_INCH)
        if self.folder:
            (self.folder / f"{name}.png").write_bytes(png.getvalue())
            figure.set_layout_engine("none")  # the PNG's layout serves, and costs as much as drawing
            figure.savefig(self.folder / f"{name}.pdf")
            files = self._save_table(drawn_points(figure) if data is None else pd.DataFrame(data), name)
            if isinstance(figure, Corner):
                files["draws"] = self._save_table(figure.draws(), f"{name}_draws")["csv"]
        plt.close(figure)
        width = round(figure.get_figwidth() * _PIXELS_PER_INCH_SHOWN)
        _display(
            {"image/png": _with_small_palette(png), "text/plain": f"{name}\n{outline(figure, digits)}"},
            {"image/png": {"alt": alt, "width": width}, "gwforecast": {"figure": name, **files}},
        )
        # A cell that is run again keeps its number. "Figure 3" is always a paper's, so ours are plots.
        number = self._figures.setdefault(name, len(self._figures) + 1)
        if caption:
            text = f"**Plot {number}.** {' '.join(caption.split())}"
            _display({"text/markdown": text}, {"gwforecast": {"caption": number}})

    def table(
        self,
        data: Any,
        name: str,
        *,
        digits: int | Mapping[str, int] = 3,
        rows: int = 100,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Show a table's first `rows` to `digits` significant figures, and save all of it as NAME.csv.

        `headers` are shown in place of the columns' names, which the file keeps.
        """
        data = _with_named_index(pd.DataFrame(data))
        files = self._save_table(data, name)
        shown = data.head(rows).rename(columns=headers or {})
        text = markdown.table(list(shown.columns), shown.itertuples(index=False), digits)
        text += f"\n\n*The first {rows} of {len(data):,} rows.*" if len(data) > rows else ""
        _display({"text/markdown": text}, {"gwforecast": {"table": name, **files}})

    def explorer(
        self, data: pd.DataFrame, name: str, *, headers: Mapping[str, str] | None = None, **layout: Any
    ) -> None:
        """Show sliders over a table (see `explorer_html` for the layout), and save it as NAME.csv.

        `headers` are shown in place of the columns' names, which the file and the layout keep.
        """
        self._save_table(data, name)
        html = explorer_html(data, name, headers=headers, **layout)
        _display({"text/html": html, "text/plain": _table_outline(data, name)})

    def say(self, text: str) -> None:
        """Show a paragraph of Markdown. Pass any text of a user's through `markdown.literal` first."""
        _display({"text/markdown": text})

    def report(self, **numbers: Any) -> None:
        """Add entries to numbers.json. The book's prose pages can quote them."""
        numbers = _as_json(numbers)
        self._numbers |= numbers
        if self.folder:
            text = json.dumps(self._numbers, indent=1, ensure_ascii=False)
            (self.folder / "numbers.json").write_text(text + "\n", encoding="utf-8")
        _display({"text/markdown": ""}, {"gwforecast": {"numbers": _quotable(numbers)}})

    def claims(self, source: str, ours: Mapping[str, Any]) -> None:
        """Judge claims of data/published/SOURCE.yml.

        Give each a number if it owes nothing to chance, and otherwise a list with an entry for each
        catalogue: its value, or whether it passed. Verdicts are given, and reach the scorecard, only if the
        page is `as_published`.
        """
        if not self.as_published:
            self.say("*The parameters differ from the book's, so the paper's claims are not judged here.*")
            return
        claims, found = claims_in(source), {key: Evidence.of(value) for key, value in ours.items()}
        has_catalogues = any(evidence.each for evidence in found.values())
        rows = []
        for key, (value, scatter, each) in found.items():
            basis = [claims[key].basis(each)] * has_catalogues
            rows.append([*claims[key].cells(value, scatter), *basis, claims[key].verdict(value, each)])
        text = markdown.table(["Claim", "Published", "Ours", *["From"] * has_catalogues, "Verdict"], rows)
        if any(claims[key].our_reading for key in found):
            text += f"\n\n{READING_NOTE}"
        _display({"text/markdown": text}, {"gwforecast": {"claims": {source: _as_json(found)}}})

    def network(self, network: Any) -> None:
        """Plot a network's noise curves, and say which detectors have each and how it was read."""
        sentences = []
        for source, curve in network.curves.items():
            sites = [f"{site.name} ({site.shape})" for site in network.sites if site.noise_curve == source]
            kind, _, column = curve.read_as.partition(" from ")
            sentences.append(
                f"{markdown.listed(sites)} {'has' if len(sites) == 1 else 'have'} the curve "
                f"{markdown.literal(curve.name)}, which is used from {curve.band[0]:,.4g} to "
                f"{curve.band[1]:,.4g} Hz."
            )
            if source not in NAMED_CURVES:
                sentences.append(
                    f"Its file runs from {curve.frequency[0]:,.4g} to {curve.frequency[-1]:,.5g} Hz, and by "
                    f"the size of its values, {column} is taken to be {kind}."
                )
        alt = "The strain noise of each of the network's detectors against frequency, on logarithmic axes."
        caption = "The amplitude spectral density of one interferometer's noise, in 1/√Hz, against frequency."
        figure = noise_figure(list(network.curves.values()))
        self.figure(figure, "noise_curves", alt=alt, caption=" ".join([caption, *sentences]))

    def convergence(self, result: Any) -> None:
        """Say how well a fit's chains converged, report its numbers, and save it for bilby."""
        self.report(**result.numbers())
        self.save_result(result)
        found = result.diagnostics
        sampler = found.get("sampler", result.settings.get("sampler", "nuts"))
        text = (
            f"The chains of {_SAMPLERS.get(sampler, markdown.literal(sampler))} converged. "
            f"Their worst $\\hat R$ is **{found['r_hat_max']:.4f}** "
            f"(at most {MAX_R_HAT} is accepted), and their smallest bulk effective sample size is "
            f"**{found['ess_bulk_min']:,.0f}** (at least {MIN_ESS_BULK})."
        )
        if sampler == "nuts" and "draws" in found:
            text += f" Of {found['draws']:,} trajectories, {found['divergences']:,} diverged."
        self.say(text)

    def intervals(self, result: Any, name: str = "intervals") -> None:
        """Show each parameter's truth, median, s.d. and 90% interval, and save them as NAME.csv."""
        table = (
            result.summary()[list(_INTERVALS)].rename(columns=_INTERVALS).dropna(axis="columns", how="all")
        )
        table.insert(0, "symbol", [parameter_label(each, "") for each in table.index])
        self.table(table, name, digits=dict.fromkeys(table, 4) | {"s.d.": 2})

    def save_result(self, result: Any, name: str = "fit") -> None:
        """Save a fit as NAME_result.json, which `bilby.read_in_result` opens. The book offers none."""
        if self.folder and not os.environ.get("GWFORECAST_BOOK"):
            result.to_bilby().save_to_file(filename=f"{name}_result.json", outdir=str(self.folder))

    def _save_table(self, data: pd.DataFrame, name: str) -> dict[str, str]:
        """Name the file, if one is saved. A figure and a table of one name must not share it."""
        if not self.folder:
            return {}
        names = chain([f"{name}.csv"], (f"{name}_{number}.csv" for number in count(2)))
        file = next(each for each in names if each not in self._saved)
        self._saved.add(file)
        safe = _with_named_index(data).apply(lambda x: x.map(as_cell) if x.dtype.kind == "O" else x)
        safe.rename(columns=as_cell).to_csv(self.folder / file, index=False)
        return {"csv": file}


def _display(bundle: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
    display(bundle, metadata=metadata, raw=True)


def _with_named_index(data: pd.DataFrame) -> pd.DataFrame:
    return data.reset_index() if any(data.index.names) else data


def _with_small_palette(png: io.BytesIO) -> bytes:
    """A third of the size, since the picture is committed inside its notebook."""
    small = io.BytesIO()
    image = Image.open(png).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    image.save(small, "png")
    return small.getvalue()


def _table_outline(data: pd.DataFrame, name: str) -> str:
    lines = [f"{name}: {len(data)} rows"]
    for column, values in data.select_dtypes("number").items():
        # Round to the column's scale, so that a tail of round-off size reads as zero on any processor.
        scale = values.abs().replace(math.inf, 0).max()
        decimals = 2 - math.floor(math.log10(scale)) if scale > 0 else 0
        low, mean, high = (f"{round(float(x), decimals) + 0:g}" for x in values.agg(["min", "mean", "max"]))
        lines.append(f"{column}: {low} to {high}, mean {mean}")
    return "\n".join(lines)


def _as_json(value: Any) -> Any:
    """Plain lists, dicts and numbers, with null for what JSON cannot hold."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _quotable(value: Any) -> Any:
    """The copy that stays in the notebook, short and steady from run to run."""
    if isinstance(value, dict):
        return {key: _quotable(item) for key, item in value.items() if key != "seconds"}
    if isinstance(value, list):
        return [_quotable(item) for item in value[:20]]
    return float(f"{value:.5g}") if isinstance(value, float) else value
