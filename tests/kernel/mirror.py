"""A small signed Debian mirror in a folder."""

import hashlib
import shutil
import subprocess
from email.utils import formatdate

import pytest

MARKS = [pytest.mark.needs("apt-get", "dpkg-deb", "gpg", "gpg-agent"), pytest.mark.full]
OLD, NEW = "6.1.0-1-cloud-amd64", "6.1.0-2-cloud-amd64"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, timeout=120, **options).stdout


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


class Mirror:
    def __init__(self, folder, gpg):
        self.folder, self.gpg = folder, gpg
        self.main, self.security = (f"file:{folder / name}" for name in ("debian", "debian-security"))

    def publish(self, suite, release=None, signer="archive", origin="Debian", packages=None):
        """Replaces all that the suite has."""
        root = self.folder / ("debian-security" if suite.endswith("-security") else "debian")
        shutil.rmtree(root / "pool" / suite, ignore_errors=True)
        packages = packages or (self._packages(release) if release else {})
        index = "".join(self._build(root, suite, release, name, *parts) for name, parts in packages.items())
        put(root / "dists" / suite / "main/binary-amd64/Packages", index)
        listing = (
            f"Origin: {origin}\nCodename: {suite}\nDate: {formatdate(usegmt=True)}\n"
            "Architectures: amd64\nComponents: main\nSHA256:\n"
            f" {hashlib.sha256(index.encode()).hexdigest()} {len(index)} main/binary-amd64/Packages\n"
        )
        signed = run(*self.gpg, "--local-user", signer, "--clearsign", input=listing.encode())
        (root / "dists" / suite / "InRelease").write_bytes(signed)

    def _packages(self, release):
        tree = f"usr/src/linux-headers-{release}"
        headers = {
            f"{tree}/Makefile": "include /usr/src/common/Makefile",
            f"{tree}/.kernelvariables": "CC = gcc-12",
        }
        return {
            "linux-image-cloud-amd64": (f"linux-image-{release}", {}),
            f"linux-image-{release}": ("kmod", {f"boot/vmlinuz-{release}": release}),
            f"linux-headers-{release}": ("linux-headers-common, linux-compiler-gcc-12-x86", headers),
            "linux-headers-common": ("make", {"usr/src/common/Makefile": "all:"}),
        }

    def _build(self, root, suite, release, name, depends, files):
        control = (
            f"Package: {name}\nVersion: {release.removesuffix('-cloud-amd64')}\nArchitecture: amd64\n"
            f"Depends: {depends}\nMaintainer: nobody\nDescription: none\n"
        )
        folder, package = root / "pool" / suite / name, root / "pool" / suite / f"{name}.deb"
        for path, text in {"DEBIAN/control": control, **files}.items():
            put(folder / path, text)
        run("dpkg-deb", "--build", "--nocheck", "-Znone", folder, package)
        data = package.read_bytes()
        digest = hashlib.sha256(data).hexdigest()
        return f"{control}Filename: {package.relative_to(root)}\nSize: {len(data)}\nSHA256: {digest}\n\n"
