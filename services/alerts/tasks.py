"""The Celery tasks of the alerts queue."""

from datetime import timedelta
from threading import Semaphore

from celery import shared_task

from services.alerts import air, courier, health, subscriptions
from services.alerts.dispatch import DELIVER_TASK
from services.alerts.rules import find_rules
from services.alerts.tables import rules
from shared.alerting.condition import HEALTH
from shared.storage.outbox import TASKS, handling, remind

HEALTH_CHECKED_EVERY = timedelta(minutes=5)
# The worker has many threads so that it can wait for receivers. Few of them may compute at once.
_evaluating = Semaphore(3)


@shared_task(name=TASKS["alerts"])
def evaluate(network: str) -> None:
    with _evaluating, handling("alerts", network) as (connection, events):
        if not events:
            return
        found = find_rules(connection, rules.c.network == network, rules.c.enabled)
        air.evaluate(connection, network, [rule for rule in found if rule.condition.variable not in HEALTH])
        if watchful := [rule for rule in found if rule.condition.variable in HEALTH]:
            health.evaluate(connection, network, watchful)
            # Silence brings no event of its own.
            remind(connection, network, "alerts", HEALTH_CHECKED_EVERY)
        subscriptions.enqueue_forecasts(connection, network)


@shared_task(name=DELIVER_TASK)
def deliver(endpoint: int, turn: int) -> None:
    courier.take_turn(endpoint, turn)
