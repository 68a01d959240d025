"""Which proxy, if any, the settings choose for an address. Nothing here connects."""

import pytest
from yarl import URL

from bot.cli.login import NetworkConfig
from bot.config import BotConfig
from bot.exits import ConfigError

API, GATEWAY = URL("https://discord.com/api"), URL("wss://gateway-us-east1-b.discord.gg")


@pytest.mark.parametrize(
    ("exempt", "proxied"),
    [
        ("", [API, GATEWAY]),
        ("localhost, cord.com", [API, GATEWAY]),
        ("localhost, DISCORD.com", [GATEWAY]),
        (".discord.gg", [API]),
        ("*.discord.gg,discord.com:443", []),
        ("*", []),
    ],
)
def test_no_proxy_exempts_host_by_host(exempt, proxied):
    network = NetworkConfig(BotConfig(HTTPS_PROXY="proxy.example:3128", NO_PROXY=exempt))
    proxies_by_url = {url: proxy for url in (API, GATEWAY) if (proxy := network.get_proxy(url))}
    assert proxies_by_url == dict.fromkeys(proxied, URL("http://proxy.example:3128"))


@pytest.mark.parametrize(
    "proxy_url",
    [
        "socks5://me:secret@proxy.example:1080",
        "http://me:secret@proxy.example:port",
        "http://me:12/secret@proxy.example",
        "http://me:12#secret@proxy.example",
        "http://me:secret☂@proxy.example",
        "http://me:secret@",
    ],
)
def test_invalid_proxy_url_error_omits_password(proxy_url):
    with pytest.raises(ConfigError, match="HTTPS_PROXY must be like") as exc_info:
        NetworkConfig(BotConfig(HTTPS_PROXY=proxy_url))
    assert "secret" not in str(exc_info.value)
    assert NetworkConfig(BotConfig(HTTPS_PROXY=proxy_url, NO_PROXY="*")).get_proxy(API) is None


def test_missing_certificate_file_is_reported(tmp_path):
    with pytest.raises(ConfigError, match="SSL_CERT_FILE must be"):
        NetworkConfig(BotConfig(SSL_CERT_FILE=str(tmp_path / "missing.pem")))
