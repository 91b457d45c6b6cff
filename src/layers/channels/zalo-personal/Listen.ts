/** One socket of the library's listener, with its own reconnecting switched off. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Mailbox from "effect/Mailbox"
import * as Runtime from "effect/Runtime"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { backfillLimits, ChannelError, type Inlet, readAs } from "../../../channel-message.js"
import { type Heard, Time } from "./Inbound.js"
import { Thread } from "./Library.js"
import type { Session } from "./Session.js"

const connectTimeoutMs = 15_000
const maxUnread = 10_000
/** Zalo allows one web session. These codes say that another has taken over. */
const displaced = [3000, 3003]

const readTimed = readAs(Schema.Struct({ data: Schema.Struct({ ts: Time }) }))
const timeOf = (event: unknown) => readTimed(event)?.data.ts

const lost = (why: string) => new ChannelError({ kind: "transient", scope: "account", message: `Zalo's socket ${why}` })

const closedWith = (code: number): ChannelError =>
  displaced.includes(code)
    ? new ChannelError({
        kind: "conflict",
        retryAfterMs: 15 * 60_000,
        message: "This Zalo account was opened in a browser or another program, and Zalo allows only one"
      })
    : lost(`closed with ${code}`)

/** The cursor is the time, by Zalo's clock, of the newest event stored. A first start answers nothing older. */
export const listen = (session: Session, inlet: Inlet<Heard>): Effect.Effect<never, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const { api, at } = yield* session.renew
    const { listener } = api
    const now = at ?? (yield* Clock.currentTimeMillis)
    const since = Math.max(Number((yield* inlet.cursor) ?? now), now - backfillLimits.ageMs)
    const batches = yield* Mailbox.make<ReadonlyArray<Heard>, ChannelError>({
      capacity: maxUnread,
      strategy: "dropping"
    })
    const end = (error: ChannelError) => batches.unsafeDone(Exit.fail(error))
    const run = Runtime.runFork(yield* Effect.runtime())
    // What went wrong is not quoted, as it may hold a person's words.
    const skippedFrame = () => void run(Effect.logWarning("Skipped a frame from Zalo that cannot be read"))

    /** How many of the two lists of missed messages have yet to come. */
    let awaited = 2
    const start = () => {
      const deadline = setTimeout(() => end(lost(`did not open within ${connectTimeoutMs} ms`)), connectTimeoutMs)
      listener.on("cipher_key", () => {
        clearTimeout(deadline)
        listener.requestOldMessages(Thread.user)
        listener.requestOldMessages(Thread.group)
        batches.unsafeOffer([])
      })
      for (const kind of ["message", "undo", "reaction", "group_event"] as const) {
        listener.on(kind, (event) => batches.unsafeOffer([{ kind, event }]))
      }
      listener.on("old_messages", (messages) => {
        // One with no time cannot be read either, and goes on so that this is logged.
        const at = (event: unknown) => timeOf(event) ?? since
        const missed = messages.filter((event) => at(event) >= since).toSorted((a, b) => at(a) - at(b))
        batches.unsafeOffer(missed.slice(-backfillLimits.messages).map((event) => ({ kind: "message", event })))
        awaited--
      })
      // A broken socket reports an event, and then closes. An `Error` is the library's own, about one frame.
      listener.on("error", (error) => error instanceof Error && skippedFrame())
      listener.on("closed", (code) => end(closedWith(code)))
      listener.start({ retryOnClose: false })
      return deadline
    }
    yield* Effect.acquireRelease(Effect.try({ try: start, catch: () => lost("could not be opened") }), (deadline) =>
      Effect.sync(() => {
        clearTimeout(deadline)
        listener.stop()
      })
    )

    let newest = since
    const store = Effect.gen(function* () {
      // Read before the batches are taken, so that those include both lists.
      const isWhole = awaited <= 0
      const heard = Array.from((yield* batches.takeAll)[0]).flat()
      newest = heard.reduce((time, { event }) => Math.max(time, timeOf(event) ?? 0), newest)
      yield* inlet.deliver(heard, String(isWhole ? newest : since))
    })
    yield* store
    // The library shows no sign of life on a quiet socket, so an open one has to count as alive.
    yield* Effect.forkScoped(Effect.forever(Effect.delay(inlet.alive, "30 seconds")))
    return yield* Effect.forever(store)
  })
