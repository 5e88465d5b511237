"""Standings as terminal text, CSV, LaTeX and one self-contained HTML page."""

import base64
from collections.abc import Mapping
from html import escape
from pathlib import Path

import pandas as pd

from common.errors import InputError
from common.evaluation.friends import RIVALS
from common.evaluation.statistics import SIGNIFICANT
from common.files import new_file
from gan_recsys.output import as_text, write_table
from gan_recsys.studies import plots
from gan_recsys.studies.outcomes import DECIDING
from gan_recsys.studies.standings import P_VALUE, SECONDS, VALIDATION, Standings

_MARK = ".comparison"
_TEST = "The test is a paired t-test over users, with Holm's correction."
# These follow the figures that were asked for, where the runs have them.
_ALSO = ["coverage@20", "mae", "rmse", *(f"{name} ndcg@20" for name in ("friends", *RIVALS))]
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 72em; margin: 2em auto; padding: 0 1em }
.verdict { font-size: 1.25em; font-weight: 600 }
div { overflow-x: auto } img { max-width: 100%; display: block; margin: 1em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .5em; text-align: right; border-bottom: 1px solid #ddd }
td + td { white-space: nowrap }
th:first-child, td:first-child { text-align: left }
"""


def reserve(folder: Path) -> None:
    """Takes a new or empty folder for reports, or one taken before."""
    if not (folder / _MARK).exists() and any(folder.glob("*")):
        raise InputError(f"{folder} holds files that are not a comparison. Choose a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()


def text_report(standings: Standings) -> str:
    failures = [f"Failed: {name}. {reason}" for name, reason in standings.failures.items()]
    table = f"{_caption(standings)}\n{as_text(_table(standings))}"
    return "\n\n".join([table, *failures, standings.verdict()])


def write_report(standings: Standings, title: str, folder: Path, pictures: Mapping[str, bytes] | None = None) -> None:
    """Writes results.csv, users.csv, results.tex and report.html, which also shows any further SVG `pictures`."""
    write_table(standings.flat(), folder / "results.csv")
    write_table(standings.users(), folder / "users.csv")
    for name, text in (("results.tex", _latex(standings)), ("report.html", _html(standings, title, pictures or {}))):
        with new_file(folder / name) as partial:
            partial.write_text(text, encoding="utf-8")


def _caption(standings: Standings) -> str:
    return f"On {standings.part} rows, over {standings.leader.metrics[standings.part]['users']:,} users"


def _table(standings: Standings) -> pd.DataFrame:
    table = standings.cells([*standings.columns, *_ALSO, P_VALUE, VALIDATION, SECONDS, "seeds"]).reset_index()
    return table if standings.has_winner else table.rename(columns={P_VALUE: "p against leader"})


def _latex(standings: Standings) -> str:
    """Each column's best is bold, with a dagger if it leads all the others by more than chance."""
    cells = standings.cells([*standings.columns, "mae", "rmse"], r" $\pm$ ")
    for column in cells:
        means = standings.mean[column]
        for model in means.index[means == (means.min() if column in ("mae", "rmse") else means.max())]:
            mark = r"$^\dagger$" * standings.is_clearly_best(model, column)
            cells.loc[model, column] = rf"\textbf{{{cells.at[model, column]}}}{mark}"
    # The braces keep a name that starts with [ from being read as an argument of the line break before it.
    style = cells.reset_index().style.hide().format("{{{}}}", subset="model", escape="latex")
    rules = [{"selector": rule, "props": ":hline;"} for rule in ("toprule", "midrule", "bottomrule")]
    style = style.format_index(escape="latex", axis=1).set_table_styles(rules)
    note = f"% {_caption(standings)}. Bold: the best. Dagger: p < {SIGNIFICANT} against every other row. {_TEST}\n"
    return note + style.to_latex(column_format="l" + "r" * cells.shape[1])


def _html(standings: Standings, title: str, pictures: Mapping[str, bytes]) -> str:
    facts = (
        "{users:,} users and {items:,} items; {train_rows:,} training, {validation_rows:,} validation and "
        "{test_rows:,} test rows ({split} split). Ranked: {ranked}. Figures are the mean ± the standard deviation over "
        "seeds, and p is for NDCG@20."
    ).format(**standings.leader.metrics["protocol"])
    axis = f"{standings.part} NDCG@20, with 95% intervals over users"
    body = [f"<h1>{escape(title)}</h1>", f"<p class='verdict'>{escape(standings.verdict(with_folder=False))}</p>"]
    body += [f"<p>Failed: {escape(name)}. {escape(reason)}</p>" for name, reason in standings.failures.items()]
    body.append(_picture(axis, plots.intervals(standings.mean[DECIDING], standings.intervals(), axis)))
    body.append("<p>Models are tested user by user, so two may differ even where their intervals overlap.</p>")
    body.append(f"<h2>{_caption(standings)}</h2><div>{_table(standings).to_html(index=False, border=0)}</div>")
    body.append(f"<p>{escape(facts)} {_TEST} The leader's best run is {escape(str(standings.leader.folder))}</p>")
    curves = (
        {"Learning curves": plots.lines(standings.curves, "epoch", "validation NDCG@20")} if standings.curves else {}
    )
    body += [f"<h2>{escape(name)}</h2>{_picture(name, svg)}" for name, svg in {**pictures, **curves}.items()]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}<style>{_STYLE}</style></head>\n<body>\n'
        + "\n".join(body)
        + "\n</body></html>\n"
    )


def _picture(name: str, svg: bytes) -> str:
    return f'<img alt="{escape(name)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
