"""Turn an executed notebook into a page of the book, with captions, downloads and a box on rerunning it."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from docutils import nodes
from outputs import executed, run_folder
from reference import parameters_label
from sphinx.application import Sphinx

from gwforecast.workflow.html import is_caption
from gwforecast.workflow.notebooks import Notebook, rerun_command
from gwforecast.workflow.runs import read_record

_PARAMETERS_SHOWN = 8
_DATA = {"csv": "Data (CSV)", "draws": "Draws (CSV)"}


def book_version(notebook: Notebook) -> dict[str, Any]:
    """The notebook as MyST-NB should render it."""
    content = executed(notebook)
    for cell in content["cells"]:
        if cell["cell_type"] != "code":
            continue
        tags = cell["metadata"].setdefault("tags", [])
        prompt = (
            "parameters"
            if "parameters" in tags
            else "imports"
            if "import " in "".join(cell["source"])
            else "code"
        )
        options = {"code_prompt_show": f"Show the {prompt}", "code_prompt_hide": f"Hide the {prompt}"}
        cell["metadata"]["mystnb"] = options
        if prompt == "parameters" and len(notebook.parameters.defaults) > _PARAMETERS_SHOWN:
            tags.append("hide-input")
        # Page.report leaves an empty output to carry its numbers.
        cell["outputs"] = [
            output for output in cell["outputs"] if any(output.get("data", {"text": True}).values())
        ]
        for output in cell["outputs"]:
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell["metadata"]["mystnb"]["image"] = {"alt": alt}
        cell["outputs"] = list(_with_downloads(notebook, cell["outputs"]))
    box = {"cell_type": "markdown", "id": "rerun", "metadata": {}, "source": _rerun_box(notebook)}
    content["cells"].append(box)
    return content


def _download(notebook: Notebook, path: Path, label: str = "") -> str:
    return f"{{download}}`{label or path.name} <{os.path.relpath(path, notebook.path.parent)}>`"


def _with_downloads(notebook: Notebook, outputs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The outputs, with each figure's caption marked for `set_captions`, and links under figures and tables.

    A build that executed nothing has only the notebook to offer.
    """
    folder = run_folder(notebook)
    for output, following in zip_longest(outputs, outputs[1:], fillvalue={}):
        if not is_caption(output):
            yield output
        entry = output.get("metadata", {}).get("gwforecast", {})
        files = {label: folder / entry[key] for key, label in _DATA.items() if folder and key in entry}
        if name := entry.get("figure"):
            files |= ({"PDF": folder / f"{name}.pdf"} if folder else {}) | {"Notebook": notebook.path}
            if is_caption(following):
                number = following["metadata"]["gwforecast"]["caption"]
                yield _container(f"plot-caption plot-{number}", "".join(following["data"]["text/markdown"]))
        if files:
            links = " ".join(_download(notebook, path, label) for label, path in files.items())
            yield _container("figure-downloads" if name else "table-downloads", links)


def _container(classes: str, text: str) -> dict[str, Any]:
    data = {"text/markdown": f"````{{container}} {classes}\n{text}\n````"}
    return {"output_type": "display_data", "data": data, "metadata": {}}


def set_captions(app: Sphinx, document: nodes.document, name: str) -> None:
    """Join each picture and the caption after it into one figure, which a link can point to."""
    for box in list(document.findall(nodes.container)):
        if "plot-caption" in box["classes"]:
            image, anchor = box.parent[box.parent.index(box) - 1], box["classes"][1]
            box.parent.remove(image)
            words = [child for paragraph in box.children for child in paragraph.children]
            box.parent.replace(box, nodes.figure("", image, nodes.caption("", "", *words), ids=[anchor]))


def _rerun_box(notebook: Notebook) -> str:
    download = partial(_download, notebook)
    lines = [f"```bash\n{rerun_command(notebook, {})}\n```", f"- **Notebook:** {download(notebook.path)}"]
    if notebook.parameters.defaults:
        link = f"{{ref}}`its parameters <{parameters_label(notebook)}>`"
        lines.append(f"- **To vary it,** add `-p NAME VALUE` for any of {link}.")
    if folder := run_folder(notebook):
        if paths := [*sorted(folder.glob("*.csv")), *folder.glob("numbers.json")]:
            lines.append(f"- **Data:** {', '.join(map(download, paths))}")
        seconds = read_record(folder)["seconds"]
        lines.append(f"- **Run time:** {seconds:.0f} s on one core, when this book was built.")
    return "````{admonition} Rerun this page\n:class: tip\n\n" + "\n".join(lines) + "\n````"
