import { randomUUID } from "node:crypto"
import { readFileSync } from "node:fs"
import { Effect } from "effect"
import type { ChannelMessageAdapter as Adapter, MessageReceiveAdapter } from "postrider/channel-message"
import { ChannelError } from "postrider/channel-message"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { describe, expect, it } from "vitest"
import { fixture as pigeon } from "../../../examples/adapter/Fixture.js"
import { withTrial } from "../../../src/programs/testing/conformance/Conformance.js"
import { byWebhook, telegramFixture } from "../../layers/channels/telegram/Fixture.js"

type Flaw = (adapter: Adapter) => Adapter
type Receiver = MessageReceiveAdapter<never>

const flawed =
  (fixture: ConformanceFixture, flaw: Flaw): ConformanceFixture =>
  async (gateway) => {
    const platform = await fixture(gateway)
    const channel: typeof platform.channel = (settings) => ({
      configure: (name) =>
        Effect.map(platform.channel(settings).configure(name), (configured) => ({
          ...configured,
          open: (host) => Effect.map(configured.open(host), flaw)
        }))
    })
    return { ...platform, channel }
  }

const declaring =
  (more: Partial<Adapter["capabilities"]>): Flaw =>
  (adapter) => ({ ...adapter, capabilities: { ...adapter.capabilities, ...more } })
const sending =
  (change: (send: Adapter["send"]["send"]) => Partial<Adapter["send"]>): Flaw =>
  (adapter) => ({ ...adapter, send: { ...adapter.send, ...change(adapter.send.send) } })
const receiving =
  (change: (receive: Receiver) => Partial<Receiver>): Flaw =>
  (adapter) => ({
    ...adapter,
    receive: (use) =>
      adapter.receive!((receive) => use({ ...(receive as never as Receiver), ...change(receive as never) }))
  })
const normalizing = (more: () => object) =>
  receiving(({ normalize }) => ({
    normalize: (raw, account) => Effect.map(normalize(raw, account), (message) => message && { ...message, ...more() })
  }))
const misreading = (kind: ChannelError["kind"]) =>
  sending((send) => ({
    send: (ctx, unit) => Effect.mapError(send(ctx, unit), ({ message }) => new ChannelError({ kind, message }))
  }))
const lookingUp = (status: "sent" | "not_sent" | "unresolved") =>
  sending(() => ({ reconcileUnknownSend: () => Effect.succeed({ status, part: {} }) }))

