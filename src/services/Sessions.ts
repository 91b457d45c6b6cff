import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { ChannelSettings } from "../schema/Config.js"
import { conversationKey, segment } from "../schema/Keys.js"
import { type ChannelMessage, MessageTarget } from "../schema/Message.js"
import { hostDeadline } from "./Access.js"
import { days, defineSpace, type Space } from "./state/Space.js"

export interface SessionsService {
  /** Messages with one key share an agent session, and take turns in it. A failure is treated like one of `Access`. */
  readonly keyOf: (message: ChannelMessage, settings: ChannelSettings) => Effect.Effect<string, unknown>
}

const scopedKey = ({ channel, target, sender }: ChannelMessage, { sessionScope }: ChannelSettings): string => {
  if (sessionScope === "single") return `${channel}/~all`
  const conversation = conversationKey(channel, target)
  return sessionScope === "thread" ? conversation : `${conversation}/~${segment(sender?.id ?? "")}`
}

/** Which messages share an agent session. Provide your own to replace `sessionScope`. */
export class Sessions extends Context.Tag("postrider/Sessions")<Sessions, SessionsService>() {
  /** The host's rule if it provided one, or else each channel's `sessionScope`. */
  static readonly layer: Layer.Layer<Sessions> = Layer.effect(
    Sessions,
    Effect.map(
      Effect.serviceOption(Sessions),
      Option.match({
        onNone: (): SessionsService => ({ keyOf: (message, settings) => Effect.succeed(scopedKey(message, settings)) }),
        onSome: (own): SessionsService => ({
          keyOf: (message, settings) => Effect.timeout(own.keyOf(message, settings), hostDeadline)
        })
      })
    )
  )
}

const StoredSession = Schema.Struct({
  /** Where it was last spoken to, which is where a follow-up goes. */
  channel: Schema.String,
  target: MessageTarget,
  /** The agent's own session. Absent after `/clear`, or once it has died. */
  sessionId: Schema.optional(Schema.String),
  /** The agent has had the instructions and the boundary note in this session. */
  instructed: Schema.optional(Schema.Boolean),
  /** An agent session that is still to be closed. */
  retired: Schema.optional(Schema.String),
  /** The last `/clear`. Nothing from before it is ever told to the agent again. */
  clearedAt: Schema.optional(Schema.Number),
  at: Schema.Number
})
export type StoredSession = typeof StoredSession.Type

export const storedSessions: Space<StoredSession> = defineSpace("session", StoredSession, { ttlMs: days(30) })

/** The next turn starts a new agent session. */
export const retired = (session: StoredSession): StoredSession => ({
  ...session,
  sessionId: undefined,
  instructed: undefined,
  retired: session.sessionId ?? session.retired
})
