"""Models, data and checks that the API's tests share."""

import json
import socket
from contextlib import contextmanager

import numpy as np
import orjson
from prometheus_client.parser import text_string_to_metric_families

NORMALS = {
    "type": "densities",
    "components": [
        {"name": "faulty", "family": "normal", "mean": 3, "sd": 1},
        {"name": "good", "family": "normal", "mean": 0, "sd": 1},
    ],
}
SCORES = {"type": "probabilities", "classes": ["a", "b", "c"], "training_shares": [0.2, 0.3, 0.5]}
BINARY = {"content-type": "application/octet-stream"}
CSV = {"content-type": "text/csv"}
NDJSON = {"content-type": "application/x-ndjson"}


def sample(n, share=0.3, seed=1):
    rng = np.random.default_rng(seed)
    return rng.normal(3 * (rng.random(n) < share))


def as_json(result):
    return orjson.loads(orjson.dumps(result))


def assert_problem(response, status, code, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (problem["status"], problem["code"]) == (status, code), problem
    for word in words:
        assert word in problem["detail"]


def events(response):
    """Server-sent events as (name, data, id)."""
    fields = {}
    for line in response.iter_lines():
        if line:
            field, _, value = line.partition(": ")
            fields[field] = value
        else:
            if "data" in fields:
                yield fields["event"], json.loads(fields["data"]), fields["id"]
            fields = {}


@contextmanager
def raw_request(service, line, *headers):
    """A connection on which only the head of a request has been sent."""
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall("\r\n".join([f"{line} HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""]).encode())
        yield connection


def scrape(http, **query):
    """A function that sums the samples of a metric that have the given labels."""
    text = http.get("/metrics", params=query, headers={"connection": "close"}).raise_for_status().text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return lambda name, **labels: sum(
        each.value
        for each in samples
        if each.name == f"mixmeter_{name}" and each.labels.items() >= labels.items()
    )