const telegram = telegramFixture()
const flaws: ReadonlyArray<[flaw: string, fixture: ConformanceFixture, check: string, complaint: string]> = [
  [
    "invents an id",
    flawed(
      pigeon,
      sending((send) => ({ send: (ctx, unit) => Effect.as(send(ctx, unit), { platformMessageId: "x" }) }))
    ),
    "its receipt",
    "does not name"
  ],
  [
    "cuts long text short",
    flawed(
      pigeon,
      sending((send) => ({
        send: (ctx, unit) => send(ctx, { ...unit, payload: { text: unit.payload.text.slice(0, 400) } })
      }))
    ),
    "past the limit",
    "not the text that was sent"
  ],
  [
    "declares a key that it does not send",
    flawed(
      pigeon,
      sending((send) => ({ send: (ctx, unit) => send({ ...ctx, idempotencyKey: randomUUID() }, unit) }))
    ),
    "after the first part",
    "on screen 2 times"
  ],
  [
    "retries by itself",
    flawed(
      pigeon,
      sending((send) => ({ send: (ctx, unit) => Effect.retry(send(ctx, unit), { times: 1 }) }))
    ),
    "a lost response",
    "again by itself"
  ],
  [
    "calls a lost response transient",
    flawed(pigeon, misreading("transient")),
    "a lost response",
    "classed as transient"
  ],
  [
    "takes a revoked token for a closed chat",
    flawed(pigeon, misreading("permission")),
    "as auth",
    "classed as permission"
  ],
  ["drops the platform's wait", flawed(pigeon, misreading("rate_limit")), "as rate_limit", "no `retryAfterMs`"],
  ["finds every message sent", flawed(telegram, lookingUp("sent")), "never arrived", "not on screen"],
  ["finds no message sent", flawed(telegram, lookingUp("not_sent")), "a lost response", "on screen 2 times"],
  ["never settles a look-up", flawed(telegram, lookingUp("unresolved")), "a lost response", "on screen 2 times"],
  [
    "puts its token in a receipt",
    flawed(
      pigeon,
      sending((send) => ({
        send: (ctx, unit) => Effect.map(send(ctx, unit), (part) => ({ ...part, raw: "pigeon-token-1" }))
      }))
    ),
    "no secret",
    "A secret is in"
  ],
  [
    "gives a redelivery a new id",
    flawed(
      pigeon,
      normalizing(() => ({ id: randomUUID() }))
    ),
    "comes again",
    "second turn"
  ],
  [
    "does not know its own messages",
    flawed(
      pigeon,
      normalizing(() => ({ id: randomUUID(), sender: { id: "ann" } }))
    ),
    "answer itself",
    "own message started"
  ],
  [
    "takes everything for a mention",
    flawed(
      telegram,
      normalizing(() => ({ mentioned: true }))
    ),
    "mentions the bot",
    "no mention started"
  ],
  [
    "forgets the thread",
    flawed(
      telegram,
      sending((send) => ({
        send: (ctx, unit) =>
          send({ ...ctx, message: { ...ctx.message, target: { ...ctx.message.target, threadId: undefined } } }, unit)
      }))
    ),
    "its own chat",
    "not on screen"
  ],
  [
    "trusts any webhook with a header",
    flawed(
      telegramFixture(byWebhook),
      receiving(({ webhook }) => ({
        webhook: { ...webhook!, verify: ({ headers }) => Effect.succeed(!!headers["x-telegram-bot-api-secret-token"]) }
      }))
    ),
    "forged",
    "wrong credentials was answered 200"
  ],
  [
    "downloads past the limit",
    flawed(
      telegram,
      receiving(({ download }) => ({ download: (file) => download!(file, 1e6) }))
    ),
    "stops at the limit",
    "more than `maxBytes`"
  ],
  [
    "edits by posting anew",
    flawed(
      telegram,
      sending((send) => ({ edit: (ctx, _, unit) => send(ctx, unit) }))
    ),
    "an edit replaces",
    "on screen 2 times"
  ],
  [
    "declares buttons that its fixture cannot press",
    flawed(pigeon, declaring({ buttons: true })),
    "buttons",
    "needs `press`"
  ],
  [
    "declares edits that its fixture cannot make",
    flawed(pigeon, declaring({ events: { edit: true } })),
    "an edit names",
    "needs `edit`"
  ],
  [
    "declares polls that its fixture cannot share",
    flawed(pigeon, declaring({ reads: ["poll"] })),
    "a poll",
    "needs `share`"
  ],
  [
    "declares threads that its fixture lacks",
    flawed(pigeon, declaring({ threads: { reply: false, topic: true } })),
    "its own chat",
    "the fixture has none"
  ],
  [
    "declares a silence that it does not keep",
    flawed(pigeon, declaring({ delivery: { silent: true } })),
    "a silent send",
    "`silent` is not true"
  ]
]

describe("the conformance suite fails an adapter that", () => {
  it.concurrent.for(flaws)("%s", async ([, fixture, name, complaint], { expect }) => {
    const check = (await conformance(fixture)).find((one) => one.name.includes(name))
    await expect(check!.run()).rejects.toThrow(complaint)
  })
})

it("a check that crashes the gateway names the fixture's own failure", async () => {
  const mute: ConformanceFixture = async (gateway) => ({
    ...(await pigeon(gateway)),
    say: () => Promise.reject(new Error("The person is not in the chat"))
  })
  const check = (await conformance(mute)).find(({ name }) => name.includes("a crash while the agent works"))
  await expect(check!.run()).rejects.toThrow("The person is not in the chat")
})

it("the core keeps a token out of its debug log, though an adapter's error quotes it", async () => {
  const quoting = () => new ChannelError({ kind: "auth", message: "Bad pigeon-token-1" })
  const careless = sending((send) => ({ send: (ctx, unit) => Effect.mapError(send(ctx, unit), quoting) }))
  const check = (await conformance(flawed(pigeon, careless))).find(({ name }) => name.includes("no secret"))
  await expect(check!.run()).resolves.toBeUndefined()
})

it("the core keeps a token out of its debug log, though the agent's error quotes it", () =>
  withTrial(pigeon, {}, { name: "" }, async (trial) => {
    await trial.ask((_, { attempt }) =>
      attempt === 1 ? Effect.dieMessage("Bad pigeon-token-1") : Effect.succeed("Fine")
    )
    await trial.once("Fine")
    expect(trial.stage.logs.filter((line) => line.includes("pigeon-token-1"))).toEqual([])
  }))

it("the manual shows the example adapter as it is", () => {
  const read = (path: string) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8")
  expect(read("docs/adapters.md")).toContain(read("examples/adapter/Pigeon.ts"))
})
