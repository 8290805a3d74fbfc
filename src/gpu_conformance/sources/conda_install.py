"""A program: `conda_install.py PREFIX SUBDIR SPEC...` installs conda-forge packages. SUBDIR is empty for this host."""

import asyncio
import sys
from pathlib import Path

from rattler import (
    BuildString,
    Gateway,
    GenericVirtualPackage,
    PackageName,
    Platform,
    Version,
    VirtualPackage,
    install,
    solve,
)


async def main(prefix: Path, subdir: str, specs: list[str]) -> None:
    platform = Platform(subdir) if subdir else Platform.current()
    if subdir:
        linux = {"__unix": "0", "__linux": "5.15", "__glibc": "2.36"}
        virtual = [
            GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
            for name, version in linux.items()
        ]
    else:
        virtual = [package.into_generic() for package in VirtualPackage.detect()]
    downloads = prefix.parent / "downloads"
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=downloads / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=virtual,
    )
    await install(records, prefix, cache_dir=downloads / "packages", platform=platform, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
