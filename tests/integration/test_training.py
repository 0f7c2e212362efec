import psycopg
import pytest
import redis

from shared.readings.synthetic import synthetic_city
from tests.cities import write_city
from tests.integration.running import eventually, problem, this_hour


def test_from_files_through_ssa_vmd_gru_to_a_forecast(platform, network, tmp_path):
    readings, stations = write_city(
        tmp_path, *synthetic_city(this_hour(), days=90, stations=2, network=network)
    )
    assert (
        "4,320 rows accepted, 0 rejected"
        in platform.command("import", readings, "--stations", stations).stdout
    )
    assert platform.forecast(f"{network}-1")["model"]["name"] == "baseline"

    job, seen = platform.submit(network, model="ssa-vmd-gru"), []

    def has_ended():
        seen.append(platform.get(f"/v1/training-jobs/{job}"))
        return seen[-1]["finished_at"]

    eventually(has_ended, 360)
    assert seen[-1]["state"] == "succeeded"
    progress = [each["progress"] for each in seen]
    assert progress == sorted(progress)
    assert len(set(progress)) > 3

    trials = platform.trials(job)
    assert {trial["trial"]["stage"] for trial in trials} == {"form", "search", "final"}
    assert len({trial["worker"] for trial in trials}) == 2
    (model,) = platform.get("/v1/models", network=network)["items"]
    assert (model["version"], model["name"], model["live"]) == (seen[-1]["version"], "ssa-vmd-gru", True)
    assert model["scores"]["1-24"] < 1

    forecast = platform.forecast(f"{network}-1", lambda forecast: forecast["model"]["version"])
    assert forecast["model"] == {"name": "ssa-vmd-gru", "version": model["version"]}
    assert [hour["lead"] for hour in forecast["hours"]] == list(range(1, 73))
    assert not forecast["stale"]
    for hour in forecast["hours"]:
        assert hour["aqi"]["q10"] <= hour["aqi"]["value"] <= hour["aqi"]["q90"]
        for name in ("pm25", "pm10", "no2", "co", "o3", "so2"):
            assert list(hour[name]) == ["q05", "q10", "q50", "q90", "q95"]
            assert list(hour[name].values()) == sorted(hour[name].values())
    assert "by ssa-vmd-gru" in platform.command("forecast", f"{network}-1").stdout


def test_too_little_history_is_refused_at_once(platform, network):
    platform.add_city(network, days=5)
    reply = platform.admin.post("/v1/training-jobs", json={"network": network})
    assert "too little history to train: 120 hours" in problem(reply, 422)


def test_a_job_that_cannot_start_fails_with_its_cause(platform, network):
    platform.add_city(network)
    job = platform.ended(platform.submit(network, model="gru", inputs=["pressure"]))
    assert job["state"] == "failed"
    assert "too little history of pressure" in job["error"]


def test_a_cancelled_job_frees_its_workers_and_stores_no_model(platform, network):
    platform.add_city(network)
    job = platform.submit(network, model="ssa-vmd-gru", budget="paper")
    eventually(lambda: any(trial["worker"] for trial in platform.trials(job)))
    assert platform.admin.post(f"/v1/training-jobs/{job}/cancel").json()["state"] == "cancelled"
    later = platform.ended(platform.submit(network, model="persistence"))
    assert [model["version"] for model in platform.get("/v1/models", network=network)["items"]] == [
        later["version"]
    ]
    assert "already succeeded" in problem(platform.admin.post(f"/v1/training-jobs/{later['id']}/cancel"), 409)


def test_a_job_outlives_a_killed_worker_and_a_flushed_queue(platform, network):
    platform.add_city(network)
    job = platform.submit(network, model="gru", search=True)
    eventually(lambda: any(trial["worker"] and not trial["outcome"] for trial in platform.trials(job)))
    for child in platform.program("training-worker").children():
        child.kill()
    redis.Redis.from_url(platform.setting("redis_url")).flushall()
    assert platform.ended(job)["state"] == "succeeded"
    assert all(trial["outcome"]["score"] for trial in platform.trials(job))


def test_a_model_version_cannot_be_changed(platform, network):
    platform.add_city(network)
    assert "is live" in platform.command("train", "--network", network, "--model", "persistence").stdout
    with pytest.raises(psycopg.errors.RaiseException, match="immutable"):
        platform.sql("UPDATE models SET packed = '' WHERE network = %s", network)


def test_a_narrow_model_is_served_by_version_and_never_goes_live(platform, network):
    (site, _), _ = platform.add_city(network)
    live = platform.train(network, model="persistence")
    narrow = platform.train(network, model="gcn-att", targets=["pm25"])
    (hour, *_) = platform.forecast(site.id, version=narrow)["hours"]
    assert hour["pm25"]
    assert (hour["no2"], hour["aqi"]["value"]) == (None, None)
    assert (
        platform.forecast(site.id, lambda forecast: forecast["model"]["version"])["model"]["version"] == live
    )
    explanation = platform.get(f"/v1/models/{narrow}/explanation")
    assert explanation["attention"]["nodes"] == [f"{network}-1", f"{network}-2"]
    assert explanation["importance"]["pm25"] > 0

    direct = platform.train(network, model="gru", targets=["aqi"])
    (hour, *_) = platform.forecast(site.id, version=direct)["hours"]
    assert hour["aqi"]["q10"] < hour["aqi"]["q90"]
