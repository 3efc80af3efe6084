"""`Picture`: what `plot()` gives."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uql.file_paths import FilePath, resolved
from uql_engine.formats.writing import OutputFolder

if TYPE_CHECKING:
    from uql_engine.pictures.page import Page


class Picture:
    """A drawn result. Jupyter shows it; elsewhere, `save` or `show` it."""

    def __init__(self, page: Page) -> None:
        self._page = page

    def __repr__(self) -> str:
        scene = self._page.scene
        heading = f"A picture of {scene.title}: {len(scene.names):,} {scene.points_are}."
        return " ".join(filter(None, [heading, self.note, 'To see it: .show() or .save("name.html")']))

    def _repr_html_(self) -> str:
        """A frame keeps the page and the notebook out of each other's way."""
        import html

        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 640px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    @property
    def note(self) -> str:
        """What the picture leaves out, if anything."""
        return self._page.note

    @property
    def html(self) -> str:
        """The text of the page."""
        return self._page.text()

    @property
    def figure(self) -> Any:
        """A plotly `Figure`, to restyle or to embed."""
        from plotly.graph_objects import Figure

        return Figure(self._page.figure).update_layout(template="none")

    def save(self, path: FilePath) -> Path:
        """Write the page, whole or not at all, and return where it is."""
        file = resolved(path)
        self._page.write(OutputFolder(file.parent), str(file))
        return file

    def show(self) -> Path:
        """Open the page in a browser, from a temporary folder."""
        import webbrowser

        file = self.save(Path(tempfile.mkdtemp(prefix="uql-")) / "picture.html")
        webbrowser.open(file.as_uri())
        return file
