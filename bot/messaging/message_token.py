"""Edits and deletes a message through an interaction token."""

from dataclasses import dataclass
from typing import Any

import discord

from bot.messaging.calls import call_discord
from bot.messaging.initial_response import InitialResponse


@dataclass(frozen=True, slots=True)
class MessageToken:
    """An interaction, and a message that its token can edit or delete."""

    interaction: discord.Interaction
    message_id: int
    is_original: bool
    initial_response: InitialResponse | None = None
    """Set for a clicked message. It must finish before the token can edit or delete."""

    @property
    def is_usable(self) -> bool:
        """Whether the interaction's token can still edit or delete the message `message_id`.

        It can't if the initial response failed or created a new message. Token expiry is not
        checked.
        """
        response = self.initial_response
        return not (response and (response.error or response.created_message_id))

    async def edit_message(self, options: dict[str, Any]) -> discord.Message:
        if self.is_original:
            return await self.interaction.edit_original_response(**options)
        return await self.interaction.followup.edit_message(self.message_id, **options)

    async def delete_message(self) -> None:
        if self.is_original:
            await call_discord(self.interaction.delete_original_response)
        else:
            await call_discord(lambda: self.interaction.followup.delete_message(self.message_id))
