"""Rules, as they are asked for and as they are stored."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, func, select

from services.alerts.endpoints import Destination
from services.alerts.tables import recipients, rules
from shared.alerting.condition import Condition, ConditionRequest
from shared.errors import InputError
from shared.readings.stations import Id, Name
from shared.storage.keys import Caller
from shared.storage.networks import standard_of
from shared.web.schemas import Serial

Note = Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*$")]


class Watch(ConditionRequest):
    station: Id | None = Field(None, description="Default: all of the network's, as one episode.")
    network: Id | None = Field(None, description="Default: the station's, else the key's, else `default`.")

    def placed(self, connection: Connection, caller: Caller) -> tuple[str, Condition]:
        network = caller.network_of(connection, self.station, self.network)
        if self.station and self.variable in ("training_failed", "stale_forecast"):
            raise InputError(f"station: a {self.variable} rule watches a whole network")
        return network, self.resolve(standard_of(connection, network))


class RuleRequest(Destination, Watch):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"variable": "pm25", "threshold": 75, "average": "day", "probability": 0.4}]
        }
    )

    name: Name | None = None
    note: Note | None = Field(None, description="Added to each message.")
    endpoints: tuple[Serial, ...] = Field((), max_length=100, description="Existing ones to send to as well.")
    public: bool = Field(
        True, description="Whether its warnings about the air reach the CAP feed and portals."
    )
    enabled: bool = True


class Rule(BaseModel):
    id: int
    network: str
    station: str | None
    name: str
    note: str | None
    condition: Condition
    public: bool
    enabled: bool
    endpoints: list[int]
    created_at: datetime


def find_rules(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Rule]:
    own = select(recipients.c.endpoint).where(recipients.c.rule == rules.c.id).order_by(recipients.c.endpoint)
    query = select(rules, func.array(own.scalar_subquery()).label("endpoints"))
    query = query.where(rules.c.deleted_at.is_(None), *conditions).order_by(rules.c.id).limit(limit)
    return [Rule(**row) for row in connection.execute(query).mappings()]
