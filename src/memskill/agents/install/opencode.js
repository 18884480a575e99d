// memskill's plugin for OpenCode. `memskill install opencode` writes this file, and replaces any edit to it.
import { spawn } from "node:child_process"

const COMMAND = ["memskill"]
const TIMEOUT_MS = 10_000
const ANSWER_TIMEOUT_MS = 2_000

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

// The event names only the session, so the answer is asked for. Without one, the turn still has to end.
async function lastAnswer(client, id) {
  let timer
  try {
    const late = new Promise((_, reject) => (timer = setTimeout(reject, ANSWER_TIMEOUT_MS)))
    const { data } = await Promise.race([client.session.messages({ path: { id }, query: { limit: 1 } }), late])
    // After a prompt that got no answer, an earlier one is not this turn's. Nor is a compaction's summary an answer.
    const { info, parts } = data.at(-1)
    if (info.role !== "assistant" || info.summary) return undefined
    const said = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    return said.map((part) => part.text).join("\n") || undefined
  } catch {
    return undefined
  } finally {
    clearTimeout(timer)
  }
}

export const Memskill = async ({ client, directory }) => ({
  // Text goes into the stored message or tool result, where it stays for the rest of the conversation.
  "chat.message": quietly(async (input, { message, parts }) => {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
    if (!typed.length) return
    const prompt = typed.map((part) => part.text).join("\n")
    const text = await hook("chat.message", { session_id: input.sessionID, cwd: directory, prompt })
    if (!text) return
    parts.push({ id: idAfter(parts), sessionID: input.sessionID, messageID: message.id, type: "text", text, synthetic: true })
  }),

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
    if (!["session.compacted", "session.idle", "session.deleted"].includes(event.type)) return
    const id = event.properties.sessionID ?? event.properties.info?.id
    const answer = event.type === "session.idle" ? await lastAnswer(client, id) : undefined
    await hook(event.type, { session_id: id, cwd: directory, last_assistant_message: answer })
  }),
})
