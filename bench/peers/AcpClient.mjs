// The least that talks to an Agent Client Protocol agent. It approves whatever the agent asks.
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"

/** Gives the function that prompts a chat's session, and passes on each piece of the answer. */
export const startAgent = async (file) => {
  const child = spawn(process.execPath, [file], { stdio: ["pipe", "pipe", "inherit"] })
  const [calls, listeners, sessions] = [new Map(), new Map(), new Map()]
  let lastId = 0
  const write = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  const call = (method, params) =>
    new Promise((resolve) => {
      calls.set(++lastId, resolve)
      write({ id: lastId, method, params })
    })

  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, params, result } = JSON.parse(line)
    if (method === undefined) {
      calls.get(id)(result)
      calls.delete(id)
    } else if (id !== undefined) write({ id, result: { outcome: { outcome: "selected", optionId: "allow_once" } } })
    else if (params.update.sessionUpdate === "agent_message_chunk")
      listeners.get(params.sessionId)(params.update.content.text)
  })
  await call("initialize", { protocolVersion: 1 })

  return async (chat, text, onText) => {
    if (!sessions.has(chat)) sessions.set(chat, (await call("session/new", { cwd: ".", mcpServers: [] })).sessionId)
    const sessionId = sessions.get(chat)
    listeners.set(sessionId, onText)
    await call("session/prompt", { sessionId, prompt: [{ type: "text", text }] })
  }
}
