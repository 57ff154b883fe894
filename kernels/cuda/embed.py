"""Writes the device headers as a C array, for NVRTC to include at run time.

embed.py OUTPUT SOURCE_ROOT HEADER...
"""

import sys
from pathlib import Path


def entry(root: Path, header: Path) -> str:
    """One initialiser: the name by which the header is included, and its bytes."""
    name = header.resolve().relative_to(root.resolve()).as_posix()
    text = ",".join(str(byte) for byte in header.read_bytes() + b"\0")
    return f'  {{"{name}", (const char *)(const unsigned char[]){{{text}}}}},\n'


def main() -> None:
    output, root, *headers = map(Path, sys.argv[1:])
    entries = "".join(entry(root, header) for header in headers)
    output.write_text(
        '#include "kernels/cuda/compiler.h"\n'
        f"const FlowDeviceHeader flow_device_headers[] = {{\n{entries}}};\n"
        f"const guint flow_n_device_headers = {len(headers)};\n"
    )


if __name__ == "__main__":
    main()
