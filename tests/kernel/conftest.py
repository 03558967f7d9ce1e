import pytest
from kernel.mirror import OLD, Mirror, put, run

from cowcheck.core.errors import MissingTool
from cowcheck.linux.boot import apt, versions
from cowcheck.linux.boot.machine import Guest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` has only this one kernel."""
    for item in items:
        if (
            hasattr(item, "callspec")
            and "guest" in item.fixturenames
            and item.callspec.params["version"] != "6.12"
        ):
            item.add_marker(pytest.mark.full)


@pytest.fixture(params=versions.VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def guest(version):
    try:
        return Guest(versions.fetch(version))
    except MissingTool as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="module")
def gpg(tmp_path_factory):
    home = f"--homedir={tmp_path_factory.mktemp('gpg')}"
    command = ("gpg", home, "--batch", "--passphrase=")
    for owner in ("archive", "stranger"):
        run(*command, "--quick-generate-key", owner, "ed25519", "sign")
    yield command
    run("gpgconf", home, "--kill", "gpg-agent")


@pytest.fixture
def system(tmp_path, monkeypatch):
    """The folder that apt takes for the root of the system. It has no sources."""
    root = tmp_path / "system"
    for folder in ("etc/apt/apt.conf.d", "etc/apt/sources.list.d", "var/lib/apt/lists", "var/cache/apt"):
        (root / folder).mkdir(parents=True)
    put(tmp_path / "apt.conf", f'Dir "{root}"; APT::Sandbox::User "root";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("COWCHECK_CACHE", str(tmp_path / "a cache"))
    monkeypatch.delenv("COWCHECK_DEBIAN_MIRROR", raising=False)
    return root


@pytest.fixture
def mirror(tmp_path, system, gpg, monkeypatch):
    """It has the kernel OLD, and the system, a Debian 13, names it as its source."""
    mirror = Mirror(tmp_path / "mirror", gpg)
    mirror.publish("bookworm", OLD)
    for suite in ("bookworm-updates", "bookworm-security", "trixie"):
        mirror.publish(suite)
    monkeypatch.setattr(apt, "KEYRING", tmp_path / "keys.gpg")
    apt.KEYRING.write_bytes(run(*gpg, "--export", "archive"))
    put(system / "etc/apt/sources.list", f"deb [signed-by={apt.KEYRING}] {mirror.main} trixie main\n")
    return mirror
