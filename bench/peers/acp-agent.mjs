// A scripted Agent Client Protocol agent. Its prompt is a word, and then what to do before it answers with that word:
//   "q1z"              nothing
//   "q1z write 3000"   three tool calls, and then that many characters of Markdown, six at a time, every 10 ms
//   "q1z act"          ask for an approval, and then run a tool that takes a second and adds the word to a file
import { randomUUID } from "node:crypto"
import { appendFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"

const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
const update = (sessionId, update) => write({ method: "session/update", params: { sessionId, update } })
const say = (sessionId, text) =>
  update(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
const asked = new Map()

const section = (n) => `## Step ${n}

The handler in \`src/orders/${n}.ts\` reads the cart **before** it takes the lock, so two requests can both see the last item.
I moved the read inside the transaction, as [the guide](https://example.com/guide) suggests, and added a test for it.

- The first request now waits for *at most* ${n}0 ms.
- A retry keeps its idempotency key.

\`\`\`ts
const cart = await tx.carts.find(order.cartId)
if (cart.items.length < ${n}) throw new OutOfStock(order.id)
\`\`\`

`

const markdown = (length) => {
  let text = ""
  for (let n = 1; text.length + section(n).length < length; n++) text += section(n)
  return `${text}${"And that is all. ".repeat((length - text.length) / 17)}`
}

const useTool = async (sessionId, kind, work) => {
  const toolCallId = randomUUID()
  const call = { toolCallId, title: `A tool of the kind ${kind}`, kind, rawInput: { path: "src/orders" } }
  update(sessionId, { sessionUpdate: "tool_call", status: "in_progress", ...call })
  await work(call)
  const content = [{ type: "content", content: { type: "text", text: "Its output.\n".repeat(20) } }]
  update(sessionId, { sessionUpdate: "tool_call_update", toolCallId, status: "completed", content })
}

const isApproved = async (sessionId, toolCall) => {
  const id = randomUUID()
  const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
  write({ id, method: "session/request_permission", params: { sessionId, toolCall, options } })
  const { outcome } = await new Promise((resolve) => asked.set(id, resolve))
  return outcome.optionId === "allow_once"
}

const prompt = async ({ sessionId, prompt }) => {
  const [, word, task, length] = /(\w+\d+z)(?: (write|act) ?(\d*))?/.exec(prompt.map(({ text }) => text).join(" "))
  let isDone = task !== "act"
  if (task === "act")
    await useTool(sessionId, "execute", async (call) => {
      isDone = await isApproved(sessionId, call)
      if (isDone) appendFileSync("tool-runs.txt", `${word}\n`)
      if (isDone) await sleep(1000)
    })
  if (task === "write") {
    for (const kind of ["read", "search", "execute"]) await useTool(sessionId, kind, () => sleep(30))
    const began = performance.now()
    for (const [index, chunk] of markdown(Number(length))
      .match(/.{1,6}/gs)
      .entries()) {
      say(sessionId, chunk)
      const wait = began + 10 * index - performance.now()
      if (wait > 0) await sleep(wait)
    }
  }
  say(sessionId, isDone ? word : "It was not approved.")
  return { stopReason: "end_turn" }
}

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
  "session/new": () => ({ sessionId: randomUUID() }),
  "session/prompt": prompt
}

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line)
    if (method === undefined) return asked.get(id)(result)
    const answer = (await methods[method]?.(params)) ?? {}
    if (id !== undefined) write({ id, result: answer })
  })
  .on("close", () => process.exit())
