// The least of an Agent Client Protocol agent: it answers with its prompt.
import { createInterface } from "node:readline"

const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
let sessions = 0

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (method === "session/prompt") {
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: params.prompt[0].text } }
    write({ method: "session/update", params: { sessionId: params.sessionId, update } })
  }
  const results = {
    initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
    "session/new": () => ({ sessionId: `session-${sessions++}` }),
    "session/prompt": () => ({ stopReason: "end_turn" })
  }
  if (id !== undefined) write({ id, result: results[method]?.() ?? {} })
}
