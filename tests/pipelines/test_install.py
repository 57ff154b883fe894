"""`meson install` from the existing build. tests/install/run makes the same checks with the checkout gone."""

import json
import os
import re
import subprocess

import pytest

import installation
import stock_plugins
from devices import ROOT
from harness import ahead_in

BUILD = ROOT / "build"

pytestmark = [
    pytest.mark.skipif(bool(os.environ.get("FLOW_PREBUILT")), reason="FLOW_PREBUILT: there is no build to install"),
    pytest.mark.skipif("FLOW_TEST_SANITIZED" in os.environ, reason="only the plain build is ever installed"),
]


def introspect(topic):
    return json.loads((BUILD / "meson-info" / f"intro-{topic}.json").read_text())


def test_the_installed_tree_works_by_itself(cpu):
    staged = cpu.folder / "staged"
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", staged], check=True)
    options = {option["name"]: option["value"] for option in introspect("buildoptions")}
    prefix = staged / options["prefix"].lstrip("/")
    libdir = prefix / options["libdir"]
    # The file for pkg-config names the final prefix, which is not where it is staged.
    recipe = libdir / "pkgconfig" / "gstreamer-dataflow-1.0.pc"
    recipe.write_text(recipe.read_text().replace(f"prefix={options['prefix']}\n", f"prefix={prefix}\n"))
    stock_plugins.link([*stock_plugins.CORE, "app"], cpu.folder / "stock")
    variables = {
        **cpu.environment,
        "GST_PLUGIN_PATH": str(libdir / "gstreamer-1.0"),
        "GST_PLUGIN_SYSTEM_PATH": str(cpu.folder / "stock"),
        "GST_REGISTRY": str(cpu.folder / "registry.bin"),
        "PKG_CONFIG_PATH": ahead_in("PKG_CONFIG_PATH", libdir / "pkgconfig"),
        "LD_LIBRARY_PATH": ahead_in("LD_LIBRARY_PATH", libdir),
        "GI_TYPELIB_PATH": ahead_in("GI_TYPELIB_PATH", libdir / "girepository-1.0"),
    }
    plugins = [
        target["name"].removeprefix("gst")
        for target in introspect("targets")
        if target["type"] == "shared module" and target["defined_in"].startswith(str(ROOT / "plugins"))
    ]
    assert "dataflow" in plugins
    installation.check(installation.Installation(prefix, variables, cpu.folder), ROOT, plugins)


def test_the_package_has_the_version_of_the_project():
    (version,) = re.findall(r"\Agst-dataflow \((.*)\)", (ROOT / "debian" / "changelog").read_text())
    assert version == introspect("projectinfo")["version"]
