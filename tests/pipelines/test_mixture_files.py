"""flowgmm's model files. Those in models/ were written by released versions, and must never be changed."""

import os
from pathlib import Path

import numpy as np
import pytest

from mixtures import Mixture, as_table, clouds, source
from tables import assert_table

MODELS = Path(__file__).parent / "models"
FULL, DIAGONAL = ((MODELS / f"version-1-{kind}.gmm").read_text() for kind in ("full", "diag"))
NAMES = {"full": ["x", "Größe; m"], "diag": ["x", "y"]}
EXPECTED = {
    "full": Mixture(
        np.array([1 / 3, 1 - 1 / 3]),
        np.array([[-1.5, 1000000.1], [1e-7, 1000002]]),
        np.array([[[2, -0.1 - 0.2], [-0.1 - 0.2, 0.5]], [[1.25, 1], [1, 4]]]),
        "full",
    ),
    "diag": Mixture(
        np.array([0.25, 0.75]),
        np.array([[0, 1], [10.5, -3]]),
        np.array([np.diag([1, 0.5]), np.diag([4, 2.25])]),
        "diag",
    ),
}


def pass_on(flow, content, more=""):
    """A pipeline whose result is the model in a file of this content."""
    flow.write("model.gmm", content)
    table = flow.source({"x": [0.5], "y": [1.0], "Größe; m": [1e6]})
    return f"{table} ! flowgmm load-location=model.gmm iterations=0 output=model {more}"


@pytest.mark.parametrize("kind", EXPECTED)
def test_version_1_loads_and_is_saved_as_it_was(flow, kind):
    text = (MODELS / f"version-1-{kind}.gmm").read_text()
    assert_table(flow.table(pass_on(flow, text, "save-location=again.gmm")), as_table(EXPECTED[kind], NAMES[kind]))
    assert (flow.folder / "again.gmm").read_text() == text


def test_a_saved_model_gives_the_very_labels_of_its_fit(flow):
    points = source(flow, clouds(900, 3, 4, "full")[0].astype(np.float32))
    fitted = flow.table(f"{points} ! flowgmm components=4 iterations=3 save-location=model.gmm")
    assert_table(flow.table(f"{points} ! flowgmm mode=score load-location=model.gmm"), fitted)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + FULL.replace("\n", "\r\n"),
        FULL.replace("=", " = ").replace("\n", " \n\n").rstrip(),
        FULL.replace("[component 1]", "# the broad one\n[component 1]").replace("; 4.0", ";+4E0;"),
    ],
    ids=["from Windows", "spaces", "edited"],
)
def test_other_spellings(cpu, content):
    assert_table(cpu.table(pass_on(cpu, content)), as_table(EXPECTED["full"], NAMES["full"]))


