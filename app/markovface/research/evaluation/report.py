"""results.json, and a page that shows it."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from markovface.research.evaluation.alignment_errors import COLUMNS
from markovface.research.evaluation.plots import plot_confusion, plot_open_set, plot_ranks
from markovface.research.evaluation.ranks import ABLATION
from markovface.research.evaluation.results import Rate, Results

_PAPER_TABLE = {
    "GP-ASM-A": (4.88, 3.33, 3.23, 15.18),
    "D-ASM-O": (9.75, 6.93, 6.67, 36.77),
    "D-ASM-S": (3.05, 2.20, 2.10, 13.42),
}
_STYLE = """body { font: 15px/1.5 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em .9em; border-bottom: 1px solid #ddd; text-align: left } img { max-width: 100% }"""


def write_report(results: Results, folder: Path) -> Path:
    (folder / "results.json").write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")
    sections: list[str] = []
    if results.features:
        plot_ranks(results, folder / "ranks.png")
        plot_open_set(results, folder / "open-set.png")
        sections += _identity_sections(results)
    if results.pose:
        plot_confusion(results, folder / "pose.png")
        sections += _pose_sections(results)
    title = f"markovface on {escape(results.data_set)}"
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    page = folder / "report.html"
    page.write_text("\n".join([head, f"<h1>{title}</h1>", *sections]), encoding="utf-8")
    return page


def _pose_sections(results: Results) -> Iterator[str]:
    yield (
        "<h2>Pose</h2><p><code>rich</code> is the default, <code>masked</code> removes the background first, and "
        "<code>paper</code> sees only the paper's four DCT terms. A photo without a face counts as wrong.</p>"
    )
    header = ["Model", "Boxes", "Found (%)", "Exact (%)", "Mean confidence (%)", "Within one step (%)", "Yaw error (°)"]
    rows = [[r.model, r.boxes, r.found, r.exact, r.mean_confidence, r.within_one, r.yaw_error] for r in results.pose]
    yield _table(header, [*rows, ["The paper, on its own video", "given", None, 60, None, 80, 16.2]])
    yield '<img src="pose.png" alt="True against estimated orientation">'


def _identity_sections(results: Results) -> Iterator[str]:
    yield (
        f"<p>{results.persons} persons enrolled from {results.gallery_photos} photos ({results.refused_photos} "
        f"refused). {results.probes} probes and {results.stranger_photos} photos of strangers. In "
        f"{results.detection_failures} of those no face was aligned: they count as misses, unless "
        "<code>sface</code> names them all the same.</p>"
    )
    yield "<h2>Misses against strangers named</h2>"
    yield (
        "<p>Each photo is searched in random galleries with and without its person. Lines are <code>mixture</code>, "
        "dashes <code>bottom_up</code>. The dots and the tables are at the service's own threshold. "
        "Intervals are 95%.</p>"
        '<img src="open-set.png" alt="FNIR against FPIR for each gallery size">'
    )
    for kind, features in results.features.items():
        yield f"<h3>{kind}, which promises to name at most {features.false_match_rate:g}% of strangers</h3>" + _table(
            ["Gallery", "Mode", "Strangers named (%)", "Missed (%)", "Of all probes, given a wrong name (%)"],
            ([row.size, row.mode, *map(_rate, (row.fpir, row.fnir, row.wrong_name))] for row in features.open_set),
        )

    yield "<h2>Confidence</h2><p>How often the first candidate is right, with strangers weighted to half.</p>"
    yield _table(
        ["Features", "Confidence (%)", "Mean (%)", "Right (%)", "Searches"],
        (
            [kind, f"{row.low:g}–{row.high:g}", row.mean_confidence, row.right, row.searches]
            for kind, features in results.features.items()
            for row in features.reliability
        ),
    )

    yield "<h2>Ranks (the paper's Figures 4 and 5)</h2>"
    yield '<img src="ranks.png" alt="Rank curves for each method">'
    methods = max((f.rank_curves for f in results.features.values()), key=len)
    yield _table(
        ["Rank-1 (%)", *methods],
        ([kind, *(f.rank_curves.get(method, [None])[0] for method in methods)] for kind, f in results.features.items()),
    )
    yield "<h2>Ablation</h2><p>The ten states of the paper's chain, ranked by each part of equation 15.</p>"
    yield _table(["Rank-1 (%)", *ABLATION], ([kind, *f.ablation.values()] for kind, f in results.features.items()))

    yield "<h2>Alignment (the paper's Table 1)</h2>"
    if results.alignment is None:
        yield "<p>This needs probes with landmarks, and two or more persons.</p>"
    else:
        yield (
            "<p>A: GP-ASM on all probes. O: other persons' D-ASMs. S: the person's own. Point errors are percentages "
            "of the distance between the pupils; RecErr is in grey levels. The paper's figures are on BANCA, in its "
            "own units.</p>"
        )
        rows = ([name, *row.values(), *_PAPER_TABLE[name]] for name, row in results.alignment.items())
        yield _table(["", *COLUMNS, *(f"Paper's {column}" for column in COLUMNS)], rows)
    if results.problems:
        yield "<h2>Photos that could not be used</h2>" + _table(["Cause"], ([problem] for problem in results.problems))


def _rate(rate: Rate | None) -> str | None:
    return None if rate is None else f"{rate.percent:.2f} ({rate.low:.2f}–{rate.high:.2f})"


def _table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape('–' if c is None else str(c))}</{tag}>" for c in cells) + "</tr>"

    return "<table>" + line("th", header) + "\n".join(line("td", row) for row in rows) + "</table>"
