"""`hazecast up --demo`: a synthetic city, taken through the public API as a user's would be."""

import sys
from datetime import UTC, datetime

from sqlalchemy import Engine

from hazecast import terminal
from hazecast.server import first_forecast, put_stations
from hazecast_client import Client
from services.gateway.keys import KeyRequest, create_key, create_link, revoke_keys
from services.ingestion.registry import put_network
from shared.aqi.ids import DEFAULT_STANDARD
from shared.readings.hourly import hour_of
from shared.readings.synthetic import synthetic_city
from shared.storage.tables import api_keys

NETWORK = "synthetic"
KEY_NAME = "demo"


def run_demo(url: str, engine: Engine) -> None:
    # The admin key is not stored, so each run makes a key of its own that reaches only the demo's network.
    with engine.begin() as connection:
        put_network(connection, NETWORK, DEFAULT_STANDARD)
        revoke_keys(connection, api_keys.c.name == KEY_NAME, api_keys.c.network == NETWORK)
        request = KeyRequest(name=KEY_NAME, role="admin", network=NETWORK)
        key, token = create_key(connection, request).key, create_link(connection, request)
    client = Client(url, key, trust_env=False)
    stations, readings = synthetic_city(hour_of(datetime.now(UTC), 0), network=NETWORK)
    put_stations(client, stations)
    client.post_rows("/v1/readings", readings)
    terminal.out.print(
        f"\nAdded a synthetic city: {len(stations)} stations and {len(readings):,} generated readings."
    )
    with terminal.progress_bar("Training ssa-vmd-gru") as report:
        version = client.train({"model": "ssa-vmd-gru", "budget": "quick"}, report)["version"]
    terminal.print_forecast(first_forecast(client, NETWORK, version))
    terminal.out.print(
        "The data is synthetic and describes no real place. This link signs in to the console once:\n\n"
        f"  {url}/#/sign-in/{token}\n\n"
        "Or, in another terminal:\n\n"
        f"  curl -H 'Authorization: Bearer {key}' {url}/v1/forecasts/{stations[0].id}\n\n"
        "To forecast for your own city, use the admin key:\n\n"
        f"  export HAZECAST_URL={url} HAZECAST_KEY=<admin key>\n"
        f"  {sys.argv[0]} import readings.csv --stations stations.csv\n"
        f"  {sys.argv[0]} train\n"
    )
