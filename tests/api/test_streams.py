import csv
import io
import json

import pytest

from mixmeter import Stream, calibrate, fit, pool
from tests.api.cases import NORMALS, as_json, assert_problem, sample

START = 1_700_000_000


def fed(http, path, values, model=NORMALS):
    """Send values a second apart, and return an in-process stream that got the same."""
    times = [START + second for second in range(len(values))]
    http.post(f"{path}/observations", json={"values": values, "times": times}).raise_for_status()
    stream = Stream(model, seed=7, name=path.rpartition("/")[2])
    stream.observe_many(values, times=times)
    return stream


def test_a_stream_is_created_once_read_and_deleted(http, name):
    path = f"/v1/streams/{name}"
    created = http.put(path, json={"model": NORMALS, "seed": 7})
    assert created.status_code == 201
    assert created.json().items() >= {"name": name, "n": 0, "seed": 7, "model": NORMALS}.items()
    again = http.put(path, json={"model": NORMALS})
    assert (again.status_code, again.json()) == (200, created.json())
    assert_problem(http.put(path, json={"model": NORMALS, "seed": 8}), 409, "stream_conflict")
    assert http.get(path).json() == created.json()
    deleted = http.delete(path)
    assert (deleted.status_code, deleted.content) == (204, b"")
    assert_problem(http.get(path), 404, "stream_not_found", name)


def test_streams_are_listed_in_pages(http, create, name):
    for suffix in "cab":
        create(suffix=suffix)
    first = http.get("/v1/streams", params={"prefix": name, "limit": 2}).json()
    rest = http.get("/v1/streams", params={"prefix": name, "cursor": first["next"]}).json()
    assert [each["name"] for each in first["streams"] + rest["streams"]] == [name + s for s in "abc"]
    assert rest["next"] is None


def test_an_export_imports_under_a_free_name_only(http, path):
    http.post(f"{path}/observations?source=file&offset=0", json={"values": sample(5000).tolist()})
    exported = http.get(f"{path}/state").content
    assert_problem(http.put(f"{path}/state", content=exported), 409, "stream_conflict")
    assert http.put(f"{path}.copy/state", content=exported).status_code == 201
    original, copy = (http.get(f"{each}/estimate").json() for each in (path, f"{path}.copy"))
    assert copy | {"stream": None} == original | {"stream": None}
    assert http.get(f"{path}.copy/sources/file").json()["next_row"] == 5000
    damaged = json.loads(exported)
    damaged["snapshot"] = damaged["snapshot"][:-400]
    assert_problem(http.put(f"{path}.bad/state", json=damaged), 422, "unreadable_state")


@pytest.mark.parametrize(
    "query",
    [
        {"level": 0.8},
        {"last": 1000},
        {"since": START + 1000, "until": START + 5000},
        {"since": "2023-11-14T22:30:00Z", "until": "2023-11-14T23:50:00+01:00"},
    ],
)
def test_a_query_gives_what_the_library_does(http, path, query):
    stream = fed(http, path, sample(3000).tolist())
    assert http.get(f"{path}/estimate", params=query).json() == as_json(stream.estimate(**query))
    history = http.get(f"{path}/history", params={**query, "steps": 5}).json()
    assert history == as_json(stream.history(steps=5, **query))


def test_a_window_covers_only_recent_observations(http, path):
    fed(http, path, sample(100).tolist())
    http.post(f"{path}/observations", json={"values": [3.0] * 7})
    assert http.get(f"{path}/estimate?window=15m").json()["n"] == 7


def test_the_histogram_and_a_pool_are_the_librarys(http, create):
    paths = [create(suffix=suffix) for suffix in "ab"]
    streams = [fed(http, path, sample(500, seed=seed).tolist()) for seed, path in enumerate(paths)]
    assert http.get(f"{paths[0]}/histogram").json() == as_json(streams[0].histogram())
    names = ",".join(stream.name for stream in streams)
    assert http.get(f"/v1/estimate?streams={names}").json() == as_json(pool(streams))
    assert http.get(f"/v1/estimate?streams={names}&last=300").json() == as_json(pool(streams, last=300))
    http.post(f"{paths[1]}/observations", json={"value": 1})
    assert http.get(f"/v1/estimate?streams={names}").json()["n"] == 1001


def test_history_as_csv_keeps_class_names_as_text(http, create):
    model = {"type": "log_likelihoods", "classes": ["=1+1", 'a,"b"\n']}
    path = create(model)
    stream = fed(http, path, [[0, -1], [-2, 0]] * 50, model)
    by_query = http.get(f"{path}/history?format=csv")
    assert by_query.headers["content-type"].startswith("text/csv")
    assert http.get(f"{path}/history", headers={"accept": "text/csv"}).text == by_query.text
    rows = list(csv.DictReader(io.StringIO(by_query.text)))
    assert {row["class"] for row in rows} == {"'=1+1", 'a,"b"\n'}
    shares = [share.estimate for step in stream.history().steps for share in step.proportions.values()]
    assert [float(row["estimate"]) for row in rows] == shares
    trace = list(csv.DictReader(io.StringIO(http.get(f"{path}/history?format=csv&table=trace").text)))
    assert (trace[-2]["n"], trace[-2]["estimator"], trace[-2]["class"]) == ("100", "titterington", "'=1+1")


@pytest.mark.parametrize("rows", [200, 20_000])
def test_a_fit_is_the_librarys_and_its_model_makes_a_stream(http, create, rows):
    values = sample(rows).tolist()
    result = http.post("/v1/fits", json={"values": values, "components": 2}).json()
    assert result == as_json(fit(values, components=2))
    create(result["model"])


@pytest.mark.parametrize("rows", [200, 6000])
def test_a_calibration_is_the_librarys(http, create, rows):
    scores = (1 / (1 + 2 ** -sample(rows))).tolist()
    labels = ["spam" if score + 0.2 * (row % 3) > 0.9 else "ham" for row, score in enumerate(scores)]
    body = {"values": [[1 - score, score] for score in scores], "labels": labels, "classes": ["ham", "spam"]}
    result = http.post("/v1/calibrations", json=body).json()
    assert result == as_json(calibrate(**body))
    create(result["model"])
