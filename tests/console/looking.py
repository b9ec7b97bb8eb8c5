"""What a person would notice at a glance: a chart with its points outside, or a page that does not fit its screen."""

from playwright.sync_api import expect

# Counts the requests under way, but for api/live, to which there always is one.
_COUNT_REQUESTS = """
  window.underWay = 0;
  const counted = (promise) => (underWay++, promise.finally(() => setTimeout(() => underWay--)));
  const [plainFetch, plainJson] = [fetch, Response.prototype.json];
  const unlessLive = (url, promise) => (url.includes("api/live") ? promise : counted(promise));
  window.fetch = (url, options) => unlessLive(url, plainFetch(url, options));
  Response.prototype.json = function () {
    return unlessLive(this.url, plainJson.call(this));
  };
"""

# Charts are drawn one a frame, so the page is at rest once it has gone that many frames without a request.
_AT_REST = """async () => {
  const charts = () => [...document.querySelectorAll(".chart")];
  const drawn = () => charts().every((chart) => chart.querySelector(".main-svg, .failed"));
  for (let calm = 0; calm < charts().length + 2; ) {
    await new Promise(requestAnimationFrame);
    calm = underWay || !document.querySelector("main h1") || !drawn() ? 0 : calm + 1;
  }
}"""

# Plotly's own reading of the data and the axes, since that is what it draws.
_CHARTS = """() => [...document.querySelectorAll(".chart")].filter((chart) => chart.calcdata).map((chart) => {
  const { xaxis, yaxis } = chart._fullLayout;
  const points = chart.calcdata.flat().filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y));
  const places = points.map(({ x, y }) => [xaxis.c2p(x) / xaxis._length, yaxis.c2p(y) / yaxis._length]);
  const labels = [...chart.querySelectorAll(".xtick text")];
  // Plotly hides a label that would stick out of the chart, and its box is then empty and at the origin.
  const boxes = labels.map((label) => label.getBoundingClientRect()).filter(({ width }) => width > 0);
  return {
    name: chart.ariaLabel,
    span_ms: xaxis.range[1] - xaxis.range[0],
    places: places.map((place) => place.map((share) => Math.round(1000 * share) / 1000)),
    labels: labels.map((label) => label.textContent),
    label_times: xaxis._vals.map(({ x }) => x),
    crowded: boxes.some((box, index) => index && box.left < boxes[index - 1].right),
  };
})"""

_MISFITS = """() => {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const offScreen = shown("a, button, input, select, td").filter((each) => {
    const { left, right } = each.getBoundingClientRect();
    return left < 0 || right > innerWidth;
  });
  const cutShort = shown(".name").filter((name) => name.scrollWidth > name.clientWidth + 1 && name.clientWidth);
  const broken = [];
  for (const cell of shown("td")) {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      for (const { 0: word, index } of texts.currentNode.data.matchAll(/\\b[a-z]{3,14}\\b/gi)) {
        const range = new Range();
        range.setStart(texts.currentNode, index);
        range.setEnd(texts.currentNode, index + word.length);
        if (range.getClientRects().length > 1) broken.push(`broken word: ${word}`);
      }
    }
  }
  return [
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page is wider than the screen"] : []),
    ...offScreen.map((each) => `off the screen: ${each.textContent}`),
    ...cutShort.map((name) => `cut short: ${name.textContent}`),
    ...broken,
  ];
}"""


def visit(page, url, address):
    if page.url == "about:blank":
        page.add_init_script(_COUNT_REQUESTS)
    page.goto(f"{url.rstrip('/')}/#/{address}")
    at_rest(page)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def at_rest(page):
    page.evaluate(_AT_REST)


def charts(page):
    """Each chart's `places`, as shares of its axes, and its time axis: `span_ms`, and `labels` at `label_times`."""
    at_rest(page)
    return page.evaluate(_CHARTS)


def expect_sound_page(page):
    for chart in charts(page):
        assert chart["places"], chart["name"]
        assert all(0 <= x <= 1 and 0 <= y <= 1 for x, y in chart["places"]), chart["name"]
        assert not chart["crowded"], chart["labels"]
    expect(page.locator(".failed, .notice")).to_have_count(0)
    assert page.evaluate(_MISFITS) == [], page.url
