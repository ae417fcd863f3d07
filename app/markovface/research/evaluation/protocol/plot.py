"""The D-ASM's gain against the number of persons behind GP-ASM."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from markovface.research.evaluation.protocol.persons import GROUP
from markovface.research.evaluation.protocol.results import Estimate, ProtocolResults
from markovface.research.evaluation.tables import PAPER_ALIGNMENT

PLOT = "protocol.png"
_SERIES = {
    "Trained on each person's first five photos": ("other group", "train, first photos"),
    "Trained on five of each person's photos at random": ("train, random photos",),
}


def plot_gain(results: ProtocolResults, path: Path) -> None:
    """A column for each choice of training photos: the errors above, and their ratios below. Bands are intervals."""
    series = {title: [p for p in results.curve if p.source in sources] for title, sources in _SERIES.items()}
    series = {title: points for title, points in series.items() if points}
    alone = next(row.errors["AllErr"] for row in results.alignment if (row.model, row.kind) == ("D-ASM-S", "alone"))
    papers = PAPER_ALIGNMENT["D-ASM-S"][1][0] / PAPER_ALIGNMENT["GP-ASM-A"][1][0]
    figure = Figure(figsize=(2 + 4.5 * len(series), 7.2), layout="constrained")
    panels = figure.subplots(2, len(series), sharex="col", sharey="row", squeeze=False)
    for (errors, ratios), (title, points) in zip(panels.T, series.items(), strict=True):
        persons = [point.persons for point in points]
        _draw(errors, persons, [point.general for point in points], "C0", "o", "GP-ASM")
        _draw(errors, persons, [point.personal for point in points], "C1", "s", "own D-ASM, with the prior")
        _draw(errors, persons, [alone] * len(points), "C2", "^", "own D-ASM, from own photos alone")
        _draw(ratios, persons, [point.ratio for point in points], "C1", "s")
        _draw(ratios, persons, [point.alone_ratio for point in points], "C2", "^")
        ratios.axhline(1, color="C0", linewidth=1)
        ratios.plot(GROUP, papers, "k*", markersize=11, label="the paper, on BANCA")
        errors.set_title(title, fontsize="medium")
        ratios.set(xscale="log", xlabel="Persons behind GP-ASM and the prior")
        ticks = sorted({*persons, GROUP})
        ratios.set_xticks(ticks, map(str, ticks))
        ratios.xaxis.set_minor_locator(NullLocator())
    for axes in panels.flat:
        axes.grid(alpha=0.3)
    panels[0, 0].set_ylabel("AllErr (% of the pupil distance)")
    panels[1, 0].set_ylabel("D-ASM's error / GP-ASM's")
    lines = [line for axes in panels[:, 0] for line in axes.get_legend_handles_labels()[0]]
    figure.legend(handles=lines, loc="outside lower center", ncols=2 * len(series), frameon=False)
    figure.savefig(path, dpi=90)


def _draw(
    axes: Axes, persons: Sequence[int], estimates: Sequence[Estimate], colour: str, marker: str, label: str = ""
) -> None:
    lows, highs = [one.low for one in estimates], [one.high for one in estimates]
    axes.plot(persons, [one.value for one in estimates], color=colour, marker=marker, markersize=4, label=label)
    axes.fill_between(persons, lows, highs, color=colour, alpha=0.15, linewidth=0)
    axes.vlines(persons, lows, highs, color=colour, linewidth=0.8)
