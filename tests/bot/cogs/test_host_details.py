"""The application's privacy policy and owner, as members and `doctor` show them."""

from tests.process.fake import payloads
from tests.process.game_driver import GameDriver


async def open_privacy_page(host):
    await host.start_bot()
    driver = GameDriver(host)
    [page] = (await driver.run_interaction(driver.invoke_command("privacy"))).ephemeral_messages
    return page


async def test_privacy_page_links_to_policy_and_names_owner(host):
    page = await open_privacy_page(host)
    assert "The bot's host is m1 on Discord." in page.text
    assert page.buttons["Privacy policy"]["url"] == payloads.PORTAL_SETTINGS["privacy_policy_url"]


async def test_privacy_page_names_team_owner_and_doctor_notes_missing_policy(host, monkeypatch):
    member = {"user": payloads.serialize_user(7) | {"username": "_fern_"}, "team_id": "5"}
    member |= {"membership_state": 2, "role": "admin"}
    team = {"id": "5", "name": "Pond", "icon": None, "owner_user_id": "7", "members": [member]}
    monkeypatch.setitem(payloads.PORTAL_SETTINGS, "team", team)
    monkeypatch.setitem(payloads.PORTAL_SETTINGS, "privacy_policy_url", None)
    page = await open_privacy_page(host)
    assert r"The bot's host is \_fern\_ on Discord." in page.text
    assert "Privacy policy" not in page.buttons
    code, lines = await host.run_cli("doctor")
    assert code == 0
    assert lines[-1].startswith("note  privacy policy: none") and "Privacy Policy URL" in lines[-1]


async def test_storage_error_names_the_host_to_tell(host):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    with host.inject_fault("read-only disk"):
        reply_text = (await driver.play_move()).ephemeral_text
    assert "tell the host" in reply_text and "The bot's host is m1 on Discord." in reply_text
