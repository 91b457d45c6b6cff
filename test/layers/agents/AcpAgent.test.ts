import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Logger, TestClock } from "effect"
import { vi } from "vitest"
import * as AcpAgent from "../../../src/layers/agents/acp/AcpAgent.js"
import { Agent } from "../../../src/services/Agent.js"
import { openSession, reportOf, scratchFolder, scriptedAgent, turnOf } from "../../support/AgentTurns.js"

const quiet = Logger.remove(Logger.defaultLogger)
const capabilities = { promptCapabilities: { image: true }, mcpCapabilities: { http: true } }
const server = (type: "http" | "sse", name: string) => ({ type, name, url: "http://127.0.0.1:1", headers: [] })

let cwd = ""
const scripted = Layer.unwrapScoped(
  Effect.map(scratchFolder, (folder) => {
    cwd = folder
    return AcpAgent.layer({
      ...scriptedAgent({ capabilities }),
      cwd,
      env: { MODEL_KEY: "sk-very-secret" },
      protectedPaths: [join(cwd, "state.db")],
      mcpServers: ({ sessionKey }) => [server("http", sessionKey), server("sse", "unsupported")]
    })
  })
)

const turn = (...args: Parameters<typeof turnOf> extends [unknown, unknown, ...infer Rest] ? Rest : never) =>
  Effect.flatMap(Agent, (agent) => Effect.map(openSession(agent), (id) => ({ id, ...turnOf(agent, id, ...args) })))

const tool = { sessionUpdate: "tool_call", toolCallId: "t", title: "Run ls", kind: "execute" }
const ask = (...kinds: Array<string>) => ({
  ask: {
    toolCall: { toolCallId: "t", title: "Delete", rawInput: { command: "rm -r build" } },
    options: kinds.map((kind) => ({ kind, optionId: kind, name: kind }))
  }
})
const anyWay = ask("allow_always", "reject_always", "allow_once", "reject_once")

const withAgent = Effect.provide(Layer.merge(scripted, quiet))

