// memskill's plugin for OpenCode. `memskill install opencode` writes this file, and replaces any edit to it.
import { spawn } from "node:child_process"

const COMMAND = ["memskill"]
const TIMEOUT_MS = 10_000
const ASKING_TIMEOUT_MS = 2_000
const HELD_TOOLS = ["bash", "shell", "write", "apply_patch", "patch"]

// Resolves to text for the model, often none. It never rejects: memory must not be in the way.
function hook(event, payload) {
  return new Promise((resolve) => {
    const child = spawn(COMMAND[0], [...COMMAND.slice(1), "hook", "opencode", event], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    })
    let output = ""
    const timer = setTimeout(() => {
      child.kill()
      finish()
    }, TIMEOUT_MS)
    function finish() {
      clearTimeout(timer)
      try {
        const { context } = JSON.parse(output)
        resolve(typeof context === "string" ? context : "")
      } catch {
        resolve("")
      }
    }
    child.on("error", finish).on("close", finish)
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => "")
}

const quietly = (handler) => (input, output) => handler(input, output).catch(() => {})

// OpenCode orders a message's parts by id, so ours takes the time of the last one and the highest ending.
function idAfter(parts) {
  const last = parts.map((part) => part.id).sort().at(-1)
  return `${last.slice(0, 16)}zzzzzz${Math.random().toString(36).slice(2, 10).padEnd(8, "0")}`
}

// The data of a request to OpenCode, or nothing if it fails or is late: the turn still has to go on.
async function ask(request) {
  let timer
  try {
    const late = new Promise((_, reject) => (timer = setTimeout(reject, ASKING_TIMEOUT_MS)))
    return (await Promise.race([request(), late])).data
  } catch {
    return undefined
  } finally {
    clearTimeout(timer)
  }
}

const textOf = (parts) =>
  parts
    .filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => part.text)
    .join("\n")

// The event names only the session, so the answer is asked for.
async function lastAnswer(client, id) {
  const last = (await ask(() => client.session.messages({ path: { id }, query: { limit: 1 } })))?.at(-1)
  // After a prompt that got no answer, an earlier one is not this turn's. Nor is a compaction's summary an answer.
  return (last?.info.role === "assistant" && !last.info.summary && textOf(last.parts)) || undefined
}

// By session: its parent, which only a subagent's has, and the command that was typed for its next message.
const parents = new Map()
const commands = new Map()

async function parentOf(client, id) {
  if (!parents.has(id)) {
    const session = await ask(() => client.session.get({ path: { id } }))
    if (session) parents.set(id, session.parentID)
  }
  return parents.get(id)
}

// Only an error keeps a call from running, and the model reads its message.
async function hold(call) {
  const reason = HELD_TOOLS.includes(call.tool_name) && (await hook("tool.execute.before", call))
  if (reason) throw new Error(reason)
}

const forVersion1 = async ({ client, directory }) => ({
  // The message will hold the command's template, which the user did not type.
  "command.execute.before": quietly(async (input) => {
    commands.set(input.sessionID, `/${input.command} ${input.arguments ?? ""}`)
  }),

  // Text goes into the stored message or tool result, where it stays for the rest of the conversation.
  "chat.message": quietly(async (input, { message, parts }) => {
    const prompt = commands.get(input.sessionID) ?? textOf(parts)
    commands.delete(input.sessionID)
    const parent_id = await parentOf(client, input.sessionID)
    const text = await hook("chat.message", { session_id: input.sessionID, parent_id, cwd: directory, prompt })
    if (!text) return
    parts.push({ id: idAfter(parts), sessionID: input.sessionID, messageID: message.id, type: "text", text, synthetic: true })
  }),

  "tool.execute.before": (input, output) =>
    hold({ session_id: input.sessionID, cwd: directory, tool_name: input.tool, tool_input: output.args ?? {} }),

  "tool.execute.after": quietly(async (input, output) => {
    // An MCP tool's result has another shape, and nothing to recall for.
    if (typeof output.output !== "string") return
    const text = await hook("tool.execute.after", {
      session_id: input.sessionID,
      cwd: directory,
      tool_name: input.tool,
      tool_input: input.args ?? {},
      tool_response: output.output,
      exit_code: output.metadata?.exit,
    })
    if (text) output.output += `\n\n${text}`
  }),

  event: quietly(async ({ event }) => {
    const session = event.type.startsWith("session.") && event.properties.info
    if (session) parents.set(session.id, session.parentID)
    if (!["session.compacted", "session.idle", "session.deleted"].includes(event.type)) return
    const id = event.properties.sessionID ?? event.properties.info?.id
    const answer = event.type === "session.idle" ? await lastAnswer(client, id) : undefined
    const parent_id = await parentOf(client, id)
    await hook(event.type, { session_id: id, parent_id, cwd: directory, last_assistant_message: answer })
  }),
})

