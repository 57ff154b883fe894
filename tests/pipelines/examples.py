"""Runs the examples in pipelines/."""

from devices import ROOT
from harness import Flow, Result


def example(flow: Flow, *arguments: str, **env: str) -> Result:
    return flow.command([str(ROOT / "pipelines" / "run"), *arguments], env={"FLOW_PREBUILT": "1", **env})
