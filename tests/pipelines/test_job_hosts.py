"""Jobs whose ranks mpirun takes to be on two hosts, and the commands that the docs give for jobs."""

import os
import re

import pytest

import jobs
import manual
from tables import assert_printed
from tracer import with_flowstats

pytestmark = [
    pytest.mark.usefixtures("mpi"),
    pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="its pipelines are like those of other tests"),
]

# In place of ssh: it starts Open MPI's daemon here, with a folder of its own.
AGENT = """#!/bin/sh
export TMPDIR="$PWD/$1"
mkdir -p "$TMPDIR"
shift
unset GST_PLUGIN_PATH
exec sh -c "$*"
"""
HOSTS = {"one": "127.0.0.2", "two": "127.0.0.3"}


def two_hosts(flow):
    agent = flow.write("agent", AGENT)
    agent.chmod(0o755)
    agents = dict.fromkeys(["OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent"], str(agent))
    return jobs.OVER_TCP | agents | {"OMPI_MCA_plm": "rsh"}


def test_the_commands_in_the_docs(cpu):
    commands = [command for block in manual.jobs() for command in block.pipelines]
    total = 10**9 * (10**9 - 1) // 2
    expected = [{"total": [total]}, {"n": [10**9], "total": [total]}, {"rows": [10**6]}]
    for command, table in zip(commands, expected, strict=True):
        local = re.sub(r"\b(one|two):", lambda name: HOSTS[name[1]] + ":", command)
        result = cpu.command(["sh", "-c", local], two_hosts(cpu))
        assert result.status == 0, result.stderr
        assert_printed(result.stdout, table)
    assert all((cpu.folder / host).is_dir() for host in HOSTS.values())


def test_each_hosts_ranks_begin_with_its_first_gpu(emulator):
    pipeline = """flowsweepsrc axes="x = range(90)" shard=auto ! flowexchange by=x ! flowreduce expr="n = sum(x)"
                  ! flowexchange ! flowreduce expr="n = sum(n)" ! flowfilesink location=out.csv"""
    options = ["--tag-output", "-x", "GST_PLUGIN_PATH", "--host", "{one}:1,{two}:2".format(**HOSTS)]
    command = ["mpirun", *options, *jobs.command_of(3, pipeline, emulator)[1:]]
    result = emulator.command(command, two_hosts(emulator) | {"GST_TRACERS": with_flowstats(emulator)})
    assert (emulator.folder / "out.csv").read_text() == f"n\n{sum(range(90))}\n"
    used = set(re.findall(r",(\d)\]<.*?=cuda:(\d)", result.stderr))
    assert used == {("0", "0"), ("1", "0"), ("2", "1")}
