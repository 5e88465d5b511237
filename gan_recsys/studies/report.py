"""Standings as terminal text, CSV, LaTeX and one self-contained HTML page."""

import base64
from collections.abc import Mapping
from html import escape
from pathlib import Path

import pandas as pd

from common.errors import InputError
from common.files import new_file
from gan_recsys.output import as_text, write_table
from gan_recsys.studies import plots
from gan_recsys.studies.standings import P_VALUE, SECONDS, VALIDATION, Standings

_MARK = ".comparison"
_MAIN = [VALIDATION, "ndcg@3", "ndcg@5", "ndcg@20", P_VALUE, SECONDS, "users", "seeds"]
_SECTIONS = {
    "Precision and recall": [f"{name}@{k}" for name in ("precision", "recall") for k in (3, 5, 20)],
    "Reciprocal rank": ["mrr@3", "mrr@5", "mrr@20"],
    "Popularity bias": ["coverage@20", "gini@20", "popularity@20", "tail_recall@20", "tail_users"],
    "Predicted ratings": ["mae", "rmse", "rated_rows"],
}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 72em; margin: 2em auto; padding: 0 1em }
div { overflow-x: auto } img { max-width: 100%; display: block; margin: 1em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .8em; text-align: right; white-space: nowrap; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
"""


def reserve(folder: Path) -> None:
    """Takes a new or empty folder for reports, or one taken before."""
    if not (folder / _MARK).exists() and any(folder.glob("*")):
        raise InputError(f"{folder} holds files that are not a comparison. Choose a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()


def text_report(standings: Standings) -> str:
    parts = [f"{name}\n{as_text(table.reset_index())}" for name, table in _tables(standings, brief=True).items()]
    failures = [f"Failed: {name}. {reason}" for name, reason in standings.failures.items()]
    return "\n\n".join([*parts, *failures, standings.verdict()])


def write_report(standings: Standings, title: str, folder: Path, pictures: Mapping[str, bytes] | None = None) -> None:
    """Writes results.csv, results.tex and report.html, which also shows any further SVG `pictures`."""
    write_table(standings.flat(), folder / "results.csv")
    for name, text in (("results.tex", _latex(standings)), ("report.html", _html(standings, title, pictures or {}))):
        with new_file(folder / name) as partial:
            partial.write_text(text, encoding="utf-8")


def _tables(standings: Standings, brief: bool = False) -> dict[str, pd.DataFrame]:
    sections = {name: columns for name, columns in _SECTIONS.items() if not brief or name == "Popularity bias"}
    main = standings.cells(_MAIN)
    main = main if standings.has_winner else main.rename(columns={P_VALUE: "p against leader"})
    tables = {f"Accuracy on {standings.part} rows": main}
    tables |= {name: standings.cells(columns) for name, columns in sections.items()}
    activity = standings.by_activity.map("{:.4f}".format, na_action="ignore").fillna("")
    tables["NDCG@20 by the user's number of training rows"] = activity.rename(
        columns=lambda group: f"{group} (users: {standings.users_by_activity[group]:,})"
    )
    return {name: table for name, table in tables.items() if not table.empty}


def _latex(standings: Standings) -> str:
    columns = [f"{name}@{k}" for name in ("precision", "recall", "ndcg", "mrr") for k in (3, 5, 20)]
    table = standings.cells([*columns, "mae", "rmse", "users", "seeds"]).reset_index()
    # The braces keep a name that starts with [ from being read as an argument of the line break before it.
    style = table.style.hide().format(lambda cell: cell.replace("±", r"$\pm$"), escape="latex")
    style = style.format("{{{}}}", subset="model", escape="latex")
    rules = [{"selector": rule, "props": ":hline;"} for rule in ("toprule", "midrule", "bottomrule")]
    return style.set_table_styles(rules).to_latex(column_format="l" + "r" * (table.shape[1] - 1))


def _html(standings: Standings, title: str, pictures: Mapping[str, bytes]) -> str:
    mean, protocol = standings.mean, standings.leader.metrics["protocol"]
    points = {name: pd.Series([row["ndcg@20"]], [row["coverage@20"]]) for name, row in mean.iterrows()}
    drawn = {
        **pictures,
        "Accuracy": plots.bars(mean["ndcg@20"], standings.spread["ndcg@20"], f"{standings.part} NDCG@20"),
        "Accuracy and catalogue coverage": plots.lines(points, "coverage@20", f"{standings.part} NDCG@20"),
    }
    if standings.curves:
        drawn["Learning curves"] = plots.lines(standings.curves, "epoch", "validation NDCG@20")
    facts = (
        "{users:,} users and {items:,} items; {train_rows:,} training, {validation_rows:,} validation and "
        "{test_rows:,} test rows ({split} split). Ranked: {ranked}. Figures are the "
        "mean ± the standard deviation over seeds. p comes from a paired t-test over users on NDCG@20, with Holm's "
        "correction."
    ).format(**protocol)
    facts += f" The figures are means over {standings.leader.metrics[standings.part]['users']:,} users."
    body = [f"<h1>{escape(title)}</h1>", f"<p><b>{escape(standings.verdict())}</b></p>", f"<p>{escape(facts)}</p>"]
    body += [f"<p>Failed: {escape(name)}. {escape(reason)}</p>" for name, reason in standings.failures.items()]
    for name, table in _tables(standings).items():
        body.append(f"<h2>{escape(name)}</h2><div>{table.reset_index().to_html(index=False, border=0)}</div>")
    for name, svg in drawn.items():
        source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
        body.append(f'<h2>{escape(name)}</h2><img alt="{escape(name)}" src="{source}">')
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}<style>{_STYLE}</style></head>\n<body>\n'
        + "\n".join(body)
        + "\n</body></html>\n"
    )
