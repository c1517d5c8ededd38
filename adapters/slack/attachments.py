"""What comes with a message: forwards, link previews, an app's cards, and files."""

from collections.abc import Iterator
from typing import Literal

from adapters.links import linked_message_id
from adapters.posts import Attachment, Part
from adapters.slack.markup import Names, Payload, lines, readable, with_blocks

NOT_ON_SLACK = "is not stored on Slack: upload the file itself."

_Kind = Literal["card", "forward", "preview", "message link"]
_LINKS = ("from_url", "original_url", "app_unfurl_url")
_PREVIEW_MARKS = (*_LINKS, "is_app_unfurl", "service_name")
_MESSAGE_MARKS = ("is_msg_unfurl", "is_reply_unfurl", "is_thread_root_unfurl")


def cards(message: Payload) -> list[str]:
    """The mrkdwn of attachments that the author made, such as an alert or a pasted table."""
    return [_mrkdwn(each) for each in _of_kind(message, "card")]


def quoted(message: Payload) -> str:
    """The mrkdwn of all of a message's parts."""
    return lines(map(_mrkdwn, _of_kind(message, "forward", "preview")))


def parts(message: Payload, names: Names) -> tuple[Part, ...]:
    """The preview of a link to a message is left out, as it may be from a private channel."""
    found = []
    for each in _of_kind(message, "forward", "preview"):
        text = readable(_mrkdwn(each), names).strip()
        if _kind(each) == "forward":
            author = names.user(each.get("author_id")) or each.get("author_name")
            found.append(Part("forward", text, author or each.get("author_subname") or ""))
        elif text:
            host = _link(each).partition("//")[2].partition("/")[0]
            found.append(Part("preview", text, each.get("service_name") or host))
    return tuple(found)


def file_objects(message: Payload) -> list[Payload]:
    """A message's files, and those of the messages that it forwards."""
    holders = [message, *_of_kind(message, "forward")]
    return [file for holder in holders for file in holder.get("files") or ()]


def is_deleted(file: Payload) -> bool:
    return file.get("mode") == "tombstone"


def needs_look_up(file: Payload) -> bool:
    """In a Slack Connect channel, a file arrives as little more than its ID."""
    return file.get("file_access") == "check_file_info"


def attachment_of(file: Payload) -> Attachment:
    # For a PDF, `url_private` redirects to a viewer on another host.
    url = file.get("url_private_download") or file.get("url_private") or ""
    return Attachment(
        name=file.get("name") or file.get("title") or "file",
        media_type=file.get("mimetype") or "application/octet-stream",
        size=file.get("size") or 0,
        url=url,
        id=file.get("id") or "",
        problem=_problem(file, url),
    )


def _problem(file: Payload, url: str) -> str:
    if file.get("mode") == "hidden_by_limit":
        return "is hidden by the limits of this workspace's Slack plan."
    if file.get("is_external"):
        return NOT_ON_SLACK
    return "" if url else "is not available to the bot: upload it again, or paste its text."


def _of_kind(message: Payload, *kinds: _Kind) -> list[Payload]:
    return [each for each in message.get("attachments") or () if _kind(each) in kinds]


def _kind(attachment: Payload) -> _Kind:
    if attachment.get("is_share"):
        return "forward"
    # Older exports mark the preview of a message only by where its link leads.
    if any(map(attachment.get, _MESSAGE_MARKS)) or linked_message_id(_link(attachment), ""):
        return "message link"
    return "preview" if any(map(attachment.get, _PREVIEW_MARKS)) else "card"


def _link(attachment: Payload) -> str:
    return next(filter(None, map(attachment.get, _LINKS)), "")


def _mrkdwn(attachment: Payload) -> str:
    if _kind(attachment) == "forward":
        originals = (each.get("message") or {} for each in attachment.get("message_blocks") or ())
        blocks = [block for each in (attachment, *originals) for block in each.get("blocks") or ()]
        # The author is the part's origin, and the footer names what may be a private channel.
        content = {**attachment, "blocks": blocks, "author_name": "", "footer": ""}
        return lines([*_card_lines(content), *cards(attachment)])
    return lines(_card_lines(attachment)) or attachment.get("fallback") or ""


def _card_lines(attachment: Payload) -> Iterator[str]:
    yield attachment.get("pretext") or ""
    title, link = attachment.get("title") or "", attachment.get("title_link")
    body = with_blocks(attachment.get("text") or "", attachment.get("blocks") or ())
    fields = [
        ": ".join(str(field[key]) for key in ("title", "value") if field.get(key))
        for field in attachment.get("fields") or ()
    ]
    content = lines([f"{title} ({link})" if title and link else title, body, *fields])
    if content:
        author = attachment.get("author_name")
        yield f"{author}: {content}" if author else content
        yield attachment.get("footer") or ""
