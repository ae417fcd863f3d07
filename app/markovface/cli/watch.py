"""`markovface watch`."""

import json
import secrets
import signal
import threading
from contextlib import nullcontext

from markovface.cli.console import messages
from markovface.cli.files import written_whole
from markovface.core.settings import load_settings
from markovface.library.watch import Watch
from markovface.library.webhook import Webhook


def webhook_of(url: str, secret: str | None) -> Webhook:
    """Without a secret, one is made once and kept in the data folder."""
    if not secret:
        path = load_settings().data_dir.expanduser() / "webhook-secret"
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with written_whole(path) as file:
                file.write(secrets.token_hex(32).encode())
        secret = path.read_text().strip()
        messages.print(f"Events are signed with the secret in {path}.")
    return Webhook(url, secret)


def run(watch: Watch, webhook: Webhook | None) -> None:
    """Until a file ends, or a signal comes."""
    for number in (signal.SIGINT, signal.SIGTERM):  # on a thread, since this one may hold the lock that `stop` needs
        signal.signal(number, lambda *_: threading.Thread(target=watch.stop).start())
    messages.print(f"Watching {watch.source}")
    with webhook or nullcontext():
        for event in watch:
            print(json.dumps(event.model_dump(mode="json")), flush=True)
            if webhook:
                webhook.send(event)
    messages.print(f"Frames looked at: {watch.frames}.")
