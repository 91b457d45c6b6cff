import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { ChannelError, type DeliveryFailureKind, type OwnReaction } from "../../../channel-message.js"
import type { Heard } from "./Inbound.js"
import { fold, formatLine, formatTags, type Line, nickOf } from "./Line.js"
import { type Login, register } from "./Registration.js"
import { type Address, openWire, unreachable, type Wire } from "./Wire.js"

/** A connection that is logged in and has joined its channels. */
export interface Connection {
  /** Says one line, and returns its id if the server gives ids. */
  readonly privmsg: (target: string, text: string) => Effect.Effect<string | undefined, ChannelError>
  readonly react: (reaction: OwnReaction) => Effect.Effect<void, ChannelError>
  /** What the server said of each channel that it did not let the bot join. */
  readonly refusedJoins: ReadonlyArray<string>
  readonly ping: Effect.Effect<unknown, ChannelError>
  /** Why it ended, once it has. */
  readonly ended: () => string | undefined
}

export interface ClientOptions extends Address, Login {
  /** Each channel, with its key if it has one. */
  readonly channels: ReadonlyArray<readonly [name: string, ...key: Array<string>]>
  readonly onMessage: (message: Heard) => void
  readonly onClose: () => void
}

const refusalKinds: ReadonlyArray<readonly [RegExp, DeliveryFailureKind]> = [
  [/^40[13]$/, "not_found"],
  [/^4(07|1[1-47])$/, "invalid_payload"],
  [/^(263|439|707)$/, "rate_limit"],
  [/^(4(0[45]|15|42|7\d|8\d)|5[23]\d|716|9(35|36)|FAIL)$/, "permission"]
]

const refusalIn = ({ command, params }: Line): ChannelError | undefined => {
  const kind = refusalKinds.find(([numerics]) => numerics.test(command))?.[1]
  return kind && new ChannelError({ kind, message: `IRC ${command}: ${params.slice(1).join(" ")}` })
}

/** A server takes commands in order, so all that it has to say of `text` comes before the answer to a ping behind it. */
const replies = (wire: Wire, text: string): Effect.Effect<ReadonlyArray<Line>, ChannelError> =>
  Effect.suspend(() => {
    const token = randomUUID()
    const lines: Array<Line> = []
    return wire.exchange(text + formatLine("PING", token), (line) =>
      line.command === "PONG" && line.params.includes(token) ? Effect.succeed(lines) : void lines.push(line)
    )
  })

const connect = Effect.fnUntraced(function* (options: ClientOptions) {
  let nick = options.nick
  let caseMapping = "rfc1459"
  let hasTags = false
  let ended: string | undefined
  const isOwn = (line: Line) => fold(nickOf(line), caseMapping) === fold(nick, caseMapping)
  const onLine = (line: Line) => {
    const [first = nick] = line.params
    if (line.command === "001" || (line.command === "NICK" && isOwn(line))) nick = first
    if (line.command === "005") caseMapping = /(?:^| )CASEMAPPING=(\S+)/.exec(line.params.join(" "))?.[1] ?? caseMapping
    if (line.command === "CAP" && line.params[1] === "ACK") hasTags ||= /(^| )message-tags\b/.test(line.params[2] ?? "")
    if (["PRIVMSG", "TAGMSG", "KICK"].includes(line.command) && !isOwn(line)) {
      options.onMessage({ id: line.tags.get("msgid") || randomUUID(), line, nick, caseMapping })
    }
  }
  const wire = yield* openWire(options, onLine, (reason) => {
    ended = reason
    options.onClose()
  })
  yield* register(wire, options)
  const joins = options.channels.map((channel) => formatLine("JOIN", ...channel))
  const refusedJoins = (yield* replies(wire, joins.join(""))).flatMap((line) => refusalIn(line)?.message ?? [])
  for (const refusal of refusedJoins) yield* Effect.logWarning(`Could not join a channel. ${refusal}`)
  const connection: Connection = {
    privmsg: (target, text) =>
      Effect.flatMap(replies(wire, formatLine("PRIVMSG", target, text)), (lines) => {
        const echo = lines.find((line) => line.command === "PRIVMSG" && isOwn(line))
        const refusal = lines.map(refusalIn).find(Boolean)
        return refusal && !echo ? Effect.fail(refusal) : Effect.succeed(echo?.tags.get("msgid"))
      }),
    // https://ircv3.net/specs/client-tags/react. Many clients still know the reply tag only by its draft name.
    react: Effect.fnUntraced(function* ({ target, messageId, emoji, remove }) {
      if (!hasTags)
        return yield* new ChannelError({ kind: "invalid_payload", message: "The IRC server has no reactions" })
      const tags = {
        "+reply": messageId,
        "+draft/reply": messageId,
        [remove ? "+draft/unreact" : "+draft/react"]: emoji
      }
      const refusal = (yield* replies(wire, formatTags(tags) + formatLine("TAGMSG", target.id)))
        .map(refusalIn)
        .find(Boolean)
      if (refusal) return yield* refusal
    }),
    refusedJoins,
    ping: replies(wire, ""),
    ended: () => ended
  }
  return { connection, isOpen: wire.isOpen }
})

/** The one connection that sending and listening share. Whichever needs it first opens it, so sending works alone. */
export const makeClient = (
  options: ClientOptions
): Effect.Effect<Effect.Effect<Connection, ChannelError>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const opening = yield* Effect.makeSemaphore(1)
    let scope = yield* Scope.make()
    let current: Effect.Effect.Success<ReturnType<typeof connect>> | undefined
    const close = Effect.suspend(() => Scope.close(scope, Exit.void))
    yield* Effect.addFinalizer(() => close)
    const reopen = Effect.gen(function* () {
      yield* close
      scope = yield* Scope.make()
      current = yield* Scope.extend(connect(options), scope)
      return current.connection
    }).pipe(
      Effect.onError(() => close),
      // No message has been written yet, so a connection that is lost this early leaves nothing unknown.
      Effect.mapError((error) => (error.kind === "unknown" ? unreachable(error.message) : error))
    )
    return opening.withPermits(1)(
      Effect.suspend(() => (current?.isOpen() ? Effect.succeed(current.connection) : reopen))
    )
  })
