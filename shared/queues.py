"""Celery on Redis. A message only names a row in PostgreSQL, so losing one loses nothing."""

from functools import cache
from secrets import token_hex
from typing import Any, Literal

from celery import Celery
from celery.signals import task_prerun

from shared.logs import request_id
from shared.settings import settings

# A task's name begins with its queue, so long training never holds up a forecast.
Queue = Literal["training", "forecast", "ingestion", "alerts"]
_ORIGIN = "hazecast_request"


@cache
def celery_app() -> Celery:
    app = Celery("hazecast", broker=settings().secret("redis_url"))
    app.conf.update(
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        # With late acknowledgement a busy worker reserves no task that an idle one could run.
        task_acks_late=True,
        worker_hijack_root_logger=False,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 5},
    )
    app.set_default()
    return app


def send(task: str, *arguments: str | int, request: str | None = None) -> None:
    """`request` is the id to log it under; by default, that of the work in hand."""
    headers = {_ORIGIN: request or request_id.get()}
    celery_app().send_task(task, arguments, queue=task.partition(".")[0], headers=headers)


@task_prerun.connect
def _take_request_id(task: Any, **_: object) -> None:
    request_id.set(getattr(task.request, _ORIGIN, None) or token_hex(8))
