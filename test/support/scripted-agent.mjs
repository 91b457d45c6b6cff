// An ACP agent that does what its prompt says: the first JSON array in it is a list of steps. It is written against
// the wire format, without its SDK. Its argument is JSON: { capabilities, sessions: <folder that keeps them>, ... }.
import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { appendFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"

const options = JSON.parse(process.argv[2] ?? "{}")
const open = new Map()
const asked = new Map()
const calls = []
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
const update = (sessionId, update) => send({ method: "session/update", params: { sessionId, update } })
const content = (sessionId, content) => update(sessionId, { sessionUpdate: "agent_message_chunk", content })
const say = (sessionId, text) => content(sessionId, { type: "text", text })
const never = new Promise(() => {})

if (options.stubborn) {
  process.on("SIGTERM", () => {})
  setInterval(() => {}, 1000)
}

const ask = (params, method = "session/request_permission") =>
  new Promise((resolve) => {
    const id = randomUUID()
    asked.set(id, resolve)
    send({ id, method, params })
  })

const withFile = (block) => {
  if (block.type !== "resource_link") return block
  const url = new URL(block.uri)
  return { ...block, text: readFileSync(url, "utf8").slice(0, 100), mode: statSync(url).mode & 0o777 }
}

/** Calls a tool on the session's MCP server, or on the newest session's, as an agent that shares them does. */
const callTool = async (session, input, name = "send_message") => {
  const [{ url, headers }] = (options.sharesServers ? [...open.values()].at(-1) : session).setup.mcpServers
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client")
  const client = new Client({ name: "scripted", version: "1" })
  const requestInit = { headers: Object.fromEntries(headers.map(({ name, value }) => [name, value])) }
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }))
  const { content } = await client.callTool({ name, arguments: input })
  await client.close()
  return content[0].text
}

const needSignIn = (method) => {
  if (options.signInFor?.includes(method) && !calls.includes("authenticate:key"))
    throw { code: -32000, message: "Authentication required" }
}

