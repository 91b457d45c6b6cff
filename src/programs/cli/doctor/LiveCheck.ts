/**
 * `doctor --live`: the conformance checks that do no harm, in a real chat. The adapter is opened on the real store, which
 * has its keys and its cursor, and keeps whatever else people say meanwhile. Each check runs on a gateway in memory.
 */
import { randomInt, randomUUID } from "node:crypto"
import * as Console from "effect/Console"
import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import type { Destination } from "../../../schema/Destination.js"
import { describe } from "../../../schema/Failure.js"
import type { InboundEvent } from "../../../schema/InboundEvent.js"
import type { InboundMessage, MessageTarget } from "../../../schema/Message.js"
import { oneLine } from "../../../schema/text/Plain.js"
import type { Account, ChannelMessageAdapter } from "../../../services/Adapter.js"
import type { ChannelSpec } from "../../../services/Channels.js"
import { Receive } from "../../../services/Receive.js"
import type { LoadedConfig } from "../../config/Load.js"
import { standbyLayer } from "../../gateway/Standby.js"
import { serveHttp } from "../../http/Server.js"
import { checksFor, withTrial } from "../../testing/conformance/Conformance.js"
import type { ConformanceFixture } from "../../testing/conformance/Fixture.js"
import { realChat } from "../../testing/conformance/RealChat.js"
import type { Check, LiveStep } from "../../testing/conformance/Trial.js"
import { withProgress } from "../Output.js"
import { channelMend, type Finding, failed, ok, warning } from "./Checks.js"

export interface LiveOptions extends Destination {
  /** How long the channel has to connect, and then the operator to reply. */
  readonly wait: Duration.Duration
}

/** What each step shows. A stream comes first, since it may need one of the few replies that a message allows. */
const steps = new Map<LiveStep, string>([
  ["stream", "The platform took a stream, and its end"],
  ["preview", "The platform took a preview, its edits and the answer"],
  ["send", "The platform took formatted text"],
  ["edit", "The platform took edits, and repeats of them"],
  ["attach", "The platform took two files"],
  ["delete", "The platform took a deletion"],
  ["typing", "The platform took the sign of typing"]
])

const inRealTime = { patienceMs: 90_000, skipsWaits: false }

/** The channel, with each event that `takes` wants kept from the gateway. `opened` is given its adapter. */
const overheard = (
  spec: ChannelSpec,
  opened: Deferred.Deferred<ChannelMessageAdapter>,
  takes: (event: InboundEvent, account: Account) => boolean
): ChannelSpec => {
  const around = ({ receive, ...adapter }: ChannelMessageAdapter): ChannelMessageAdapter => ({
    ...adapter,
    receive:
      receive &&
      ((use) =>
        receive((inner, origin) => {
          const normalize: typeof inner.normalize = (raw, account) =>
            Effect.map(inner.normalize(raw, account), (event) => (event && takes(event, account) ? undefined : event))
          return use({ ...inner, normalize }, origin)
        }))
  })
  return {
    configure: (name) =>
      Effect.map(spec.configure(name), (configured) => ({
        ...configured,
        open: (host) =>
          Effect.map(
            Effect.tap(configured.open(host), (adapter) => Deferred.succeed(opened, adapter)),
            around
          )
      }))
  }
}

/** On some platforms a direct chat is addressed by its person's id, and then has another. */
const isIn = ({ id }: MessageTarget, { target, sender }: InboundMessage) =>
  target.id === id || (target.kind === "direct" && sender?.id === id)

/** The platform's own refusal says more than the assertion that it has led to. */
const runCheck = (channel: string, fixture: ConformanceFixture, check: Check, shown = ""): Effect.Effect<Finding> =>
  Effect.promise(async () => {
    const name = `live ${check.live}`
    let refused: Finding | undefined
    try {
      await withTrial(fixture, inRealTime, check, (trial) =>
        check.run(trial).finally(() => {
          const { op, outcome } = trial.stage.tap.calls.find((call) => call.outcome?.error) ?? {}
          const error = outcome?.error
          refused = error && failed(name, `Its ${op} failed: ${error.message}`, channelMend(channel, error.kind))
        })
      )
      return ok(name, shown)
    } catch (error) {
      const cause = error instanceof Error ? error.cause : error
      return refused ?? failed(name, describe(cause), "This is likely a fault of the adapter's. Please report it.")
    }
  })

const healthOf = (channel: string) =>
  Effect.flatMap(Receive, ({ health }) => Effect.map(health, (all) => all.find((each) => each.channel === channel)))

