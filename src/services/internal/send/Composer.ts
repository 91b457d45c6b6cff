/**
 * How the gateway's own messages (answers, previews, notices) go through the `Send` that the host sees.
 *
 * Such a message has to be stored in the same commit as something else, such as the end of its turn, and the host's
 * code must not run inside that commit. So the gateway calls `Send.enqueue` first, with a `Staging` in the context.
 * Whatever the host has wrapped around `Send` runs as for any other message. Our own `enqueue`, at the bottom, filters
 * the message and leaves it in the `Staging` in place of storing it. The gateway renders it, and then commits.
 */

import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describe, SendFailure, type Sent, type StoreError } from "../../../schema/Failure.js"
import { isSameConversation } from "../../../schema/Keys.js"
import type { OutboundMessage } from "../../../schema/Message.js"
import type { EnqueueOptions } from "../../../schema/SendOptions.js"
import { Limits } from "../../Limits.js"
import { logScrubbed } from "../../Secrets.js"
import { State } from "../../State.js"
import { OpenChannels } from "../channels/OpenChannels.js"
import { askHost } from "../host/HostCode.js"
import { isOurs } from "../host/Ours.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import type { TransactOptions } from "../queue/Transact.js"
import type { Transaction } from "../queue/Transaction.js"
import { Timers } from "../runtime/Timers.js"
import { renderAnswer } from "./LongAnswer.js"
import { refusal } from "./Outcome.js"
import { hasContent, type Pass } from "./Prepare.js"
import { type Rendered, render } from "./Render.js"
import { Sender } from "./Sender.js"

/** Where `Send.enqueue` leaves a message that the gateway is to store itself. */
export class Staging {
  /** The message as it came out of the host's wrappers and filters. */
  result: OutboundMessage | undefined

  constructor(
    readonly original: OutboundMessage,
    readonly isPreview: boolean,
    /** It is not stored as it is, and may come many times over. So whatever a wrapper sends beside it is dropped. */
    readonly isDraft: boolean
  ) {}

  /** Whether this is the gateway's message, and not another that a wrapper sends beside it. */
  isFor(message: OutboundMessage): boolean {
    return this.result === undefined && isSameConversation(message, this.original)
  }
}

export class CurrentStaging extends Context.Reference<CurrentStaging>()("postrider/CurrentStaging", {
  defaultValue: (): Staging | undefined => undefined
}) {}

/** Ends a run of a transaction's body that has found something to say, so that it can be composed outside. */
class NotComposedYet extends Data.TaggedClass("NotComposedYet")<{
  readonly message: OutboundMessage
  readonly id: string
}> {}

/** Composes a notice from inside a transaction's body. Undefined if the host has kept it from being sent. */
export type ComposeNotice = (
  message: OutboundMessage,
  id: string
) => Effect.Effect<Rendered | undefined, NotComposedYet>

/** A transaction's body that may say something. It is given up, and run again, at each message not yet composed. */
export type Saying<A> = Effect.Effect<A, StoreError | NotComposedYet>

export interface Composer {
  /** The message as the intent `id`, ready to be stored. Undefined if the host has kept it from being sent. */
  readonly compose: (message: OutboundMessage, id: string) => Sent<Rendered | undefined>
  /** The same for an answer, which goes as a file if it is too long for its chat. */
  readonly composeAnswer: Composer["compose"]
  /** The same for a notice, which can be done without: if the host's code fails, that is logged and nothing is said. */
  readonly composeNotice: (message: OutboundMessage, id: string) => Effect.Effect<Rendered | undefined>
  /** The same for a preview, which is only to be shown. */
  readonly composePreview: (message: OutboundMessage, id: string) => Effect.Effect<Rendered | undefined>
  /**
   * A text as the host lets it be said at an address, or nothing. It is for text that will be cut short or put into a
   * file, after which no filter could read it.
   */
  readonly filterText: (address: OutboundMessage, text: string) => Effect.Effect<string | undefined>
  /**
   * A transaction whose body learns what to say from what it reads. When it first asks for a message, that run is
   * given up, the message is composed, and the body runs again.
   */
  readonly transact: <A>(
    body: (tx: Transaction, compose: ComposeNotice) => Saying<A>,
    options?: TransactOptions
  ) => Effect.Effect<A, StoreError>
}

const isSendFailure = Schema.is(SendFailure)