DAMAGED = {
    "empty": ("", "no line [mixture]"),
    "a table": ("x,y\n1,2\n", "not a model of flowgmm"),
    "UTF-16": (FULL.encode("utf-16"), "not text in UTF-8"),
    "future": (FULL.replace("version=1", "version=2").replace("[end]", ""), "has version 2"),
    "no version": (FULL.replace("version=1", ""), "[mixture] has no version"),
    "kind": (FULL.replace("=full", "=tied"), "must be full or diag"),
    "other kind": (FULL.replace("=full", "=diag"), "[component 0] has no variance"),
    "no columns": (DIAGONAL.replace("x;y;", ""), "it has 0 columns"),
    "a column twice": (DIAGONAL.replace("x;y;", "x;x;"), "two columns named 'x'"),
    "more columns": (DIAGONAL.replace("x;y;", "x;y;z"), "mean of [component 0] must have 3 values"),
    "fewer components": (FULL.replace("components=2", "components=1"), "sections for 2"),
    "too many components": (FULL.replace("components=2", "components=1e9"), "from 1 to 1024"),
    "misnumbered": (FULL.replace("component 1", "component 2"), "no line [component 1]"),
    "rows": (FULL.replace("rows=1000", "rows=-1"), "rows is '-1'"),
    "NaN": (FULL.replace("-1.5", "nan"), "has 'nan', which is not a finite number"),
    "overflow": (FULL.replace("4.0", "1e999"), "has '1e999'"),
    "decimal comma": (FULL.replace("-1.5", "-1,5"), "has '-1,5'"),
    "weights": (DIAGONAL.replace("0.75", "0.7"), "weights add up to 0.95"),
    "negative weight": (DIAGONAL.replace("=0.25", "=-0.25").replace("0.75", "1.25"), "[component 0] is negative"),
    "asymmetric": (FULL.replace("1.25; 1.0", "1.25; 0.0"), "[component 1] is not symmetric"),
    "indefinite": (FULL.replace("4.0", "0.75"), "[component 1] is not positive definite"),
    "no variance": (DIAGONAL.replace("0.5\n", "0\n"), "[component 0] is not positive definite"),
    "cut in a number": (DIAGONAL[: DIAGONAL.index("2.25") + 3], "may have been cut short"),
    "cut in the last line": (DIAGONAL[:-2], "damaged"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_refused(cpu, name):
    content, words = DAMAGED[name]
    message = cpu.error(f"{pass_on(cpu, content)} ! fakesink")
    assert message.startswith("flowgmm0: The model 'model.gmm' cannot be loaded: ")
    assert words in message


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("load-location=absent.gmm", "'absent.gmm' cannot be loaded: No such file"),
        ("load-location=.", "not a regular file"),
        ("save-location=absent/model.gmm", "cannot be saved. Could not write absent/model.gmm: No such file"),
        ("save-location=.", "not a regular file"),
        ("save-location=-", "not a regular file"),
        ("save-location=/dev/null", "not a regular file"),
        ("""'save-location=""'""", "cannot be saved"),
    ],
)
def test_a_bad_location_fails_before_any_row(cpu, setting, words):
    assert words in cpu.error(
        f'flowsweepsrc axes="x = range(1e15)" ! flowgmm components=1 memory-limit=1 {setting} ! fakesink'
    )


def test_saving_replaces_the_file_in_one_step_and_keeps_links_and_permissions(cpu):
    old = cpu.write("kept.gmm", "old")
    old.chmod(0o600)
    (cpu.folder / "link.gmm").symlink_to(old.name)
    cpu.error(f"{cpu.source({'x': [1.0]})} ! flowgmm components=1 regularization=0 save-location=link.gmm ! fakesink")
    assert old.read_text() == "old"
    with old.open() as reader:
        cpu.succeed(f"{pass_on(cpu, FULL, 'save-location=link.gmm')} ! fakesink")
        assert reader.read() == "old"
    assert (old.read_text(), old.stat().st_mode & 0o777) == (FULL, 0o600)
    assert [path.name for path in cpu.folder.glob("kept*")] == ["kept.gmm"]
    assert not list(cpu.folder.glob(".flow-*"))


def test_a_model_that_a_group_shares_stays_shared(cpu):
    old = cpu.write("shared.gmm", "old")
    old.chmod(0o664)
    if os.geteuid() == 0:
        os.chown(old, 12345, 54321)
    before = old.stat()
    cpu.wrapper = ["sh", "-c", 'umask 077 && exec "$@"', "sh", *cpu.wrapper]
    cpu.succeed(f"{pass_on(cpu, FULL, 'save-location=shared.gmm')} ! fakesink")
    after = old.stat()
    assert (old.read_text(), after.st_mode, after.st_uid, after.st_gid) == (
        FULL,
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_saving_through_a_link_to_no_file_yet(cpu):
    (cpu.folder / "link.gmm").symlink_to("new.gmm")
    cpu.succeed(f"{pass_on(cpu, FULL, 'save-location=link.gmm')} ! fakesink")
    assert (cpu.folder / "link.gmm").is_symlink()
    assert (cpu.folder / "new.gmm").read_text() == FULL
