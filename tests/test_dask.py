import json
import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.base import clone

from stel_nbs import ComponentialCountingGrid, CountingGrid
from stel_nbs.bench.corpora import planted_bags
from stel_nbs.grids.models.shards import DaskShards

X = planted_bags(300, 40, 60).toarray()


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("kind", [CountingGrid, ComponentialCountingGrid])
@pytest.mark.parametrize("X", [X, X / 64], ids=["counts", "weights"])
def test_chunks_give_the_grid_that_memory_gives(kind, X, client):
    model = kind((5, 6), (2, 2), max_iter=6, random_state=0)
    here = clone(model).fit(X)
    for chunked in (
        da.from_array(X, chunks=(70, 15)),
        da.from_array(X, chunks=(110, 40)).map_blocks(sparse.csr_matrix),
    ):
        there = clone(model).fit(chunked)
        np.testing.assert_allclose(there.pi_, here.pi_, atol=1e-4)
        np.testing.assert_allclose(there.history_, here.history_, rtol=1e-6)


def test_a_worker_killed_mid_run_loses_nothing(client, monkeypatch):
    model = ComponentialCountingGrid((5, 6), (2, 2), max_iter=8, random_state=0)
    step = DaskShards.step
    killed = []

    def step_and_kill(shards, table):
        killed.append(None)
        if len(killed) == 4:
            held = client.has_what()
            os.kill(client.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))], signal.SIGKILL)
        return step(shards, table)

    monkeypatch.setattr(DaskShards, "step", step_and_kill)
    np.testing.assert_allclose(
        clone(model).fit(da.from_array(X, chunks=(50, 40))).pi_, clone(model).fit(X).pi_, atol=1e-4
    )
    assert len(killed) == 8


def test_reproduce_sends_its_fits_to_a_scheduler(client, stel, tmp_path):
    def n_finished(dask_scheduler):
        return dask_scheduler.n_tasks

    before = client.run_on_scheduler(n_finished)
    stel("reproduce", "stels_planted", "--profile", "smallest", "--scheduler", client.scheduler.address)
    assert json.loads((tmp_path / "output/smallest/stels_planted/record.json").read_text())["items"]
    assert client.run_on_scheduler(n_finished) >= before + 8
