"""Routing of a component interaction to its handler, by its custom id alone."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, Concatenate

import discord

from bot.interactions import routes
from bot.interactions.context import Context
from bot.interactions.custom_ids import PREFIX, Route
from bot.interactions.dispatch import dispatch_interaction, has_auto_defer
from gentle_rain.sessions.models import SessionRef

type HandlerMethod[C, **P] = Callable[Concatenate[C, Context, P], Awaitable[None]]

SMOKE_TEST_PREFIX = "rain-doctor:"
"""`gentle-rain doctor` answers these buttons itself, perhaps beside the running bot."""
ROUTE_ATTRIBUTE = "__route__"
"""The attribute in which `button` stores a method's route."""


def button[C, **P](
    route: Route[P], *, cooldown: str | None = None, open_channel: bool = False
) -> Callable[[HandlerMethod[C, P]], HandlerMethod[C, P]]:
    """Return a decorator that makes a Cog's method handle the custom ids of `route`.

    Every call of the method raises `UserError` if the user exceeds the rate limit `cooldown`, a key
    of `USES_PER_WINDOW`, or if `open_channel` is set and the channel is a locked thread. The
    interaction is deferred before the method runs, unless the method is marked with `auto_defer`.
    """

    def decorate(method: HandlerMethod[C, P]) -> HandlerMethod[C, P]:
        @wraps(method)
        async def check_and_call(
            cog: C, ctx: Context, /, *args: P.args, **kwargs: P.kwargs
        ) -> None:
            if open_channel:
                ctx.require_open_channel()
            if cooldown:
                ctx.check_cooldown(cooldown)
            if not has_auto_defer(check_and_call):  # the caller may be an `auto_defer` handler
                await ctx.defer_response()
            await method(cog, ctx, *args, **kwargs)

        setattr(check_and_call, ROUTE_ATTRIBUTE, route)
        return check_and_call

    return decorate


class Router:
    """Sends each button click or menu selection to the Cog method that handles its custom id."""

    def __init__(self) -> None:
        self._routes: dict[str, Route[...]] = {}
        self._handlers: dict[str, Callable[..., Awaitable[None]]] = {}

    def add_handler(self, route: Route[...], handler: Callable[..., Awaitable[None]]) -> None:
        """Bind `handler` to `route`. Raise `ValueError` if its verb already has a handler."""
        if route.verb in self._routes:
            raise ValueError(f"the verb {route.verb!r} already has a handler")
        self._routes[route.verb], self._handlers[route.verb] = route, handler

    def remove_handler(self, route: Route[...]) -> None:
        """Unbind `route`, so that its custom ids go to `routes.UNKNOWN`."""
        del self._routes[route.verb], self._handlers[route.verb]

    async def call_handler[**P](
        self, ctx: Context, route: Route[P], /, *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Call the handler of `route`, whichever Cog owns it."""
        await self._handlers[route.verb](ctx, *args, **kwargs)

    async def route_component(self, interaction: discord.Interaction) -> None:
        """Decode the custom id of `interaction`, and dispatch the interaction to its handler."""
        data = dict(interaction.data or {})
        custom_id, selected_values = str(data.get("custom_id")), data.get("values")
        if custom_id.startswith(SMOKE_TEST_PREFIX):
            return
        if isinstance(selected_values, list) and selected_values:
            # A string select's value is a whole custom id. A role or channel select's value is
            # appended to the component's custom id.
            is_string_select = (
                data.get("component_type") == discord.ComponentType.string_select.value
            )
            custom_id = selected_values[0] if is_string_select else custom_id + selected_values[0]
        route, arguments = self._parse_custom_id(custom_id)
        await dispatch_interaction(
            interaction,
            f"tap:{route.verb}",
            lambda ctx: self.call_handler(ctx, route, *arguments),
            next((value for value in arguments if isinstance(value, SessionRef)), None),
            defer_first=not has_auto_defer(self._handlers.get(route.verb)),
        )

    def _parse_custom_id(self, custom_id: str) -> tuple[Route[...], list[Any]]:
        """Return the route and arguments of `custom_id`, or `(routes.UNKNOWN, [])` if invalid."""
        verb, *parts = custom_id.removeprefix(f"{PREFIX}:").split(":")
        try:
            return self._routes[verb], self._routes[verb].parse_arguments(parts)
        except ValueError, LookupError:
            return routes.UNKNOWN, []
