"""A script: `conda_install.py CHANNEL PREFIX SPEC...` installs conda packages for this host."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, Platform, VirtualPackage, install, solve


async def main(channel: str, prefix: Path, specs: list[str]) -> None:
    platform, downloads = Platform.current(), prefix.parent / "downloads"
    records = await solve(
        [channel],
        specs,
        gateway=Gateway(cache_dir=downloads / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=[package.into_generic() for package in VirtualPackage.detect()],
    )
    await install(records, prefix, cache_dir=downloads / "packages", platform=platform, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:
        print(" ".join(str(error).split()), file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # py-rattler's native threads can crash the interpreter while it shuts down
