"""Writes results.json, the plots, and the tables as a page and as Markdown."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from markovface.research.evaluation.plots import save_plots
from markovface.research.evaluation.protocol.tables import protocol_tables
from markovface.research.evaluation.results import Results
from markovface.research.evaluation.tables import tables


def write_report(results: Results, folder: Path) -> Path:
    """Returns the page."""
    (folder / "results.json").write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")
    templates = Environment(
        loader=PackageLoader("markovface.research.evaluation"),
        autoescape=select_autoescape(["html.jinja"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["markdown"] = _markdown
    shown = tables(results) + (protocol_tables(results.protocol) if results.protocol else [])
    values = {"results": results, "tables": shown, "plots": save_plots(results, folder)}
    for name in ("report.html", "tables.md"):
        (folder / name).write_text(templates.get_template(f"{name}.jinja").render(values), encoding="utf-8")
    return folder / "report.html"


def _markdown(text: str) -> str:
    """Keeps a name from the data set from ending its cell, or from being read as a tag or a link."""
    return re.sub(r"[\\|<\[]", r"\\\g<0>", " ".join(text.split()))