describe("an ACP agent", () => {
  it.effect("reports text and tool calls in order, with a paragraph break between, and no thoughts", () =>
    Effect.gen(function* () {
      const finish = { update: { sessionUpdate: "tool_call_update", toolCallId: "t", status: "completed" } }
      const thought = { update: { sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "hmm" } } }
      const { run, events } = yield* turn([thought, "Look", "ing.", { update: tool }, finish, finish, "Done."])
      expect(yield* run).toBe("Looking.\n\nDone.")
      const call = { toolCallId: "t", title: "Run ls", kind: "execute" }
      expect(events.slice(-3, -1)).toEqual([
        { type: "tool_call", toolCall: { ...call, status: "pending" } },
        { type: "tool_call", toolCall: { ...call, status: "completed" } }
      ])
      expect(yield* (yield* turn([{ update: tool }, "Done."])).run).toBe("Done.")
    }).pipe(withAgent)
  )

  it.effect("gets a permission for one call only, after that call has been reported", () =>
    Effect.gen(function* () {
      const answer = Effect.succeed("approved" as const)
      const approved = yield* turn([anyWay], { answer })
      expect(yield* approved.run).toBe("allow_once")
      expect(approved.events.slice(0, 2)).toMatchObject([
        { type: "tool_call" },
        { type: "permission", title: "Delete", detail: "command: rm -r build" }
      ])
      expect(yield* (yield* turn([anyWay], { answer: Effect.succeed("denied") })).run).toBe("reject_once")
      expect(yield* (yield* turn([ask("allow_always", "reject_always")], { answer })).run).toBe("cancelled")
    }).pipe(withAgent)
  )

  it.effect("asks with all that is known of the call, whichever message and field told of it", () =>
    Effect.gen(function* () {
      const asked = (toolCall, ...earlier) =>
        Effect.gen(function* () {
          const updates = earlier.map((more) => ({ update: { ...tool, title: "Bash", ...more } }))
          const request = { ask: { ...anyWay.ask, toolCall: { toolCallId: "t", ...toolCall } } }
          const { run, events } = yield* turn([...updates, request], { answer: Effect.succeed("denied") })
          yield* run
          const { title, detail } = events.find(({ type }) => type === "permission")
          return `${title}\n${detail}`
        })
      const text = (text) => ({ type: "content", content: { type: "text", text } })
      const diff = (oldText, newText) => ({ type: "diff", path: "/a", oldText, newText })
      const input = { sessionUpdate: "tool_call_update", title: null, rawInput: { command: "rm -r a", force: true } }

      expect(yield* asked({}, { rawInput: {} }, input)).toBe("Bash\ncommand: rm -r a\nforce: true")
      expect(yield* asked({ title: "Bash", content: [text("rm -r b")] })).toBe("Bash\nrm -r b")
      expect(yield* asked({ title: "Run" }, { title: "rm -r c" })).toBe("Run\nrm -r c")
      const locations = [{ path: "/a" }, { path: "/b" }]
      const edit = { title: "Edit", content: [diff("x\ny\n", "x\nz\n")], locations }
      expect(yield* asked({ content: [] }, edit)).toBe(
        "Edit\nlocation: /b\n\n--- /a\n+++ /a\n@@ -1,2 +1,2 @@\n x\n-y\n+z"
      )
      const patch = "Index: /a\n===\n--- /a\n+++ /a\n@@ -1 +1 @@\n-x\n+y\n"
      const patched = (newText) => asked({ title: "Edit", rawInput: { patch }, content: [diff("x\n", newText)] })
      expect(yield* patched("y\n")).toBe("Edit\n--- /a\n+++ /a\n@@ -1,1 +1,1 @@\n-x\n+y")
      expect(yield* patched("z\n")).toContain(patch)
      const long = `${"line\n".repeat(2000)}end`
      expect(yield* asked({ title: "Bash", rawInput: { long } })).toBe(`Bash\nlong: ${long}`)
      expect(yield* asked({ title: "Write", rawInput: { long }, content: [diff("old\n", long)] })).toBe(
        `Write\n--- /a\n+++ /a\n-old\n${"+line\n".repeat(2000)}+end`
      )
    }).pipe(withAgent)
  )

  it.effect("sends the files that it names, and says so when one may not go", () =>
    Effect.gen(function* () {
      for (const name of ["chart.png", "my notes.txt", "state.db"]) writeFileSync(join(cwd, name), name)
      const link = { type: "resource_link", name: "n", uri: pathToFileURL(join(cwd, "my notes.txt")).href }
      const image = { type: "image", mimeType: "image/gif", data: btoa("gif") }
      const script = ["See:\nME", "DIA: cha", "rt.png\n", { content: link }, { content: image }, "MEDIA: state.db"]
      const { run, events } = yield* turn(script)
      expect(yield* run).toBe("See:\n\n(A file was not sent: it belongs to the gateway.)")
      expect(events.flatMap((event) => (event.type === "media" ? [event.attachment] : []))).toEqual([
        { kind: "image", name: "chart.png", mimeType: "image/png", bytes: Buffer.from("chart.png") },
        { kind: "file", name: "my notes.txt", mimeType: "text/plain", bytes: Buffer.from("my notes.txt") },
        { kind: "image", name: "image.gif", mimeType: "image/gif", bytes: Buffer.from("gif") }
      ])
    }).pipe(withAgent)
  )

  it.effect("gets its own variables and MCP servers, and is told of a rerun", () =>
    Effect.gen(function* () {
      const agent = yield* Agent
      const { env, setup, prompt } = yield* reportOf(agent, yield* openSession(agent), { attempt: 2 })
      expect(env).toMatchObject({ MODEL_KEY: "sk-very-secret", PATH: process.env.PATH })
      expect([process.env.VITEST, env.VITEST]).toEqual(["true", undefined])
      expect(setup).toEqual({ cwd, mcpServers: [server("http", "key")] })
      expect(prompt[0].text).toMatch(/interrupted.*may already have acted/)
    }).pipe(withAgent)
  )

  it.effect.each([
    [{ code: -32000, message: "Authentication required" }, "missing_api_key"],
    [{ code: -32603, message: "Internal error", data: "Invalid API key sk-very-secret" }, "missing_api_key"],
    [{ code: -32000, message: "Authentication required: OAuth token has expired" }, "model_login_expired"],
    [{ code: -32002, message: "Session not found" }, "session_died"],
    [{ code: -32000, message: "The model is overloaded" }, "model_unavailable"],
    [{ code: -32603, message: "Internal error: Prompt is too long" }, "context_full"],
    [{ code: -32603, message: "Internal error", data: { code: "context_length_exceeded" } }, "context_full"],
    [{ code: -32603, message: "Your credit balance is too low" }, "no_credit"],
    [{ code: -32603, message: "429 You exceeded your current quota" }, "no_credit"],
    [{ code: 429, message: "Rate limit exceeded. Try again later." }, "rate_limited"],
    [{ code: -32603, message: "'file part media type application/zip' functionality not supported." }, "file_refused"],
    [{ code: -32603, message: "The model `gpt-9` does not exist" }, "misconfigured"],
    [{ code: -32603, message: "Invalid settings file" }, "failed"]
  ])("has its failure classified: %j", ([fail, reason]) =>
    Effect.gen(function* () {
      const { run, text } = yield* turn(["So far", { fail }])
      const error = yield* Effect.flip(run)
      expect([error.reason, text()]).toEqual([reason, "So far"])
      expect(error.message).not.toContain("sk-very-secret")
    }).pipe(withAgent)
  )

  it.effect("never serves two keys from one session", () =>
    Effect.gen(function* () {
      const agent = yield* Agent
      const resume = yield* openSession(agent)
      expect(yield* agent.open({ sessionKey: "another", channel: "ops", resume })).not.toBe(resume)
    }).pipe(withAgent)
  )

  it.effect("keeps its session when it obeys a cancel, which also withdraws its question", () =>
    Effect.gen(function* () {
      const agent = yield* Agent
      const { id, run, events, text } = yield* turn([anyWay, { untilCancelled: true }, "too late"])
      const fiber = yield* Effect.fork(run)
      yield* Effect.promise(() => vi.waitUntil(() => events.length === 2, { timeout: 30_000, interval: 5 }))
      yield* Fiber.interrupt(fiber)
      expect(yield* openSession(agent, id)).toBe(id)
      expect((yield* reportOf(agent, id)).calls.slice(-3, -1).sort()).toEqual(["answer:cancelled", "session/cancel"])
      expect(text()).toBe("")
    }).pipe(withAgent)
  )

  it.effect("loses its session when it ignores a cancel, and what it says later is dropped", () =>
    Effect.gen(function* () {
      const agent = yield* Agent
      const { id, run, heard, text } = yield* turn(["Working", { hang: true }])
      const fiber = yield* Effect.fork(run)
      yield* heard
      yield* Fiber.interruptFork(fiber)
      yield* TestClock.adjust(4999)
      expect(fiber.unsafePoll()).toBeNull()
      yield* TestClock.adjust(1)
      yield* Fiber.await(fiber)
      const next = yield* openSession(agent, id)
      expect(next).not.toBe(id)
      expect(yield* turnOf(agent, next, [{ tell: id }, "Fresh"]).run).toBe("Fresh")
      expect(text()).toBe("Working")
    }).pipe(withAgent)
  )
})
