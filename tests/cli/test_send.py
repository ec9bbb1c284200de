"""Sending again neither loses nor repeats rows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mixmeter
from mixmeter.cli import send
from tests.example_models import ASSAY, COLOURS, LOGS, NORMALS

X = np.random.default_rng(0).normal(1, 2, 1000).round(6).tolist()


def text(values):
    return "".join(f"{value}\n" for value in values)


def holds(stream, values):
    """The recursions depend on every value and on their order."""
    local = mixmeter.Stream(NORMALS, seed=1)
    local.observe_many(values)
    return (stream.info().n, stream.estimate().estimators) == (len(values), local.estimate().estimators)


@pytest.fixture
def send_file(run, stream, monkeypatch):
    monkeypatch.setattr("mixmeter.tables.files.BLOCK_BYTES", 1000)  # batches of about 100 rows

    def send_file(values, options=""):
        Path("x.csv").write_text(text(["x", *values]))
        return run(f"send {stream.name} x.csv {options}")

    return send_file


@pytest.fixture
def pipe(run, stream):
    def pipe():
        command = [sys.executable, "-m", "mixmeter.cli", "send", stream.name, "-"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1)

    return pipe


def wait_for(stream, n):
    assert next(estimate.n for estimate in stream.events() if estimate.n >= n) == n


@pytest.mark.parametrize("is_counted", [False, True])
@pytest.mark.parametrize("has_journal", [False, True])
def test_an_interrupted_file(send_file, stream, monkeypatch, is_counted, has_journal):
    post = send._post

    def interrupted(stream, rows, source, offset):
        receipt = post(stream, rows, source, offset) if offset < 300 or is_counted else None
        if offset >= 300:
            raise KeyboardInterrupt
        return receipt

    with monkeypatch.context() as patch:
        patch.setattr(send, "_post", interrupted)
        assert send_file(X).code == 130
    assert 300 <= stream.info().n < 600
    if not has_journal:
        shutil.rmtree("state")
    assert send_file(X).code == 0
    assert "Sent 0 rows" in send_file(X).out
    assert holds(stream, X)


def test_a_file_that_grows(send_file, stream):
    assert [json.loads(send_file(X[:n], "--json").out)["accepted"] for n in (1, 5, 700, 1000)] == [
        1,
        4,
        695,
        300,
    ]
    assert holds(stream, X)


def test_a_file_that_is_replaced(send_file, stream):
    other = X[:3] + X[:2:-1]
    assert send_file(X).code == send_file(other).code == 0
    assert holds(stream, X + other)


@pytest.mark.parametrize("edited", [X[:900], X[:500] + X[501:] + [1.5, 2.5]])
def test_a_change_among_the_rows_sent_is_refused(send_file, stream, edited):
    send_file(X)
    done = send_file(edited)
    assert done.code == 1 and "--source" in done.err
    assert send_file(edited, "--source again").code == send_file(edited, "--source again").code == 0
    assert holds(stream, X + edited)


@pytest.mark.parametrize("bad", ["oops", "-inf"])
def test_a_bad_row_is_named_and_the_corrected_file_goes_on(send_file, stream, bad):
    done = send_file([*X[:700], bad, *X[701:]])
    assert done.code == 1 and "line 702" in done.err and f"first {stream.info().n} rows" in done.err
    assert send_file(X).code == 0
    assert holds(stream, X)


@pytest.mark.parametrize(
    ("model", "header", "cells", "values"),
    [
        (LOGS, "a,b", ["0,-inf", "-1,0"], [[0, None], [-1, 0]]),
        (ASSAY, "result", ["pos", "neg"], [True, False]),
        (COLOURS, "colour", ["red", "green"], ["red", "green"]),
    ],
)
def test_other_models_with_times(run, client, stream, model, header, cells, values):
    Path("x.csv").write_text(f"day,{header}\n2024-01-01,{cells[0]}\n2024-06-01,{cells[1]}\n")
    remote, local = client.create_stream(f"{stream.name}.1", model, seed=1), mixmeter.Stream(model, seed=1)
    assert run(f"send {remote.name} x.csv --time-column day").code == 0
    local.observe_many(values, ["2024-01-01T00:00:00Z", "2024-06-01T00:00:00Z"])
    assert remote.history() == local.history()


def test_a_killed_pipe_resumes_when_replayed_and_a_finished_one_counts_again(pipe, stream):
    with pipe() as first:
        for start, stop in [(0, 1), (1, 40), (40, 300)]:  # a live pipe: rows are sent as they come
            first.stdin.write(text(X[start:stop]))
            wait_for(stream, stop)
        first.kill()
    for _ in range(2):
        with pipe() as again:
            again.stdin.write(text(X))
        assert again.returncode == 0
    assert holds(stream, X + X)


def test_a_pipe_that_only_starts_like_a_killed_one_is_new(pipe, stream):
    with pipe() as first:
        first.stdin.write(text([0, 0, 0]))
        wait_for(stream, 3)
        with pipe() as beside:
            beside.stdin.write(text([0, 0, 0]))
        first.kill()
    with pipe() as later:
        later.stdin.write(text([0, 0, 1]))
        wait_for(stream, 9)
    assert holds(stream, [0] * 8 + [1])
