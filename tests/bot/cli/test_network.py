"""Certificates and proxies, against a fake Discord that uses TLS."""

import ssl

import pytest
import trustme

from bot.exits import EXIT_CONFIG, EXIT_FAILURE
from tests.process.fake.gateway import AUTHENTICATION_FAILED
from tests.process.game_driver import GameDriver
from tests.process.host import Host, wait_until
from tests.process.proxy import CREDENTIALS, USERNAME, Proxy


class CountingSSLContext(ssl.SSLContext):
    """Counts the TLS connections that the fake Discord accepts."""

    connections = 0

    def wrap_bio(self, *arguments, **options):
        self.connections += 1
        return super().wrap_bio(*arguments, **options)


@pytest.fixture
def tls(tmp_path):
    authority, context = trustme.CA(), CountingSSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    return context


@pytest.fixture
async def host(tmp_path, tls):
    async with Host.open_host(tmp_path, ssl_context=tls) as host:
        host.settings["SSL_CERT_FILE"] = "authority.pem"
        yield host
    assert host.fake.violations == []
    for process in host.processes:
        assert [process.find_log_lines(secret) for secret in (USERNAME, "s3cret", CREDENTIALS)] == [
            [],
            [],
            [],
        ]


@pytest.fixture
async def proxy(host):
    async with Proxy.open_proxy(host.fake.port) as proxy:
        yield proxy


async def test_untrusted_certificate_is_not_reported_as_network_error(host):
    code, [_, line] = await host.run_cli("run", SSL_CERT_FILE="")
    assert code == EXIT_FAILURE
    assert "doesn't trust the certificate" in line and "network" not in line
    _, lines = await host.run_cli("doctor", SSL_CERT_FILE="")
    assert lines[4].startswith("FAIL") and "set SSL_CERT_FILE" in lines[4]
    assert not host.fake.calls


async def test_system_certificates_are_used_without_python_bundle(host):
    (host.directory / "no bundle").touch()
    await host.start_bot()
    await (await GameDriver.create_with_game(host)).assert_playable()
    _, lines = await host.run_cli("doctor", SSL_CERT_FILE="")
    assert "doesn't trust the certificate" in lines[4]


async def test_proxy_carries_rest_webhooks_and_gateway(host, proxy, tls):
    bot = await host.start_bot(https_proxy=proxy.url, NO_PROXY="localhost")
    driver = await GameDriver.create_with_game(host)
    await driver.assert_playable()
    [session] = host.fake.gateway.sessions.values()
    assert session.request.transport.get_extra_info("peername")[1] in proxy.tunnel_ports
    await wait_until(lambda: bot.find_log_lines("emoji loaded"))
    assert tls.connections == len(proxy.tunnel_ports)

    proxy.forced_status = 407  # the library logs this failure whole, with its traceback
    proxy.abort_connections()
    await wait_until(lambda: bot.find_log_lines("HTTP 407"))


async def test_no_proxy_host_bypasses_proxy(host, proxy):
    await host.start_bot(HTTPS_PROXY=proxy.url, no_proxy="localhost,127.0.0.1")
    await (await GameDriver.create_with_game(host)).assert_playable()
    assert not proxy.tunnel_ports


async def test_proxy_rejection_is_reported_with_remedy(host, proxy):
    code, [_, line] = await host.run_cli("run", HTTPS_PROXY=proxy.url.replace("pond", "lake"))
    assert code == EXIT_CONFIG
    assert f"proxy at 127.0.0.1:{proxy.port} requires a valid username and password" in line
    proxy.forced_status = 403
    code, lines = await host.run_cli("doctor", HTTPS_PROXY=proxy.url)
    assert code == EXIT_CONFIG
    assert "have it allow discord.com" in lines[4]


async def test_run_retries_until_proxy_is_ready(host, proxy):
    proxy.forced_status = "garbled"
    host.override_constants({"bot.cli.login.MAX_RETRY_DELAY": 0.2})
    bot = await host.launch_process("run", HTTPS_PROXY=proxy.url)
    await wait_until(lambda: bot.find_log_lines("check that it is running, and HTTPS_PROXY"))
    proxy.forced_status = 502
    await wait_until(lambda: bot.find_log_lines("can't reach Discord (HTTP 502)"))
    proxy.forced_status = None
    await wait_until(lambda: bot.find_log_lines(" ready: "))
    assert bot.find_log_lines(" ERROR ") == []


async def test_resume_rejected_with_4004_exits_78_and_names_the_token(host):
    bot, gateway = await host.start_bot(), host.fake.gateway
    await wait_until(lambda: bot.find_log_lines(" ready: "))
    gateway.resume_close_code = AUTHENTICATION_FAILED
    gateway.abort_connections()
    await wait_until(lambda: not bot.running or gateway.resumes > 1)
    assert gateway.resumes == 1
    assert await bot.wait_for_exit() == EXIT_CONFIG
    assert "Discord rejected DISCORD_TOKEN" in bot.lines[-1]
