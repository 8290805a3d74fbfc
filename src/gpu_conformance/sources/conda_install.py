"""A script: `conda_install.py PREFIX SPEC...` installs conda-forge packages for this host."""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, Platform, VirtualPackage, install, solve


async def main(prefix: Path, specs: list[str]) -> None:
    platform, downloads = Platform.current(), prefix.parent / "downloads"
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=downloads / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=[package.into_generic() for package in VirtualPackage.detect()],
    )
    await install(records, prefix, cache_dir=downloads / "packages", platform=platform, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