/** The part of `Send` that the gateway's own messages go through. */
interface Enqueue {
  readonly enqueue: (message: OutboundMessage, options?: EnqueueOptions) => Sent<unknown>
}

/** Gives a message as the wrappers around `send`, and then the filters, leave it. It fails as `cancelled` if they stop it. */
export const makePassThrough: Effect.Effect<
  (send: Enqueue, ...args: Parameters<Pass>) => ReturnType<Pass>,
  never,
  Sender | OpenChannels | Timers
> = Effect.gen(function* () {
  const sender = yield* Sender
  const timers = yield* Timers
  const { scrubberOf } = yield* OpenChannels
  return (send, message, id, isPreview, isDraft = isPreview) => {
    if (isOurs(send.enqueue) || !hasContent(message)) return sender.filter(message, id, isPreview)
    const staging = new Staging(message, isPreview, isDraft)
    const enqueue = () => Effect.provideService(send.enqueue(message, { isPreview }), CurrentStaging, staging)
    return Effect.matchEffect(askHost(timers, enqueue), {
      onSuccess: () =>
        staging.result
          ? Effect.succeed(staging.result)
          : refusal("cancelled", id, "Send kept the message from being sent"),
      onFailure: (error) =>
        isSendFailure(error)
          ? error
          : refusal("transient", id, `Send failed: ${scrubberOf(message.channel).scrub(describe(error))}`)
    })
  }
})

export const makeComposer: (send: Enqueue) => Effect.Effect<Composer, never, State | Sender | OpenChannels | Timers> =
  Effect.fnUntraced(function* (send) {
    const state = yield* State
    const limits = yield* Limits
    const channels = yield* OpenChannels
    const passThrough = yield* makePassThrough

    /** Undefined if the host keeps the message back. */
    const passHost = (...args: Parameters<Pass>) =>
      Effect.catchTag(passThrough(send, ...args), "cancelled", () => Effect.succeed(undefined))

    const compose = (
      message: OutboundMessage,
      id: string,
      isPreview: boolean,
      toUnits = render
    ): Sent<Rendered | undefined> =>
      Effect.flatMap(passHost(message, id, isPreview), (passed) => {
        const channel = passed && channels.lastKnown(passed.channel)
        return channel ? retryWhileUnavailable(toUnits(channel, passed, id, limits)) : Effect.succeed(undefined)
      })

    const leftOut = (what: string) => (error: Error) =>
      Effect.as(logScrubbed(`${what} is left out: ${error.message}`), undefined)

    const composeNotice: Composer["composeNotice"] = (message, id) =>
      Effect.catchAll(compose(message, id, false), leftOut(`The notice ${id}`))

    const filterText: Composer["filterText"] = (address, text) =>
      passHost({ ...address, body: { text, format: "plain" } }, "", false, true).pipe(
        // What a filter only adds, such as a signature, belongs on a whole message and not on each piece of one.
        Effect.map((passed) => (passed?.body?.text.includes(text) ? text : passed?.body?.text)),
        Effect.catchAll(leftOut(`A text for ${address.channel}`))
      )

    const transact = <A>(
      body: (tx: Transaction, compose: ComposeNotice) => Saying<A>,
      options?: TransactOptions,
      composed: ReadonlyMap<string, Rendered | undefined> = new Map()
    ): Effect.Effect<A, StoreError> => {
      const keyOf = (message: OutboundMessage, id: string) => JSON.stringify([id, message])
      const lookUp: ComposeNotice = (message, id) =>
        composed.has(keyOf(message, id))
          ? Effect.succeed(composed.get(keyOf(message, id)))
          : Effect.fail(new NotComposedYet({ message, id }))
      return Effect.catchTag(
        state.transact((tx) => body(tx, lookUp), options),
        "NotComposedYet",
        ({ message, id }) =>
          Effect.flatMap(composeNotice(message, id), (rendered) =>
            transact(body, options, new Map(composed).set(keyOf(message, id), rendered))
          )
      )
    }

    return {
      compose: (message, id) => compose(message, id, false),
      composeAnswer: (message, id) => compose(message, id, false, renderAnswer),
      composeNotice,
      composePreview: (message, id) => Effect.catchAll(compose(message, id, true), leftOut(`A preview of ${id}`)),
      filterText,
      transact
    }
  })
