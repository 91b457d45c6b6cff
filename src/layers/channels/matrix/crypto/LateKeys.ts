/** Holds encrypted events until their keys come. A key travels apart from its event, and can be well behind it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { type ChannelError, type ChannelStore, parseJson, readAs } from "../../../../channel-message.js"
import { isSealed, RoomEvent, redactedBy } from "../Events.js"
import type { Decrypt, Unreadable } from "./Decrypt.js"

/** An event of a room. If it is `unreadable` it is still encrypted, and its sender is to be told so. */
export interface Arrived {
  readonly roomId: string
  readonly event: RoomEvent
  readonly unreadable?: Unreadable
}

export interface LateKeys {
  /** Decrypts an event if it is encrypted. It gives nothing if it has stored the event, to wait for its key. */
  readonly open: (decrypt: Decrypt, roomId: string, event: RoomEvent) => Effect.Effect<Array<Arrived>, ChannelError>
  /** The waiting events that can now be read, and those that have waited too long to go unreported. */
  readonly due: (decrypt: Decrypt, newSessions: ReadonlySet<string>) => Effect.Effect<Array<Arrived>, ChannelError>
  /** Call it once what `due` gave has been delivered. Until then, a crash brings those events again. */
  readonly delivered: Effect.Effect<void, ChannelError>
  /** When the next waiting event is to be reported. */
  readonly nextReportAt: () => number
}

const Waiting = Schema.Struct({
  roomId: Schema.String,
  event: RoomEvent,
  at: Schema.Number,
  isReported: Schema.Boolean
})
type Waiting = typeof Waiting.Type
const readWaiting = readAs(Waiting)

const prefix = "awaits-key/"
const keptMs = 24 * 3_600_000
const mostPerSender = 100
const mostInAll = 10_000

/** `patienceMs` is how long an event waits before its sender is told. It is still read if its key comes after that. */
export const loadLateKeys: (store: ChannelStore, patienceMs: number) => Effect.Effect<LateKeys, ChannelError> =
  Effect.fnUntraced(function* (store, patienceMs) {
    const stored = (yield* store.list(prefix, mostInAll)).flatMap(([, text]) => readWaiting(parseJson(text)) ?? [])
    const inOrder = stored.toSorted((a, b) => a.event.origin_server_ts - b.event.origin_server_ts)
    const waiting = new Map(inOrder.map((each) => [each.event.event_id, each]))
    let afterDelivery: Array<Effect.Effect<void, ChannelError>> = []
    // A crash may have come between a key's commit and its event's.
    let isFirstLook = true

    // The entry has no expiry of its own, so that it is still reported after a long outage.
    const keep = (each: Waiting) =>
      Effect.map(store.set(prefix + each.event.event_id, JSON.stringify(each), Number.POSITIVE_INFINITY), () => {
        waiting.set(each.event.event_id, each)
      })
    const forget = (id: string) => Effect.map(store.remove(prefix + id), () => void waiting.delete(id))

    const hasRoomFor = ({ sender }: RoomEvent) =>
      waiting.size < mostInAll &&
      [...waiting.values()].filter(({ event }) => event.sender === sender).length < mostPerSender

    const open: LateKeys["open"] = Effect.fnUntraced(function* (decrypt, roomId, event) {
      const redacted = redactedBy(event)
      if (redacted !== undefined && waiting.get(redacted)?.roomId === roomId) yield* forget(redacted)
      if (!isSealed(event)) return [{ roomId, event }]
      if (waiting.has(event.event_id)) return []

      const result = yield* decrypt(roomId, event)
      if (Either.isRight(result)) return [{ roomId, event: result.right }]
      const mayCome = result.left === "missing" || result.left === "withheld"
      if (!mayCome || !hasRoomFor(event)) return [{ roomId, event, unreadable: result.left }]
      const now = yield* Clock.currentTimeMillis
      yield* keep({ roomId, event, at: result.left === "withheld" ? now - patienceMs : now, isReported: false })
      return []
    })

    const due: LateKeys["due"] = Effect.fnUntraced(function* (decrypt, newSessions) {
      const now = yield* Clock.currentTimeMillis
      const found: Array<Arrived> = []
      for (const [id, each] of waiting) {
        const { roomId, event, at, isReported } = each
        const isOverdue = now >= at + (isReported ? keptMs : patienceMs)
        if (!isOverdue && !newSessions.has(event.content.session_id ?? "") && !isFirstLook) continue
        const result = yield* decrypt(roomId, event)
        if (Either.isRight(result)) found.push({ roomId, event: result.right })
        else if (!isOverdue) continue
        else if (!isReported) found.push({ roomId, event, unreadable: result.left })
        const isOver = Either.isRight(result) || isReported
        afterDelivery.push(
          Effect.suspend(() => (isOver || !waiting.has(id) ? forget(id) : keep({ ...each, isReported: true })))
        )
      }
      isFirstLook = false
      return found
    })

    return {
      open,
      due,
      delivered: Effect.suspend(() => {
        const work = afterDelivery
        afterDelivery = []
        return Effect.all(work, { discard: true })
      }),
      nextReportAt: () =>
        Math.min(...Array.from(waiting.values(), ({ at, isReported }) => (isReported ? Infinity : at + patienceMs)))
    }
  })
