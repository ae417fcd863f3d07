"""The results as tables, which report.html and tables.md both show."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from markovface.research.evaluation.alignment_errors import COLUMNS
from markovface.research.evaluation.groups import GROUP_ALONE, GUESTS, HOSTS
from markovface.research.evaluation.ranks import ABLATION
from markovface.research.evaluation.results import Errors, PoorCase, Rate, Results
from markovface.research.evaluation.second_look import STRANGERS_NAMED

_NOTHING = "–"
_ERRORS = ("Strangers named", "Missed", "Wrong name")
_POOR_CASES = {"probes": "The probes", "both": "Gallery and probes", "one of ten": "One of ten, and strangers"}
PAPER_ALIGNMENT = {
    "GP-ASM-A": ("GP-ASM, all persons", (4.88, 3.33, 3.23, 15.18)),
    "D-ASM-O": ("D-ASM of other persons", (9.75, 6.93, 6.67, 36.77)),
    "D-ASM-S": ("D-ASM of the same person", (3.05, 2.20, 2.10, 13.42)),
}
_PAPER_POSE = ("Marchand-Maillet and Mérialdo, on their own video", "given", None, 60, None, 80, "16.2°", None)


@dataclass(frozen=True)
class Table:
    """Plain text, but for `code` between backticks."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    plot: str | None = None  # the name of the figure that goes with it


def tables(results: Results) -> list[Table]:
    """Those that have any rows."""
    makers = (
        *(_summary, _sizes, _fixed, _groups, _one_photo, _conditions, _second_look, _quality, _enrollment),
        *(_confidence, _ranks, _ablation, _alignment, _pose, _sweeps, _problems),
    )
    return [table for make in makers if (table := make(results)).rows]


def _summary(results: Results) -> Table:
    return _table(
        "Summary",
        "Probes named rightly in the whole gallery, and strangers named with all photos enrolled. "
        "Poor photos are the mean of the six conditions, against the clean gallery.",
        ["Features", "Detector", "All photos each", "One photo each", "Poor photos", "Strangers named", "Promised"],
        (
            [
                *(f"`{kind}`", f"`{f.detector}`", f.all_photos.named, f.one_photo and f.one_photo.named, f.poor_named),
                *(_rate(f.all_photos.fpir, digits=2), f"{f.false_match_rate:g}"),
            ]
            for kind, f in results.features.items()
            if f.all_photos
        ),
    )


def _sizes(results: Results) -> Table:
    return _table(
        "Misses against strangers named",
        "Each photo is searched in random galleries with and without its person, at the service's own threshold. "
        "The last column is at the confidence that lets 1% of strangers through. "
        "In the plot, lines are `mixture`, dashes `bottom_up`, and dots the service's threshold.",
        ["Features", "Gallery", "Mode", *_ERRORS, "Missed at 1%"],
        (
            [f"`{kind}`", row.size, f"`{row.mode}`", *_errors(row), dict(row.curve).get(1)]
            for kind, features in results.features.items()
            for row in features.open_set
        ),
        "open-set.png",
    )


def _fixed(results: Results) -> Table:
    return _table(
        "Fixed galleries",
        "Each photo is searched once. Persons who are left out of the gallery are strangers.",
        ["Features", "Gallery", "Mode", "False match rate", "Rank-1", "Named rightly", "Strangers named"],
        (
            [
                *(f"`{kind}`", row.gallery, f"`{row.mode}`", f"{row.false_match_rate / 100:g}"),
                *(row.rank_1, row.named, row.fpir and _count(row.fpir)),
            ]
            for kind, features in results.features.items()
            for row in features.fixed
        ),
    )


def _groups(results: Results) -> Table:
    galleries = {
        "whole": "Whole",
        "group alone": f"Up to {GROUP_ALONE} of the group",
        "guests": f"{GUESTS} of the group, {HOSTS} others",
    }
    return _table(
        "By group",
        "A photo counts under each word of its `group`. Galleries other than the whole are random, and each photo is "
        "searched in several. A person who is in the set under two names counts as a stranger named.",
        ["Features", "Group", "Gallery", *_ERRORS],
        (
            [f"`{kind}`", row.group, galleries[row.gallery], *_errors(row)]
            for kind, features in results.features.items()
            for row in features.groups
        ),
    )


def _one_photo(results: Results) -> Table:
    return _table(
        "One photo against all",
        "The whole gallery, with each person's first usable photo or with all of them.",
        ["Features", "Enrolled", "Rank-1", *_ERRORS],
        (
            [f"`{kind}`", name, row.rank_1, *_errors(row)]
            for kind, features in results.features.items()
            if features.one_photo and features.all_photos
            for name, row in (("One photo", features.one_photo), ("All photos", features.all_photos))
        ),
    )


def _conditions(results: Results) -> Table:
    return _table(
        "By condition",
        "Photos are made poor at a fixed middle strength. A person none of whose poor photos could be enrolled is "
        "missed. In the last case one person in a random gallery of ten is enrolled from poor photos.",
        ["Features", "What is poor", "Condition", *_ERRORS],
        (
            [f"`{kind}`", _POOR_CASES[row.poor], row.condition, *_errors(row)]
            for kind, features in results.features.items()
            for row in sorted(features.conditions, key=lambda row: get_args(PoorCase).index(row.poor))
        ),
    )


def _second_look(results: Results) -> Table:
    steps = next((features.second_look for features in results.features.values() if features.second_look), {})
    return _table(
        "The second look, step by step",
        "Poor probes named rightly with `sface`. Each row adds a part to the one above, and has the threshold at "
        f"which {100 * STRANGERS_NAMED:g}% of the poor strangers are named.",
        ["Step", *next(iter(steps.values()), ()), "Mean"],
        ([step, *named.values(), round(sum(named.values()) / len(named), 1)] for step, named in steps.items()),
    )


