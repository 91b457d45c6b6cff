/** The op-code protocol that Discord defined and QQ shares: hello, identify or resume, heartbeats, numbered events. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { ChannelError } from "../../../../schema/Failure.js"
import type { Inlet } from "../../../../services/Adapter.js"
import { readAs, readEach } from "../api/Json.js"
import * as Optional from "../api/Optional.js"
import { openSocket } from "./Socket.js"

/** One numbered event. */
export interface GatewayEvent {
  /** Its name, such as `MESSAGE_CREATE`. */
  readonly t: string
  readonly d: unknown
  /** The event's own id, where the platform gives one. */
  readonly id?: string | undefined
  /** Its session and number, which are the same when a resumed session replays it. */
  readonly position?: string | undefined
}

export interface GatewayOptions<Raw> {
  readonly platform: string
  /** Where to connect. Fail here to spare a budget of new sessions. */
  readonly address: (purpose: "identify" | "resume") => Effect.Effect<string, ChannelError>
  /** The token, as Identify and Resume carry it. */
  readonly token: Effect.Effect<string, ChannelError>
  /** The other fields of Identify. */
  readonly identify: Readonly<Record<string, unknown>>
  /** The close codes after which a session cannot be resumed. */
  readonly sessionEndingCodes: ReadonlyArray<number>
  /** What a close code means. `transient` if this gives undefined. */
  readonly closeFailure?: (code: number, reason: string) => ChannelError | undefined
  /** What to store of an event, if anything. */
  readonly select: (event: GatewayEvent) => Effect.Effect<Raw | undefined, ChannelError>
  /** Runs for each event once it is stored. */
  readonly afterStored?: (raw: Raw) => Effect.Effect<void, never, Scope.Scope>
  /**
   * Delivers, with no cursor, what was missed between two sessions. `since` is when the last one was known to be up
   * to date. The new session is stored only afterwards, so a crash cannot skip the gap.
   */
  readonly catchUp?: (since: number, ready: unknown) => Effect.Effect<void, ChannelError>
}

const Op = { dispatch: 0, heartbeat: 1, identify: 2, resume: 6, reconnect: 7, invalidSession: 9, hello: 10 }

const Session = Schema.Struct({ id: Schema.String, url: Schema.optional(Schema.String), seq: Schema.Number })
const Position = Schema.Struct({ session: Schema.optional(Session), at: Schema.optional(Schema.Number) })
const readPosition = readAs(Schema.parseJson(Position))

const Frame = Schema.Struct({
  op: Schema.Number,
  d: Optional.anything,
  s: Optional.number,
  t: Optional.text,
  id: Optional.text
})
const readFrames = readEach(Schema.parseJson(Frame), "a frame of the gateway's")
const readHello = readAs(Schema.Struct({ heartbeat_interval: Schema.Positive }))
const readReady = readAs(
  Schema.Struct({ session_id: Schema.String, resume_gateway_url: Schema.optional(Schema.String) })
)

/** Closing with 1000 or 1001 would end the session. */
const keepsSession = 4000

/** A `listen` that holds one connection. It resumes from the last stored event, across restarts too. */
export const resumableGateway = <Raw>(
  inlet: Inlet<Raw>,
  options: GatewayOptions<Raw>
): Effect.Effect<never, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    let { session, at }: typeof Position.Type = readPosition(yield* inlet.cursor) ?? {}
    let isSessionOver = false
    let isUpToDate = false
    const ended = (why: string) =>
      new ChannelError({ kind: "transient", scope: "account", message: `${options.platform} ${why}` })

    const connect = (url: string) =>
      openSocket({
        url,
        // Heartbeats are answered, so the idle deadline alone finds a dead connection.
        pingEveryMs: false,
        idleTimeoutMs: 100_000,
        closeCode: keepsSession,
        closeFailure: (code, reason) => {
          isSessionOver ||= options.sessionEndingCodes.includes(code)
          return options.closeFailure?.(code, reason)
        }
      }).pipe(Effect.map((connection) => ({ ...connection, url })))
    const ask = Effect.flatMap(options.address(session ? "resume" : "identify"), connect)
    const socket = yield* session?.url ? Effect.orElse(connect(session.url), () => ask) : ask
    const beat = Effect.suspend(() => socket.sendJson({ op: Op.heartbeat, d: session?.seq ?? null }))

    const greet = Effect.fnUntraced(function* (hello: unknown) {
      const everyMs = readHello(hello)?.heartbeat_interval
      if (everyMs === undefined) return yield* ended("sent a greeting that cannot be read")
      const token = yield* options.token
      yield* socket.sendJson(
        session
          ? { op: Op.resume, d: { token, session_id: session.id, seq: session.seq } }
          : { op: Op.identify, d: { token, ...options.identify } }
      )
      return yield* socket.heartbeat(everyMs, beat)
    })

    const begin = Effect.fnUntraced(function* (payload: unknown, seq: number) {
      const ready = readReady(payload)
      if (ready === undefined) return yield* ended("began a session that cannot be read")
      if (at !== undefined && options.catchUp) yield* options.catchUp(at, payload)
      // A resumed connection must ask for the same version and encoding.
      const url = ready.resume_gateway_url && ready.resume_gateway_url + new URL(socket.url).search
      return { id: ready.session_id, url, seq }
    })

    const step = Effect.gen(function* () {
      const frames = yield* readFrames(yield* socket.nextBatch)
      const heardAt = yield* Clock.currentTimeMillis
      const before = session
      const events: Array<Raw> = []
      let disconnect: ChannelError | undefined
      for (const { op, d, s, t, id } of frames) {
        if (op === Op.hello) yield* greet(d)
        else if (op === Op.heartbeat) yield* Effect.ignore(beat)
        else if (op === Op.reconnect) disconnect = ended("asked for a new connection")
        else if (op === Op.invalidSession) {
          isSessionOver ||= d !== true
          disconnect = ended("ended the session")
        } else if (op === Op.dispatch && t !== undefined) {
          if (t === "READY") session = yield* begin(d, s ?? 0)
          isUpToDate ||= t === "READY" || t === "RESUMED"
          const raw = yield* options.select({ t, d, id, position: `${session?.id}/${s}` })
          if (raw !== undefined) events.push(raw)
          session &&= { ...session, seq: s ?? session.seq }
        }
      }
      if (session !== before) {
        const position = { session, at: isUpToDate ? heardAt : at }
        yield* inlet.deliver(events, JSON.stringify(position))
        at = position.at
        if (options.afterStored) yield* Effect.forEach(events, options.afterStored, { discard: true })
      } else if (isUpToDate) yield* inlet.alive
      if (disconnect) yield* disconnect
    })

    return yield* Effect.tapError(Effect.forever(step), () =>
      isSessionOver ? inlet.deliver([], JSON.stringify({ at })) : Effect.void
    )
  })
