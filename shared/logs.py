"""Logs as JSON lines, each with the id of the request that set the work going."""

import logging
from collections.abc import MutableMapping
from contextvars import ContextVar
from typing import Any

REQUEST_ID_HEADER = "X-Request-Id"
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure(process: str) -> None:
    import structlog

    def with_origin(_: object, __: str, entry: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        entry.pop("color_message", None)
        entry.pop("data", None)  # Celery's repeat of the message
        return {**entry, "process": process, "request_id": request_id.get()}

    steps: list[structlog.typing.Processor] = [
        structlog.processors.TimeStamper("iso"),
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.stdlib.ExtraAdder(),
        structlog.processors.format_exc_info,
        with_origin,
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(structlog.processors.JSONRenderer(), foreign_pre_chain=steps)
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # They would log each URL, and a URL may hold a key.
    for name in ("httpx", "apprise", "celery.worker.strategy"):
        logging.getLogger(name).setLevel(logging.WARNING)