async function forVersion2({ session, tool, event, location }) {
  // OpenCode 1 may call this too, with none of these.
  if (!session?.hook || !tool?.hook) return
  const about = async (sessionID) => {
    const info = await session.get({ sessionID }).catch(() => undefined)
    return { session_id: sessionID, parent_id: info?.parentID, cwd: location.directory }
  }
  const callOf = (call) => ({
    session_id: call.sessionID,
    cwd: location.directory,
    tool_name: call.tool,
    tool_input: call.input ?? {},
  })
  // The sessions whose turn has not been ended yet. Events come from those of other projects too.
  const working = new Set()
  // By session: the core after a compaction. OpenCode stores our message, but sends it one request late.
  const late = new Map()

  // The text is stored beside the message, so the user's own words stay as they were typed.
  await session.hook("prompt", quietly(async (input) => {
    working.add(input.sessionID)
    const text = await hook("chat.message", { ...(await about(input.sessionID)), prompt: input.prompt.text })
    if (text) input.metadata = { ...input.metadata, memskill: `\n\n${text}` }
  }))

  await session.hook("context", quietly(async ({ sessionID, messages }) => {
    const give = (message, text) => {
      if (text && !message.content.some((part) => part.text === text)) message.content.push({ type: "text", text })
    }
    for (const message of messages) give(message, message.metadata?.memskill)
    const core = late.get(sessionID)
    late.delete(sessionID)
    if (core && !messages.some(({ content }) => content.some((part) => part.text === core))) {
      give(messages.findLast(({ role }) => role === "user"), `\n\n${core}`)
    }
  }))

  await session.hook("compaction", quietly(async ({ sessionID }) => {
    const text = await hook("session.compacted", { ...(await about(sessionID)), takes_context: true })
    if (!text) return
    late.set(sessionID, text)
    await session.synthetic({ sessionID, text, resume: false })
  }))

  await tool.hook("execute.before", (call) => hold(callOf(call)))

  await tool.hook("execute.after", quietly(async (call) => {
    const { content, metadata } = call.result ?? {}
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content
    if (!parts) return
    const outcome = { tool_response: textOf(parts), exit_code: metadata?.exit }
    const text = await hook("tool.execute.after", { ...callOf(call), ...outcome })
    if (text) call.result = { ...call.result, content: [...parts, { type: "text", text }] }
  }))

  const endTurn = quietly(async ({ sessionID }) => {
    working.delete(sessionID)
    const last = (await session.context({ sessionID }).catch(() => [])).at(-1)
    const answer = (last?.type === "assistant" && textOf(last.content)) || undefined
    await hook("session.idle", { ...(await about(sessionID)), last_assistant_message: answer })
  })
  // `opencode run` waits for this hook, and not for an event. But only an event tells of a turn that was cut short.
  await session.hook("experimental.idle", endTurn).catch(() => {})
  const leaving = new AbortController()
  quietly(async () => {
    for await (const { type, data } of event.subscribe({ signal: leaving.signal })) {
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type) && working.has(data.sessionID)) endTurn(data)
    }
  })()
  return () => leaving.abort()
}

export default { id: "memskill", server: forVersion1, setup: forVersion2 }
