"""E-mail and chat, through Apprise."""

from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from services.alerts.webhooks import Attempt
from shared.errors import InputError

if TYPE_CHECKING:
    from apprise import Apprise

# Apprise can also write to the local machine's log and desktop.
MAIL = ("mailto", "mailtos")
SCHEMES = (
    *MAIL,
    *("slack", "discord", "tgram", "workflows", "gchat", "zulip", "matrix", "matrixs", "mmost", "mmosts"),
    *("rocket", "rockets", "signal", "signals", "ntfy", "ntfys", "gotify", "gotifys"),
)
# Options that read local files, follow redirects or lengthen the wait.
_REFUSED_OPTIONS = ("template", "pgp", "wkd", "attach", "redirect", "retry", "wait", "cto", "rto", "format")
# Look-alikes, so that a name can neither call a whole channel nor pose as a link.
_INERT = str.maketrans("@<>[]", "\uff20\uff1c\uff1e\uff3b\uff3d")


def _notifier(url: str) -> Apprise:
    from apprise import Apprise, AppriseAsset

    if url.partition("://")[0] not in SCHEMES:
        raise InputError(f"give an Apprise URL that begins with one of {', '.join(SCHEMES)}")
    for option in url.partition("?")[2].replace(";", "&").split("&"):
        if (name := unquote(option.partition("=")[0]).strip(" +").lower()).startswith(_REFUSED_OPTIONS):
            raise InputError(f"the option {name!r} is not allowed")
    asset = AppriseAsset(app_id="hazecast", app_desc="hazecast", async_mode=False, http_redirects=False)
    notifier = Apprise(asset=asset)
    if not notifier.add([url]):
        raise InputError("Apprise cannot use that URL; its documentation gives each service's form")
    return notifier


def host_of(url: str) -> str | None:
    """Only of a server that the URL names; a hosted service's `host` may be a token."""
    service = _notifier(url)[0]
    return getattr(service, "smtp_host", None) or None


def shown(url: str) -> str:
    service: Any = _notifier(url)[0]
    return str(service.url(privacy=True)).partition("?")[0]


def send(url: str, title: str, text: str) -> Attempt:
    if not url.startswith(MAIL):
        title, text = title.translate(_INERT), text.translate(_INERT)
    sent = _notifier(url).notify(text, title, body_format="text")
    return Attempt(None if sent else "the service did not take it; the alerts worker's log has its answer")
