"""Sensors that push. The payloads are synthetic."""

import pytest

from tests.integration.running import eventually, problem, this_hour

SENSOR_COMMUNITY = {
    "esp8266id": "1234567",
    "sensordatavalues": [
        {"value_type": name, "value": value}
        for name, value in {
            "SDS_P1": "21.30",
            "SDS_P2": "9.85",
            "BME280_pressure": "100812.50",
            "signal": "-71",
        }.items()
    ],
}
AIRGRADIENT = {"wifi": -50, "pm02": 9.85, "pm02Compensated": 6, "pm10": 21.3, "rhum": 50, "noxIndex": 1}


def add_device(platform, station, kind):
    return (
        platform.admin.post("/v1/devices", json={"station": station, "kind": kind}).raise_for_status().json()
    )


def purpleair(minute, a, b):
    stamp = f"2024/07/10T{12 + minute // 60}:{minute % 60:02}:57z"
    return {
        "SensorId": "44:17:93:1:e8:e6",
        "DateTime": stamp,
        "pm2_5_atm": a,
        "pm2_5_atm_b": b,
        "current_humidity": 50,
        "current_temp_f": 68,
        "pm2.5_aqi": 112,
    }


@pytest.mark.parametrize(
    ("kind", "suffix", "payload"),
    [
        ("sensor-community", "", SENSOR_COMMUNITY),
        ("airgradient", "/sensors/airgradient:84fce6/measures", AIRGRADIENT),
    ],
)
def test_a_payload_is_stored_as_it_arrives(platform, station, kind, suffix, payload):
    device = add_device(platform, station, kind)
    assert platform.client().post(device["path"] + suffix, json=payload).status_code == 200
    ((time, *levels),) = platform.sql(
        "SELECT time, pm25, pm10, no2 FROM readings WHERE station = %s", station
    )
    assert (levels, abs(time - this_hour()).total_seconds() < 3600) == ([9.85, 21.3, None], True)


def test_twin_channels_are_averaged_corrected_and_compared(platform, station):
    token, sensor = add_device(platform, station, "purpleair")["token"], platform.client()
    for minute in range(0, 120, 4):
        payload = purpleair(minute, *((39, 41) if minute < 60 else (0, 120)))
        sensor.post("/v1/push", json=payload, auth=("any", token)).raise_for_status()
    hours = platform.get("/v1/readings", station=station)["items"]
    assert [(hour["pm25"], hour["temperature"]) for hour in hours] == [(pytest.approx(27.64), 20), (None, 20)]
    assert {each["flag"] for each in platform.get("/v1/flags", station=station)["items"]} == {
        "channels_disagree"
    }


def test_a_token_opens_nothing_else_and_reaches_no_log(platform, station):
    device, sensor = add_device(platform, station, "airgradient"), platform.client()
    assert platform.client(device["token"]).get("/v1/stations").status_code == 401
    assert sensor.post("/v1/push", json=AIRGRADIENT).status_code == 401
    assert "not JSON" in problem(sensor.post(device["path"], content=b"{"), 422)
    platform.program("ingestion").kill()
    assert "not answering" in problem(sensor.post(device["path"], json=AIRGRADIENT), 503)
    eventually(lambda: sensor.post(device["path"], json=AIRGRADIENT).is_success)
    assert platform.admin.delete(f"/v1/devices/{device['id']}").status_code == 204
    assert "unknown or removed" in problem(sensor.post(device["path"], json=AIRGRADIENT), 401)
    logs = [path.read_text() for path in (platform.folder / "logs").iterdir()]
    assert not any(device["token"] in log for log in logs)
