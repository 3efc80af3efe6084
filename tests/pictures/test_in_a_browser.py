"""Opens pages in headless Chromium, without a network."""

import re
from html.parser import HTMLParser

import pytest

from tests.pictures.browser import CHROMIUM, open_page
from tests.pictures.support import connected

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")

NAME = "</script><b>x"
ODD_NAMES = [NAME, "<!--<script>", "a &lt; b", '<a href="x">y</a>', "$title %{x}"]

# Hovers over the largest dot, or in space counts the pixels that WebGL has given its colour.
PROBE = """<script>
setTimeout(probe, 500);
function probe() {
  const scene = graph._fullLayout.scene?._scene;
  if (!scene) return Plotly.Fx.hover(graph, [{curveNumber: 1, pointNumber: 4}]);
  const plot = scene.glplot, gl = plot.gl, pixels = new Uint8Array(4 * gl.drawingBufferWidth * gl.drawingBufferHeight);
  plot.redraw();
  gl.readPixels(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  document.body.dataset.orange = pixels.filter((red, at) => at % 4 == 0 && red > 200 && pixels[at + 2] < 80).length;
}
</script>"""


class Document(HTMLParser):
    """Lists the text of each element, by its class or else its tag."""

    def __init__(self, text):
        super().__init__()
        self.texts, self.tags, self._key = {}, set(), None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._key = dict(attributes).get("class") or tag

    def handle_data(self, data):
        self.texts.setdefault(self._key, []).append(data)


def opened(folder, dimensions):
    db = connected([(NAME, other) for other in ODD_NAMES[1:]])
    db.execute("algo(degree).params().write()")
    db.execute("algo_dv(degree).params({dimensions: $d, title: $title}).id(1)", {"d": dimensions, "title": NAME})
    page = folder / "degree_1.html"
    page.write_text(page.read_text("utf-8") + PROBE, "utf-8")
    text = open_page(page)
    document = Document(text)
    assert sorted(document.texts["annotation-text"]) == sorted(ODD_NAMES)
    assert document.texts["h1"][0] == NAME and "b" not in document.tags
    return text, document


def test_the_graph_is_drawn_in_space_and_names_stay_text(folder):
    text, _ = opened(folder, 3)
    assert int(re.search(r'<body data-orange="(\d+)"', text)[1]) > 100  # the hub's dot


def test_the_graph_is_drawn_in_the_plane_and_names_stay_text(folder):
    text, document = opened(folder, 2)
    assert text.count('<path class="point"') == 5 and text.count('<path class="js-line"') == 4
    assert NAME in document.texts["tspan"]  # on hover
