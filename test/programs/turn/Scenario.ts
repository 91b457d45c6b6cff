/** A test of the whole gateway under TestClock, with an agent that a few lines script. */
import { it } from "@effect/vitest"
import { Cause, Effect, Layer, Logger, LogLevel } from "effect"
import { Agent, Limits, State } from "postrider"
import { TestGateway } from "postrider/testing"

export const echo = ({ text }) => Effect.succeed(`re: ${text}`)

/** Takes ten seconds over a prompt that ends in `slow`, and for ever over one that ends in `hang`. */
export const paced = (prompt) =>
  prompt.text.endsWith("hang") ? Effect.never : Effect.delay(echo(prompt), prompt.text.endsWith("slow") ? 10_000 : 0)

export const tool = (title = "deploy") => ({
  type: "tool_call",
  toolCall: { toolCallId: "call", title, status: "in_progress" }
})

export const room = { kind: "group", id: "room" }

export const from = (id, text, more = {}) => ({ text, sender: { id, name: id }, ...more })

export const inRoom = (id, text, more = {}) => from(id, text, { target: room, mentioned: true, ...more })

export const inChat = (id, text, more = {}) => ({ text, target: { kind: "direct", id }, ...more })

export const fromBot = (text, more = {}) => inRoom("bot", text, { sender: { id: "bot", isBot: true }, ...more })

/** Previews and typing are off unless `settings` asks for them. `sessions.lose()` makes the agent forget its sessions. */
export const play = (
  { agent = paced, open, canHear, hasCommand, settings, limits = {}, provide = Layer.empty, ...options },
  body
) => {
  const prompts = []
  const logs = []
  const closed = []
  const known = new Set()
  let opened = 0
  const scripted = Layer.succeed(Agent, {
    open: ({ resume }) =>
      Effect.map(open ?? Effect.void, () => {
        const id = known.has(resume) ? resume : `session-${++opened}`
        known.add(id)
        return id
      }),
    prompt: (prompt, emit) =>
      Effect.flatMap(
        Effect.suspend(() => agent(prompt, emit, prompts.push(prompt))),
        (text) => (typeof text === "string" ? emit({ type: "text", text }) : Effect.void)
      ),
    canHear,
    hasCommand,
    close: ({ sessionId }) => Effect.sync(() => closed.push(sessionId))
  })
  const logger = Logger.make(({ logLevel, message, cause, annotations }) =>
    logs.push(`${logLevel.label} ${String(message)} ${JSON.stringify([...annotations])} ${Cause.pretty(cause)}`)
  )
  const gateway = TestGateway.layer({ ...options, settings: { streaming: "off", typing: false, ...settings } })

  return Effect.gen(function* () {
    const qa = yield* TestGateway
    const state = yield* State
    const records = Effect.map(state.inbox.list({ limit: 1000 }), ({ items }) =>
      items.toSorted((a, b) => a.message.id.localeCompare(b.message.id, "en", { numeric: true }))
    )
    return yield* Effect.gen(() =>
      body({
        ...qa,
        prompts,
        logs,
        records,
        sessions: { closed, lose: () => known.clear() },
        heard: () => prompts.map(({ text }) => text),
        calls: (op) => qa.platform.calls.filter((call) => call.op === op),
        /** Says each thing once the gateway has dealt with the one before. */
        say: (...inputs) => Effect.forEach(inputs, (input) => qa.inject(input)),
        outcomes: Effect.map(records, (all) => all.map(({ status }) => status)),
        steps: Effect.map(qa.events, (all) => all.map(({ type, reason }) => (reason ? `${type}: ${reason}` : type)))
      })
    )
  }).pipe(
    Effect.scoped,
    Effect.provide(gateway.pipe(Layer.provide([scripted, provide]), Layer.provide(Limits.layer(limits)))),
    Effect.provide(Logger.replace(Logger.defaultLogger, logger)),
    Logger.withMinimumLogLevel(LogLevel.All)
  )
}

/** Each has its own clock and store, and TestClock mostly waits, so they run side by side. */
export const scenario = (name, setup, body) => it.effect(name, () => play(setup, body), { concurrent: true })