def _quality(results: Results) -> Table:
    return _table(
        "Quality",
        "Misses among clean and poor probes in equal parts, before and after the fifth with the lowest "
        "`quality.score` is rejected. Photos in which no face was found are left out.",
        ["Features", "Searches", "Missed", "After rejecting", "If only misses were rejected"],
        (
            [f"`{kind}`", row.searches, row.missed, row.missed_after, row.least_possible]
            for kind, features in results.features.items()
            if (row := features.quality)
        ),
    )


def _enrollment(results: Results) -> Table:
    return _table(
        "Enrollment checks",
        "The first two: a probe is sent under a name that has one photo stored. The last two: a new person's gallery "
        "photos are sent together, as they are and with somebody else's in place of one.",
        ["Features", "Others accepted", "Own refused", "First photos refused", "Outsider caught"],
        (
            [f"`{kind}`", *map(_rate, (r.others_accepted, r.own_refused, r.first_photos_refused, r.outsider_caught))]
            for kind, features in results.features.items()
            if (r := features.enrollment)
        ),
    )


def _confidence(results: Results) -> Table:
    return _table(
        "Confidence",
        "How often the first candidate is right, with strangers weighted to half.",
        ["Features", "`confidence`", "Mean", "Right", "Searches"],
        (
            [f"`{kind}`", f"{row.low:g}–{row.high:g}", row.mean_confidence, row.right, row.searches]
            for kind, features in results.features.items()
            for row in features.reliability
        ),
    )


def _ranks(results: Results) -> Table:
    curves = {kind: features.rank_curves for kind, features in results.features.items() if features.rank_curves}
    methods = list(dict.fromkeys(method for own in sorted(curves.values(), key=len)[::-1] for method in own))
    return _table(
        "Ranks: Figures 4 and 5 of Zhao and Chua",
        "Rank-1 of each method.",
        ["Features", *methods],
        ([f"`{kind}`", *(own[m][0] if m in own else None for m in methods)] for kind, own in curves.items()),
        "ranks.png",
    )


def _ablation(results: Results) -> Table:
    return _table(
        "Ablation",
        "Rank-1 when the ten states of the paper's chain are ranked by each part of equation 15.",
        ["Features", *ABLATION],
        ([f"`{kind}`", *f.ablation.values()] for kind, f in results.features.items() if f.ablation),
    )


def _alignment(results: Results) -> Table:
    def row(name: str, errors: Iterable[float | None]) -> Iterator[str]:
        label, papers = PAPER_ALIGNMENT[name]
        yield label
        for ours, theirs in zip(errors, papers, strict=True):
            yield f"{_NOTHING if ours is None else format(ours, '.2f')} ({theirs:.2f})"

    return _table(
        "Alignment: Table 1 of Zhao and Chua",
        "Point errors are percentages of the distance between the pupils, and RecErr is in grey levels. "
        "In brackets are the paper's figures on BANCA, in its own units.",
        ["Model", *COLUMNS],
        (row(name, errors.values()) for name, errors in (results.alignment or {}).items()),
    )


def _pose(results: Results) -> Table:
    rows = [
        [
            *(r.model, f"`{results.detector}`" if r.boxes == "detector" else r.boxes),
            *(r.found, r.exact, r.mean_confidence, r.within_one, _degrees(r.yaw_error), _degrees(r.pitch_error)),
        ]
        for r in results.pose
    ]
    return _table(
        "Pose",
        "`rich` is the default, `masked` removes the background first, and `paper` sees only the paper's four DCT "
        "terms. A photo without a face counts as wrong.",
        [
            *("Model", "Boxes", "Found", "Exact orientation", "Mean `confidence`", "Within one step"),
            *("Mean yaw error", "Mean pitch error"),
        ],
        [*rows, _PAPER_POSE] if rows else [],
        "pose.png",
    )


def _sweeps(results: Results) -> Table:
    return _table(
        "Video",
        "Counts of sweeps: photos of a turning head, played as a video. Each person is enrolled from the most frontal "
        "photos of their earlier sweeps.",
        [
            *("Features", "Sweeps", "One track over all frames", "Named rightly", "Named wrongly"),
            *("Yaw error", "The same, frame by frame"),
        ],
        (
            [
                *(f"`{kind}`", r.sweeps, r.one_track, r.named_rightly, r.named_wrongly),
                *(_degrees(r.yaw_error), _degrees(r.frame_yaw_error)),
            ]
            for kind, r in results.sweeps.items()
        ),
    )


def _problems(results: Results) -> Table:
    note = "A gallery photo is refused. A probe counts as a miss, unless `sface` names it all the same."
    return _table("Photos that could not be used", note, ["Cause"], ([problem] for problem in results.problems))


def _table(
    title: str, note: str, header: Sequence[str], rows: Iterable[Iterable[object]], plot: str | None = None
) -> Table:
    return Table(title, note, header, [[_cell(value) for value in row] for row in rows], plot)


def _cell(value: object) -> str:
    return _NOTHING if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def _errors(row: Errors) -> list[str | None]:
    return [_rate(row.fpir, digits=2), _rate(row.fnir), _rate(row.wrong_name)]


def _rate(rate: Rate | None, digits: int = 1) -> str | None:
    if rate is None:
        return None
    return f"{rate.percent:.{digits}f} ({rate.low:.{digits}f}–{rate.high:.{digits}f}), {_count(rate)}"


def _count(rate: Rate) -> str:
    return f"{rate.events:,} of {rate.searches:,}"


def _degrees(error: float | None) -> str | None:
    return None if error is None else f"{error:.1f}°"
