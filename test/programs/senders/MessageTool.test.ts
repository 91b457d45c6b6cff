import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { Effect, Exit, Fiber, Layer, Scope, TestClock } from "effect"
import { Limits, MessageTool, Reminders } from "postrider"
import { TestGateway } from "postrider/testing"
import { callHeader } from "../../../src/layers/agents/acp/keeper/Protocol.js"
import { makeCallers } from "../../../src/programs/senders/tool/Callers.js"
import { scratchFolder } from "../../support/AgentTurns.js"

const chat = (id) => ({ channel: "qa", target: { kind: "direct", id } })
const caller = { id: "process", isShared: true }
const turnIn = (name, caller) => ({ name, caller, unapproved: new Set() })
const reportOf = (rawInput, more) => ({ toolCallId: "1", title: "postrider_send_message", rawInput, ...more })

/** The tool with the protocol's own client on it. `callFrom` plays an agent that reports a call and then makes it. */
const connected = (options?, moreHeaders = {}) =>
  Effect.gen(function* () {
    const cwd = yield* scratchFolder
    const tool = yield* MessageTool.make(options)
    const [{ url, headers }] = tool.mcpServers({ caller })
    const client = new Client({ name: "test", version: "1" })
    const requestInit = { headers: { [headers[0].name]: headers[0].value, ...moreHeaders } }
    yield* Effect.acquireRelease(
      Effect.promise(() => client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }))),
      () => Effect.promise(() => client.close())
    )
    const rules = {
      cwd,
      maxBytes: 100,
      maxFiles: 2,
      secrets: { isIn: () => false },
      protectedPaths: [join(cwd, "postrider.yaml")]
    }
    const callFrom = (id, input, name = "send_message", prompt = {}) =>
      Effect.gen(function* () {
        const report = yield* tool.watchTools({ ...turnIn(id, caller), prompt: { ...chat(id), ...prompt }, rules })
        report(reportOf(input, { title: `postrider_${name}` }))
        const result = yield* Effect.promise(() => client.callTool({ name, arguments: input }))
        return `${result.isError ? "error: " : ""}${result.content[0].text}`
      }).pipe(Effect.scoped)
    return { cwd, url, token: headers[0].value, callFrom, client }
  })

it.scoped("a call posts in the chat that it came from, with only the files that an answer could hold", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { cwd, url, token, callFrom } = yield* connected()
    for (const name of ["a.txt", "postrider.yaml"]) writeFileSync(join(cwd, name), name)
    expect(yield* callFrom("anna", { text: "for Anna" })).toBe("Sent.")
    expect(yield* callFrom("ben", { files: ["a.txt"] })).toBe("Sent.")
    expect(yield* callFrom("ben", { text: "x", files: ["postrider.yaml"] })).toMatch(/^error: .*belongs to the gateway/)
    expect(yield* callFrom("ben", { text: "x", to: "anna" })).toMatch(/^error: /)
    expect(yield* callFrom("ben", {})).toBe("error: The message is empty")
    expect(qa.platform.visible()).toMatchObject([
      { target: { id: "anna" }, text: "for Anna" },
      { target: { id: "ben" }, files: [{ name: "a.txt" }] }
    ])
    yield* qa.inject({ text: "my exact words", ...chat("anna") })
    expect((yield* qa.visible("anna")).at(-1)).toBe("my exact words")
    for (const authorization of ["", token.replace("process", "another")]) {
      const call = () => fetch(url, { method: "POST", body: "{}", headers: { authorization } })
      expect((yield* Effect.promise(call)).status).toBe(401)
    }
  }).pipe(Effect.provide(TestGateway.layer()))
)

it.scoped("a named destination can be reached, and what was accepted survives a crash", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { callFrom } = yield* connected({ destinations: { alerts: chat("room") } })
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 60_000 })
    expect(yield* callFrom("anna", { text: "fire", to: "alerts" })).toMatch(/^Queued\./)
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(qa.platform.visible()).toMatchObject([{ target: { id: "room" }, text: "fire" }])
  }).pipe(Effect.provide(TestGateway.layer()))
)

const anna = { sender: { id: "anna" }, turnId: "turn" }
const everyone = TestGateway.layer({ settings: { senderPolicy: "open" } })

it.scoped("an agent sets, lists and cancels the reminders of the person whom it answers, and of nobody else", () =>
  Effect.gen(function* () {
    const { callFrom } = yield* connected()
    const call = (name, input, prompt: object = anna) => callFrom("anna", input, name, prompt)
    const atFive = { at: "17:00", text: "Doctor" }
    expect(yield* call("set_reminder", atFive)).toMatch(/^error: .*not known yet\. Ask where they are/)
    expect(yield* call("set_timezone", { timezone: "Tokyo" })).toMatch(/now Thu 1970-01-01 09:00 Asia\/Tokyo/)
    const line = (yield* call("set_reminder", atFive)).replace("Set. ", "")
    expect(line).toMatch(/^\w{4}: Thu 1970-01-01 17:00 Asia\/Tokyo \(once\): Doctor$/)
    expect((yield* call("list_reminders", {})).split("\n")[1]).toBe(line)

    const code = { code: line.slice(0, 4) }
    for (const other of [{ sender: { id: "ben" } }, { ...anna, target: { kind: "group", id: "room" } }]) {
      expect(yield* call("list_reminders", {}, other)).toMatch(/no reminders here\.$/)
      expect(yield* call("cancel_reminder", code, other)).toMatch(/^No reminder/)
    }
    expect(yield* call("set_reminder", { in: "1h", text: "x" }, {})).toMatch(/^error: Only a person/)
    expect(yield* call("set_reminder", { in: "1h", text: "x", to: "ben" })).toMatch(/^error: /)
    expect(yield* call("cancel_reminder", code)).toBe("Cancelled.")
    expect(yield* Reminders.list()).toEqual([])
  }).pipe(Effect.provide(everyone))
)

