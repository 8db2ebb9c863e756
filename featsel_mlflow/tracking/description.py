"""The Markdown that MLflow shows above a run, its children and its experiment."""

import re
from typing import Any

from mlflow.entities import Run

from featsel_mlflow.errors import listed
from featsel_mlflow.tracking import links
from featsel_mlflow.tracking.store import Store

NOTE = "mlflow.note.content"
_LATEST = "Latest feature selection: "
_LONGEST_PART = 2000  # a tag holds 8,000 characters


def of_run(store: Store, run: Run, record: dict[str, Any], cautions: list[str]) -> str:
    """MLflow fades a description after a few lines, so what matters most comes first."""
    warned = "  \n".join(
        f"**Warning:** {line}" for line in [*map(as_markdown, cautions), *record["cautions"]]
    )
    kept, _, rest = record["description"].partition("  \n")
    columns = as_markdown(listed(record["features"], 30))
    parts = [warned, kept, f"The list: {columns}.", rest]
    warned, kept, columns, rest = (part[:_LONGEST_PART] for part in parts)
    return "  \n".join(filter(None, [warned, f"{kept} {_ways_on(store, run)}", columns, rest]))[:7900]


def of_child(store: Store, parent: Run) -> str:
    search = _link(store, "this search", links.run_page(store, parent))
    return f"One of the lists that {search} scored. {_ways_on(store, parent)}"


def link_from_experiment(store: Store, run: Run, name: str) -> None:
    """Replace our own line in the description, and leave the user's."""
    experiment_id = run.info.experiment_id
    description = store.client.get_experiment(experiment_id).tags.get(NOTE, "")
    theirs = "\n".join(line for line in description.split("\n") if not line.startswith(_LATEST)).rstrip()
    link = _link(store, f"{as_markdown(name)} (run {run.info.run_id[:8]})", links.first_page(store, run))
    link += f" · {_link(store, 'its report', links.report_page(store, run))}" * links.has_view(store, run)
    store.client.set_experiment_tag(experiment_id, NOTE, f"{theirs}\n\n" * bool(theirs) + _LATEST + link)


def as_markdown(text: str) -> str:
    """Character references, because Markdown dialects differ in what a backslash protects."""
    return re.sub(
        r"[\\`*\[\]<>&$~|!#@\r\n]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.",
        lambda match: f"&#{ord(match[0])};",
        text,
    )


def _ways_on(store: Store, run: Run) -> str:
    pages = {"Open the report": links.report_page(store, run)}
    pages |= {"Compare thresholds": links.first_page(store, run)} if links.has_view(store, run) else {}
    return " · ".join(_link(store, text, page) for text, page in pages.items())


def _link(store: Store, text: str, page: str) -> str:
    """Relative, so that it works wherever the UI is served."""
    return f'[{text}]({page} "{links.address(store, page)}")'
