"""Keeps the names and descriptions in a message from being taken for headers, markup or mentions."""

import re
from typing import Literal

from consumers.notifier.people.wording import MessageText

# How a service treats what it is sent. Apprise escapes for those that take HTML, so they count as `text`.
Medium = Literal["mail", "text", "markdown"]

_INVISIBLE = "\N{ZERO WIDTH SPACE}"
_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")  # with those of direction
_MENTION_OR_LINK = re.compile(r"[@<](?=\S)|\](?=\()")  # as in @everyone, <!channel>, <at>name</at> and [words](address)
_MARKDOWN = re.compile(r"[\\`*_~\[\]<>#|&]|^[-+]")


def title_and_body(text: MessageText, medium: Medium) -> tuple[str, str]:
    """Each piece of the text is one line of the result, and is shown as it was written."""
    title = _literal(text.title, medium)
    lines = [_literal(line, medium) for line in text.lines]
    listing = [_literal(line, medium) for line in text.listing]
    if medium == "markdown":
        # Some services read a title as Markdown and others do not, so it goes into the body.
        link = [f"[Open the console]({text.link})"] if text.link else []
        return "", "\n\n".join([f"**{title}**", *lines, *link, *listing])
    if medium == "mail":
        title = title.replace("=?", f"={_INVISIBLE}?")  # in a header it begins an encoded word, which could be anything
    paragraphs = ["\n".join(lines), text.link, "\n".join(listing)]
    return title, "\n\n".join(filter(None, paragraphs))


def _literal(line: str, medium: Medium) -> str:
    line = _BREAKS_AND_CONTROLS.sub(" ", line).strip()
    if medium != "mail":
        line = _MENTION_OR_LINK.sub(rf"\g<0>{_INVISIBLE}", line)  # a backslash would not keep a chat from calling
    return _MARKDOWN.sub(r"\\\g<0>", line) if medium == "markdown" else line
