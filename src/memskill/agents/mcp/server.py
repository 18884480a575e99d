"""Serving tools over standard input and output, on the official SDK."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Sequence
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from memskill import Vault
from memskill.agents.keeper import HookKeeper, Keeper
from memskill.agents.mcp import memos, tools
from memskill.agents.mcp.tool import Tool
from memskill.errors import MemskillError, NoVaultError, UsageError
from memskill.version import VERSION


def described(tool: Tool) -> types.Tool:
    writes = {} if tool.read_only else {"destructive_hint": tool.destructive, "idempotent_hint": tool.idempotent}
    hints = types.ToolAnnotations.model_validate(
        {"read_only_hint": tool.read_only, "open_world_hint": tool.open_world} | writes
    )
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def text_result(text: str, **more: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **more)


def _call(keeper: Keeper, offered: Sequence[Tool], name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    try:
        tool = next((each for each in offered if each.name == name), None)
        if tool is None:
            raise UsageError(f"There is no tool {name!r}. The tools are: {', '.join(each.name for each in offered)}.")
        with keeper.vault() as vault:
            result = tool.run(vault, tool.checked(arguments))
    except NoVaultError as error:
        return text_result(f"{error} Ask the user before you make one.", is_error=True)
    except MemskillError as error:
        return text_result(str(error), is_error=True)
    except OSError as error:
        return text_result(f"{error.filename}: {error.strerror}. Ask the user to run `memskill doctor`.", is_error=True)
    # Some clients show the model only the text and some only the structure, so each is complete.
    return (
        text_result(result)
        if isinstance(result, str)
        else text_result(json.dumps(result, ensure_ascii=False), structured_content=result)
    )


def build(keeper: HookKeeper, compat: str | None) -> Server[Any]:
    offered, instructions = (memos.TOOLS, memos.INSTRUCTIONS) if compat else (tools.TOOLS, tools.INSTRUCTIONS)
    # Switched off, it offers nothing, rather than fail and have the client report that.
    if os.environ.get("MEMSKILL_DISABLE", "0") not in ("", "0"):
        return Server("memskill", version=VERSION, on_list_tools=_lister(()))

    async def call(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(_call, keeper, offered, params.name, params.arguments or {})

    keeper.start()
    return Server(
        "memskill", version=VERSION, instructions=instructions, on_list_tools=_lister(offered), on_call_tool=call
    )


def _lister(offered: Sequence[Tool]) -> Any:
    async def list_tools(_: Any, __: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[described(tool) for tool in offered])

    return list_tools


async def _converse(server: Server[Any]) -> None:
    """Each `initialize` begins a new connection.

    Copilot tries the newer protocol first, and falls back to `initialize` if the server is slow to start. The SDK
    would refuse that on the same connection, and the agent would have no tools.
    """
    async with stdio_server() as (incoming, outgoing), outgoing, anyio.create_task_group() as connections:

        def connect() -> MemoryObjectSendStream[Any]:
            send, receive = anyio.create_memory_object_stream[Any]()
            connections.start_soon(server.run, receive, outgoing.clone(), server.create_initialization_options())
            return send

        current = connect()
        async for each in incoming:
            if isinstance(each, SessionMessage) and getattr(each.message, "method", "") == "initialize":
                current.close()
                current = connect()
            await current.send(each)
        current.close()


def serve(keeper: HookKeeper, compat: str | None) -> None:
    Vault.share_model()

    def leave(*_: object) -> None:
        # At once: a change that is under way is whole or absent, and a thread may be deep in the model.
        keeper.close()
        os._exit(0)

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), leave)

    try:
        anyio.run(_converse, build(keeper, compat))
    finally:
        keeper.close()
    leave()
