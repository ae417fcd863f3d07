"""The report's figures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from markovface.core.domain import Mode
from markovface.research.evaluation.protocol.plot import PLOT, plot_gain
from markovface.research.evaluation.results import FeatureResults, Results
from markovface.vision.pose.estimator import ORIENTATIONS

_MARKERS = "osv^D*"


def save_plots(results: Results, folder: Path) -> dict[str, str]:
    """Those for which there are results. Returns what each file shows, by its name."""
    features, saved = results.features.values(), {}
    if any(row.curve for one in features for row in one.open_set):
        _plot_open_set(results, folder / "open-set.png")
        saved["open-set.png"] = "FNIR against FPIR for each gallery size"
    if any(one.rank_curves for one in features):
        _plot_ranks(results, folder / "ranks.png")
        saved["ranks.png"] = "Rank curves for each method"
    if results.pose:
        _plot_confusion(results, folder / "pose.png")
        saved["pose.png"] = "True against estimated orientation"
    if results.protocol:
        plot_gain(results.protocol, folder / PLOT)
        saved[PLOT] = "The D-ASM's gain against the number of persons behind GP-ASM"
    return saved


def _plot_ranks(results: Results, path: Path) -> None:
    for axes, features in _panels(results, path, "Rank", "Probes with the right person at or above this rank (%)"):
        for (method, curve), marker in zip(features.rank_curves.items(), _MARKERS, strict=False):
            axes.plot(range(1, len(curve) + 1), curve, marker=marker, markersize=4, label=method)
        axes.set_ylim(min(axes.get_ylim()[0], 95), 100.5)


def _plot_open_set(results: Results, path: Path) -> None:
    """Lines are `mixture`, dashes `bottom_up`. A dot marks the service's threshold, with its 95% intervals."""
    for axes, features in _panels(results, path, "Strangers named, FPIR (%)", "Enrolled persons missed, FNIR (%)"):
        sizes = sorted({row.size for row in features.open_set})
        for row in features.open_set:
            colour = f"C{sizes.index(row.size)}"
            fpirs, fnirs = [point[0] for point in row.curve], [point[1] for point in row.curve]
            if row.mode is Mode.BOTTOM_UP:
                axes.plot(fpirs, fnirs, "--", color=colour, linewidth=0.8)
            elif row.mode is Mode.MIXTURE:
                axes.plot(fpirs, fnirs, color=colour, label=f"gallery of {row.size}")
                if row.fpir and row.fnir:
                    across, up = ([[r.percent - r.low], [r.high - r.percent]] for r in (row.fpir, row.fnir))
                    axes.errorbar(row.fpir.percent, row.fnir.percent, up, across, "o", color=colour, linewidth=0.8)
        axes.axvline(features.false_match_rate, color="black", linestyle=":", label="promised bound")
        axes.set_xscale("symlog", linthresh=0.1, linscale=0.3)
        axes.set_xticks([0, 0.1, 1, 10, 50], ["0", "0.1", "1", "10", "50"])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(-0.02, 50)
        axes.set_ylim(top=max(axes.get_ylim()[1], 5), bottom=-0.5)


def _plot_confusion(results: Results, path: Path) -> None:
    """The default model beside the paper's configuration. Shades are shares of a row."""
    shown = [row for row in results.pose if row.boxes == "detector" and row.model in ("rich", "paper")]
    figure = Figure(figsize=(5 * len(shown), 5.4), layout="constrained")
    for index, row in enumerate(shown, 1):
        axes = figure.add_subplot(1, len(shown), index, xlabel="Estimated orientation", ylabel="True orientation")
        counts = np.array(row.confusion)
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, extent=(-4.5, 4.5, 4.5, -4.5))
        for y, x in zip(*counts.nonzero(), strict=True):
            colour = "white" if shares[y, x] > 0.6 else "black"
            axes.text(ORIENTATIONS[x], ORIENTATIONS[y], str(counts[y, x]), ha="center", va="center", color=colour)
        axes.set(xticks=ORIENTATIONS, yticks=ORIENTATIONS, title=f"{row.model}: {row.within_one}% within one step")
    figure.savefig(path, dpi=90)


def _panels(results: Results, path: Path, x_label: str, y_label: str) -> Iterator[tuple[Axes, FeatureResults]]:
    """One for each kind of feature. The figure is saved once the caller has drawn the last panel."""
    figure = Figure(figsize=(1 + 4 * len(results.features), 4.8), layout="constrained")
    for index, (kind, features) in enumerate(results.features.items(), 1):
        axes = figure.add_subplot(1, len(results.features), index, title=str(kind), xlabel=x_label)
        axes.grid(alpha=0.3)
        yield axes, features
    figure.supylabel(y_label, fontsize="medium")
    columns = 2 * len(results.features)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=columns, frameon=False)
    figure.savefig(path, dpi=90)
