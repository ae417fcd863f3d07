"""The protocol's results as tables."""

from collections.abc import Iterator

from markovface.research.evaluation.alignment_errors import COLUMNS
from markovface.research.evaluation.protocol.plot import PLOT
from markovface.research.evaluation.protocol.results import Estimate, ProtocolResults
from markovface.research.evaluation.tables import PAPER_ALIGNMENT, Table

_KINDS = {None: "–", "alone": "Own photos alone", "prior": "With the prior"}


def protocol_tables(results: ProtocolResults) -> list[Table]:
    """Those that have any rows."""
    return [table for make in (_errors, _ratios, _ranks, _curve, _problems) if (table := make(results)).rows]


def _errors(results: ProtocolResults) -> Table:
    ours = (
        [PAPER_ALIGNMENT[row.model][0], _KINDS[row.kind], *map(_interval, row.errors.values())]
        for row in results.alignment
    )
    return Table(
        "The paper's protocol: Table 1",
        f"Two groups of {len(results.groups[0])} persons, each aligned by models of the other's gallery photos. Every "
        "search starts from its model's mean shape in the AdaBoost detector's box. The detector missed "
        f"{results.undetected} of {results.probes} probes, which got a box from their labels, as in the paper. "
        "The paper trains a D-ASM on the person's own photos alone, and the service adds a prior. Point errors are "
        "percentages of the distance between the pupils, and RecErr is in grey levels. The paper has its own units.",
        ["Model", "D-ASM", *COLUMNS],
        [*ours, *_papers(relative=False)],
    )


def _ratios(results: ProtocolResults) -> Table:
    ours = (
        [PAPER_ALIGNMENT[row.model][0], _KINDS[row.kind], *map(_interval, row.ratios.values())]
        for row in results.alignment
        if row.kind
    )
    return Table(
        "The paper's protocol: errors against GP-ASM's",
        "The same errors, divided by GP-ASM's. Below 1, the D-ASM aligns better.",
        ["Model", "D-ASM", *COLUMNS],
        [*ours, *list(_papers(relative=True))[1:]],
    )


def _papers(*, relative: bool) -> Iterator[list[str]]:
    units = PAPER_ALIGNMENT["GP-ASM-A"][1] if relative else [1.0] * len(COLUMNS)
    for label, errors in PAPER_ALIGNMENT.values():
        values = (error / unit + 1e-9 for error, unit in zip(errors, units, strict=True))  # so that 0.625 rounds up
        yield [label, "The paper, on BANCA", *(f"{value:.2f}" for value in values)]


def _ranks(results: ProtocolResults) -> Table:
    return Table(
        "The paper's protocol: rank-1 with PCA",
        f"Each probe is searched among the {len(results.groups[0])} persons of its group, with the other group's "
        "eigenfaces. The gallery is aligned by its labels.",
        ["Method", "D-ASM", "Rank-1", "Points over GP-ASM"],
        [[row.method, _KINDS[row.kind], _interval(row.rank_1, 1), _interval(row.gain, 1)] for row in results.ranks],
    )


def _curve(results: ProtocolResults) -> Table:
    return Table(
        "The D-ASM's gain against the persons behind GP-ASM",
        "AllErr of GP-ASM and of the person's own D-ASM, whose prior has learned from the same persons, up to five "
        "photos each. The last column is for the D-ASM without a prior. The intervals resample the searched persons, "
        "and leave out the luck of who was trained on.",
        ["Trained on", "Persons", "GP-ASM", "D-ASM", "D-ASM / GP-ASM", "Own photos alone / GP-ASM"],
        [
            [p.source, str(p.persons), *map(_interval, (p.general, p.personal, p.ratio, p.alone_ratio))]
            for p in results.curve
        ],
        PLOT,
    )


def _problems(results: ProtocolResults) -> Table:
    note = "They are neither trained on nor searched."
    return Table("Photos that the protocol left out", note, ["Cause"], [[cause] for cause in results.problems])


def _interval(estimate: Estimate, digits: int = 2) -> str:
    value, low, high = (f"{x:z.{digits}f}" for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})" if low.startswith("-") else f"{value} ({low}–{high})"