it.scoped("a call that a keeper repeats sets no second reminder, even once the first has fired", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { callFrom } = yield* connected({}, { [callHeader]: "the-same-call" })
    const call = callFrom("anna", { in: "5s", text: "Tea" }, "set_reminder", anna)
    const first = yield* call
    yield* qa.crashAndRestart({ downFor: "1 minute" })
    expect(yield* call).toBe(first)
    yield* qa.advance("10 seconds")
    expect(yield* qa.visible()).toEqual(["Tea"])
  }).pipe(Effect.provide(everyone))
)

it.scoped("with no reminders allowed, their tools are not offered", () =>
  Effect.gen(function* () {
    const { client } = yield* connected()
    const { tools } = yield* Effect.promise(() => client.listTools())
    expect(tools.map(({ name }) => name)).toEqual(["send_message", "set_reaction", "read_history"])
  }).pipe(Effect.provide(Layer.provideMerge(everyone, Limits.layer({ reminders: 0 }))))
)

const unreported = /no running conversation has reported/

/** The name of the turn that a call is taken to be from, or why it is refused. `meanwhile` runs while the call waits. */
const identified = (callers, callerId, input, meanwhile = Effect.void) =>
  Effect.match(callers.identify(callerId, "send_message", input), {
    onSuccess: ({ name }) => name,
    onFailure: ({ message }) => message
  }).pipe(
    Effect.fork,
    Effect.zipLeft(Effect.all([TestClock.adjust("9 seconds"), meanwhile, TestClock.adjust("1 second")])),
    Effect.flatMap(Fiber.join)
  )

it.scoped("a session's own token reaches its running turn, and no token reaches another caller's", () =>
  Effect.gen(function* () {
    const callers = makeCallers(["send_message"])
    const start = (name, id, isShared) =>
      Effect.map(callers.watch(turnIn(name, { id, isShared })), (report) => report(reportOf({ text: "same" })))
    yield* Effect.all([start("anna", "a", false), start("ben", "b", true)])
    expect(yield* identified(callers, "c", { text: "same" })).toMatch(unreported)
    expect(yield* identified(callers, "a", { text: "not reported" })).toBe("anna")
    expect(yield* identified(callers, "b", { text: "same" })).toBe("ben")
    expect(yield* identified(callers, "d", { text: "same" }, start("later", "d", false))).toMatch(unreported)
    yield* callers.watch(turnIn("has not acted", { id: "e", isShared: false }))
    expect(yield* identified(callers, "e", { text: "same" })).toMatch(unreported)
  })
)

it.scoped("a call made between turns waits for the turn that the agent has asked for", () =>
  Effect.gen(function* () {
    const callers = makeCallers(["send_message"])
    const followUp = callers.watch({ ...turnIn("reminder", caller), hasHeadStart: true })
    const meanwhile = Effect.map(followUp, (report) => report(reportOf({ text: "now" })))
    expect(yield* identified(callers, caller.id, { text: "now" }, meanwhile)).toBe("reminder")
  })
)

it.scoped("a shared caller's call belongs to the one running turn that reported it, and otherwise to none", () =>
  Effect.gen(function* () {
    const callers = makeCallers(["send_message"])
    const ending = yield* Scope.make()
    const anna = yield* callers.watch(turnIn("anna", caller))
    const ben = yield* Scope.extend(callers.watch(turnIn("ben", caller)), ending)
    const callerOf = (input, meanwhile?) => identified(callers, caller.id, input, meanwhile)

    ben(reportOf({}))
    const late = Effect.sync(() => ben({ toolCallId: "1", rawInput: { text: "late report" } }))
    expect(yield* callerOf({ text: "late report" }, late)).toBe("ben")
    ben(reportOf({ text: "late report" }))
    expect(yield* callerOf({ text: "late report" })).toMatch(unreported)

    anna(reportOf({ text: "other tool" }, { toolCallId: "2", title: "write" }))
    expect(yield* callerOf({ text: "other tool" })).toMatch(unreported)
    anna(reportOf({ text: "denied" }, { toolCallId: "3", status: "failed" }))
    expect(yield* callerOf({ text: "denied" })).toMatch(unreported)

    for (const report of [anna, ben]) report(reportOf({ text: "same" }, { toolCallId: "4" }))
    expect(yield* callerOf({ text: "same" })).toMatch(/cannot be told apart/)
    yield* Scope.close(ending, Exit.void)
    expect(yield* callerOf({ text: "same" })).toBe("anna")
  })
)

it.scoped("two equal calls that both wait for a report are given to neither turn", () =>
  Effect.gen(function* () {
    const callers = makeCallers(["list_reminders"])
    const [anna] = yield* Effect.forEach(["anna", "ben"], (name) => callers.watch(turnIn(name, caller)))
    const call = Effect.flip(callers.identify(caller.id, "list_reminders", {}))
    const both = yield* Effect.fork(Effect.all([call, call], { concurrency: 2 }))
    yield* TestClock.adjust(0)
    anna(reportOf({}, { title: "postrider_list_reminders" }))
    for (const { message } of yield* Fiber.join(both)) expect(message).toMatch(/cannot be told apart/)
  })
)