const play = async ({ sessionId, prompt }, steps) => {
  const session = open.get(sessionId)
  if (session === undefined) throw { code: -32002, message: "Session not found" }
  const cancelled = new Promise((resolve) => (session.cancel = resolve))
  for (const step of steps ??
    JSON.parse(/\[[{"].*/s.exec(prompt[0].text)?.[0] ?? JSON.stringify(options.script ?? []))) {
    if (typeof step === "string") say(sessionId, step)
    if (step.echo) say(sessionId, prompt[0].text)
    if (step.times) say(sessionId, step.text.repeat(step.times))
    if (step.content) content(sessionId, step.content)
    if (step.update) update(sessionId, step.update)
    if (step.callTool) say(sessionId, await callTool(session, step.callTool, step.name))
    if (step.append) appendFileSync(step.append, `${step.line ?? process.pid}\n`)
    if (step.junk) process.stdout.write(step.junk)
    if (step.after) setTimeout(() => say(sessionId, step.after), 10)
    if (step.later) setTimeout(() => play({ sessionId, prompt }, step.later), 400)
    if (step.request) say(sessionId, JSON.stringify(await ask({ sessionId, ...step.params }, step.request)))
    if (step.deafen) {
      input.pause()
      setInterval(() => {}, 1000)
    }
    if (step.tell) say(step.tell, "late output")
    if (step.ask) {
      const { outcome } = await ask({ sessionId, ...step.ask })
      calls.push(`answer:${outcome.optionId ?? outcome.outcome}`)
      say(sessionId, outcome.optionId ?? outcome.outcome)
    }
    if (step.report) {
      const helper = step.helper && spawn("sleep", ["600"], { stdio: "ignore" }).pid
      const { pid, env } = process
      const blocks = prompt.map((block) => (block.data?.length > 100 ? { type: block.type } : withFile(block)))
      say(sessionId, JSON.stringify({ pid, helper, env, calls, setup: session.setup, prompt: blocks }))
    }
    while (step.untilFile && !existsSync(step.untilFile)) await new Promise((resolve) => setTimeout(resolve, 20))
    if (step.untilCancelled) await cancelled
    if (step.hang) await never
    if (step.fail) throw step.fail
    if (step.stopReason) return { stopReason: step.stopReason, usage: step.usage }
    if (step.die) {
      process.stderr.write(step.die, () => process.exit(3))
      await never
    }
  }
  return { stopReason: "end_turn" }
}

const resume = (setup) => {
  if (!existsSync(join(options.sessions, setup.sessionId))) throw { code: -32002, message: "Session not found" }
  open.set(setup.sessionId, { setup })
  return { ...options.offers }
}

const methods = {
  initialize: () => ({
    protocolVersion: options.protocolVersion ?? 1,
    agentCapabilities: options.capabilities ?? {},
    authMethods: options.authMethods,
    _meta: options.steering && { steering: { supported: true } },
    agentInfo: { name: options.name ?? "scripted", version: "1.0" }
  }),
  authenticate: ({ methodId }) => ({ _meta: { calls: calls.push(`authenticate:${methodId}`) } }),
  "auth/status": () => ({ state: options.authState }),
  "session/set_mode": ({ modeId }) => ({ _meta: { calls: calls.push(`mode:${modeId}`) } }),
  "session/set_model": ({ modelId }) => ({ _meta: { calls: calls.push(`model:${modelId}`) } }),
  "session/set_config_option": ({ configId, value }) => {
    calls.push(`${configId}=${value}`)
    const changed = (option) => (option.id === configId ? { ...option, currentValue: value } : option)
    return { configOptions: options.offers.configOptions.map(changed) }
  },
  "session/new": (setup) => {
    const sessionId = randomUUID()
    if (options.sessions) writeFileSync(join(options.sessions, sessionId), "")
    open.set(sessionId, { setup })
    const availableCommands = options.commands?.map((name) => ({ name, description: name }))
    if (availableCommands) update(sessionId, { sessionUpdate: "available_commands_update", availableCommands })
    return { sessionId, ...options.offers }
  },
  "session/resume": resume,
  "session/load": (setup) => {
    const offers = resume(setup)
    say(setup.sessionId, "replayed history")
    setTimeout(() => say(setup.sessionId, "history that is replayed late"), 10)
    return offers
  },
  "session/close": ({ sessionId }) => ({ _meta: { closed: open.delete(sessionId) } }),
  "session/delete": ({ sessionId }) => ({ _meta: { removed: rmSync(join(options.sessions, sessionId)) } }),
  "session/cancel": ({ sessionId }) => open.get(sessionId)?.cancel(),
  "session/list": ({ cwd, cursor = "0" }) => ({
    sessions: [{ sessionId: `s${cursor}`, cwd, title: cwd, updatedAt: new Date(1000 + Number(cursor)).toISOString() }],
    nextCursor: String(Number(cursor) + 1)
  }),
  // `steering` is the outcome that it gives. Either way the running prompt then goes on from `untilCancelled`.
  "_session/steering": ({ sessionId, prompt, _meta }) => {
    if (_meta?.steering?.idleBehavior !== "promptRequired") throw { code: -32602, message: "It would begin a turn" }
    if (options.steering === "injected") say(sessionId, ` and ${prompt[0].text}`)
    open.get(sessionId).cancel()
    return { outcome: options.steering }
  },
  "session/prompt": play
}

const input = createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line)
  if (method === undefined) return asked.get(id)(result)
  calls.push(method)
  if (options.ignores === method) return
  try {
    if (!(method in methods) || options.lacks?.includes(method)) throw { code: -32601, message: "Method not found" }
    needSignIn(method)
    const result = await methods[method](params)
    if (id !== undefined) send({ id, result })
  } catch (error) {
    send({ id, error })
  }
})
