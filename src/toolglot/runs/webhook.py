"""Telling the recipe's webhook of a run that failed, crashed or hit its budget, or that must pay for new prompts."""

import logging
import time
from typing import Literal

import httpx

from toolglot.canonical import Json
from toolglot.errors import UsageError
from toolglot.network import proxy_for, tls_context
from toolglot.recipes.recipe import Webhook
from toolglot.recipes.settings import read_secret
from toolglot.runs.run import Run

log = logging.getLogger(__name__)

Event = Literal["failed", "crashed", "budget", "prompts_changed"]
_WAITS = (0, 1, 3)


def notify(webhook: Webhook | None, event: Event, run: Run, news: str = "", **more: Json) -> None:
    """A webhook that cannot be reached is logged, and never hides the failure that it was to report."""
    if webhook is None:
        return
    # Slack and its kin show `text`, and read markup in it.
    text = f"toolglot: {run.dataset} {run.status}: {news or run.error}"
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    notice = {"event": event, "text": text, **run.summary(), **more}
    fault = ""
    for wait in _WAITS:
        time.sleep(wait)
        try:
            url = webhook.url or read_secret(webhook.url_env or "", "the webhook")
            response = httpx.post(
                url, json=notice, proxy=proxy_for(url), verify=tls_context(), trust_env=False
            )
        except (httpx.HTTPError, httpx.InvalidURL, UsageError) as error:
            fault = type(error).__name__  # its text may hold the address, which may be a secret
            continue
        if response.is_success:
            return
        fault = f"HTTP {response.status_code}"
    log.warning("The webhook could not be told (%s)", fault)