/** Gives why the channel is still not listening after `wait`. Meanwhile the log says why, as when it wants a login. */
const startListening = Effect.fnUntraced(function* (channel: string, wait: Duration.Duration) {
  yield* (yield* Receive).listen
  const isReceiving = Effect.map(healthOf(channel), (health) => health?.status === "receiving")
  yield* Effect.timeoutOption(Effect.repeat(Effect.delay(isReceiving, 50), { until: Boolean }), wait)
  return (yield* isReceiving) ? undefined : ((yield* healthOf(channel))?.error ?? "The platform did not answer")
})

/** Tells each finding as it is made. It never fails. */
export const checkLive = (
  loaded: LoadedConfig,
  spec: ChannelSpec,
  { channel, target, wait }: LiveOptions,
  tell: (finding: Finding) => Effect.Effect<void>
): Effect.Effect<void> =>
  Effect.gen(function* () {
    const code = String(randomInt(100_000, 1_000_000))
    const opened = yield* Deferred.make<ChannelMessageAdapter>()
    const replied = yield* Deferred.make<InboundMessage>()
    const takesReply = (event: InboundEvent, account: Account) => {
      if (event._tag !== undefined && event._tag !== "Message") return false
      const isOwn = event.sender?.isSelf || event.sender?.id === account.id
      if (isOwn || !isIn(target, event) || !event.body?.text.includes(code)) return false
      Deferred.unsafeDone(replied, Effect.succeed(event))
      return true
    }

    const askForReply = Effect.fnUntraced(function* (adapter: ChannelMessageAdapter) {
      const request = `send ${code} in this chat. In a group, mention the bot.`
      yield* Console.error(oneLine(`Open ${target.id}, and within ${Duration.format(wait)} ${request}`))
      const text = `Postrider is testing itself here, with a few messages of random words. To go on, ${request}`
      // Some platforms let a bot write only to someone who has just written to it, so this may be refused.
      const asking: Check = { name: "", run: (trial) => trial.send(text).then(() => {}) }
      const reply = yield* Effect.zipRight(
        runCheck(channel, realChat(adapter, target), asking),
        Effect.timeoutOption(Deferred.await(replied), wait)
      )
      const isRefused = (yield* healthOf(channel))?.refusedWebhooks !== undefined
      const mend = isRefused
        ? "Webhooks came, and failed verification. Check the channel's secret."
        : "If you sent it, check the chat's id, and the steps for receiving on the platform's page in the docs."
      yield* tell(
        Option.match(reply, {
          onSome: ({ sender, target }) => ok("live reply", `Heard from user ${sender?.id} in a ${target.kind} chat`),
          onNone: () => failed("live reply", `No message with ${code} came`, mend)
        })
      )
      return Option.getOrUndefined(reply)
    })

    const hear = Effect.fnUntraced(function* (adapter: ChannelMessageAdapter) {
      const hasWebhook = adapter.receive?.(({ webhook }) => webhook !== undefined)
      if (hasWebhook === undefined)
        return yield* Effect.as(tell(warning("live reply", "This channel only sends")), undefined)
      // Nobody is given this token, so the server takes only webhooks.
      if (hasWebhook) yield* serveHttp(loaded.http, { token: Redacted.make(randomUUID()) })
      const obstacle = yield* withProgress(() => "Connecting")(startListening(channel, wait))
      if (obstacle === undefined) return yield* askForReply(adapter)
      yield* tell(failed("live reply", `It cannot listen: ${obstacle}`, channelMend(channel, undefined)))
      return undefined
    })

    const channels = { ...loaded.channels, [channel]: overheard(spec, opened, takesReply) }
    yield* Effect.gen(function* () {
      const adapter = yield* Deferred.await(opened)
      const reply = yield* hear(adapter)
      const fixture = realChat(adapter, reply?.target ?? target, reply)
      const checks = yield* Effect.promise(() => checksFor(fixture, inRealTime))
      for (const [step, shown] of steps) {
        const check = checks.find(({ live }) => live === step)
        if (check) yield* tell(yield* withProgress(() => `Checking ${step}`)(runCheck(channel, fixture, check, shown)))
      }
    }).pipe(
      Effect.scoped,
      Effect.provide(standbyLayer({ ...loaded, channels }, channel)),
      Effect.catchAll((error) =>
        tell(
          error._tag === "StoreError" && error.reason === "locked"
            ? failed("live", "A gateway is running, and a bot can have only one listener", "Stop it for this check.")
            : failed("live", error.message)
        )
      )
    )
  })
