"""Running the node as a process, and checking beforehand that it could."""

import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from plugin.config import Config, ConfigError
from plugin.node.audit import log
from plugin.node.deliver.replies import Unavailable
from plugin.node.deliver.transports import Sender
from plugin.node.node import Node, check_models, make_senders
from plugin.node.tls import server_context
from plugin.node.worker import silence_libraries


def serve_until_signalled(config: Config) -> None:
    os.umask(0o077)
    silence_libraries()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    with Node(config) as node:
        listen, secure = config.listen, " with TLS" if config.listen.tls else ""
        log.info("Listening as %s on %s:%d%s", listen.ae_title, listen.host, node.port, secure)
        log.info("Data in %s", config.data_dir)
        targets = ", ".join(destination.address for destination in config.destinations)
        log.info("Results go to %s", targets or "no destination, and stay in the data folder")
        if node.web:
            log.info("Web page at %s", node.web.url)
        while not signals:
            time.sleep(0.1)
        log.info("Stopping")
    log.info("Stopped")
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        os._exit(0)  # pynetdicom's thread would wait out a destination that does not answer


def check_config(config: Config) -> tuple[list[str], bool]:
    """What to tell the administrator, and whether every destination answered. Raises ConfigError."""
    silence_libraries()
    senders = make_senders(config)
    for key, table in (("listen", config.listen), ("web", config.web)):
        if table and table.tls:
            server_context(table.tls, f"{key}.tls")
    check_models(config)
    nearest = next(path for path in (config.data_dir, *config.data_dir.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ConfigError(f"data_dir: {nearest} is not a folder in which this user may write")
    listen = config.listen
    callers = ", ".join(caller.ae_title for caller in listen.allowed_callers) or "any on this machine"
    lines = [
        "The configuration is valid.",
        f"Data folder: {config.data_dir}",
        f"Listens as {listen.ae_title} on {listen.host}:{listen.port}; callers: {callers}",
    ]
    if not senders:
        lines.append("No destination: results stay in the data folder.")
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(_echo, senders))
    for destination, (_, text) in zip(config.destinations, answers, strict=True):
        address = f" ({destination.address})" if destination.address != destination.name else ""
        lines.append(f"{destination.name}{address}: {text}")
    return lines, all(reached for reached, _ in answers)


def _echo(sender: Sender) -> tuple[bool, str]:
    try:
        with sender.connect() as connection:
            return True, "; ".join(filter(None, ("answers", connection.echo())))
    except Unavailable as error:
        return False, f"FAILED: {error}"
