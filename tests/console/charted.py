"""Reading one chart, and dragging across it."""

from tests.console.looking import at_rest


def chart(page, name):
    return page.get_by_role("figure", name=name, exact=True)


def drawn(page, name, trace=-1):
    """The values of a trace, with `None` where it breaks."""
    at_rest(page)
    return chart(page, name).evaluate("(chart, trace) => chart.data.at(trace).y", trace)


def shown_period(page):
    at_rest(page)
    return chart(page, "The score against its limit").evaluate("(chart) => chart.layout.xaxis.range")


def across(page, name, *shares):
    """Points along the middle of a chart's plot."""
    box = chart(page, name).locator(".nsewdrag").bounding_box()
    return [{"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2} for share in shares]


def drag_across(page, name, from_share, to_share):
    start, end = across(page, name, from_share, to_share)
    page.mouse.move(**start)
    page.mouse.down()
    page.mouse.move(**end)
    page.mouse.up()
