"""Downloads from Slack, and uploads to one person."""

from dataclasses import replace

import aiohttp
from yarl import URL

from adapters.commands import File
from adapters.downloads import read_within, require_within
from adapters.platform import PlatformError
from adapters.posts import Attachment
from adapters.slack.api import SlackApi
from adapters.slack.attachments import NOT_ON_SLACK, attachment_of
from adapters.slack.errors import SlackError, missing_scopes
from adapters.slack.markup import Payload
from adapters.slack.posting import open_dm

_FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
_MAX_REDIRECTS = 3


async def download(api: SlackApi, attachment: Attachment, max_bytes: int) -> bytes:
    require_within(attachment.size, max_bytes)
    # A file linked from another service has that service's URL, which must never see the token.
    if not _is_slacks(attachment.url, api):
        raise PlatformError(f"The file {NOT_ON_SLACK}")
    url = attachment.url
    try:
        for _ in range(_MAX_REDIRECTS):
            async with api.session.get(
                url,
                headers={"Authorization": f"Bearer {api.token}"},
                allow_redirects=False,
                proxy=api.proxy,
            ) as response:
                if "Location" not in response.headers:
                    return await _content(response, attachment, max_bytes)
                url = str(response.url.join(URL(response.headers["Location"])))
            if not _is_slacks(url, api):
                break
    except (aiohttp.ClientError, TimeoutError) as error:
        raise SlackError("the download", "unreachable") from error
    raise _asked_to_sign_in()


async def look_up_file(api: SlackApi, file: Payload) -> Attachment:
    """A Slack Connect file, whose details Slack gives only when asked."""
    try:
        return attachment_of((await api.call("files.info", file=file["id"], patience=5))["file"])
    except SlackError as error:
        return replace(attachment_of(file), problem=f"could not be looked up. {error}")


async def send_file(api: SlackApi, user_id: str, file: File) -> None:
    """Upload to the person's DM with the bot, since an ephemeral message cannot hold a file."""
    dm = await open_dm(api, user_id)
    # Slack refuses an empty file.
    content = file.content or b"\n"
    slot = await api.call("files.getUploadURLExternal", filename=file.name, length=len(content))
    await api.post_to(slot["upload_url"], "the upload", data=content)
    await api.call(
        "files.completeUploadExternal",
        files=[{"id": slot["file_id"], "title": file.name}],
        channel_id=dm,
    )


def _is_slacks(address: str, api: SlackApi) -> bool:
    try:
        url = URL(address)
        origin = (url.scheme, url.host, url.port)
    except ValueError:
        return False
    allowed = [("https", host, 443) for host in _FILE_HOSTS]
    if api.url.host != "slack.com":
        allowed.append((api.url.scheme, api.url.host or "", api.url.port or 0))
    return origin in allowed and url.user is None


async def _content(
    response: aiohttp.ClientResponse, attachment: Attachment, max_bytes: int
) -> bytes:
    if not response.ok:
        raise SlackError("the download", f"status {response.status}")
    # The sign-in page comes with status 200. A real HTML file comes as a download.
    is_html_file = attachment.media_type == "text/html" and response.content_disposition
    if response.content_type == "text/html" and not is_html_file:
        raise _asked_to_sign_in()
    return await read_within(response, max_bytes)


def _asked_to_sign_in() -> PlatformError:
    return PlatformError(
        f"Slack sent a sign-in page for the file. {missing_scopes(['files:read'])}"
    )
