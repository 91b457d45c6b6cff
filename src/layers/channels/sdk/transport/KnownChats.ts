import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { ChannelStore } from "../../../../services/Adapter.js"

/** Chats that the platform will not list for us, remembered so that their history can be read. */
export interface KnownChats {
  readonly note: (id: string) => Effect.Effect<void, ChannelError>
  readonly forget: (id: string) => Effect.Effect<void, ChannelError>
  /** The most recently active first. */
  readonly list: Effect.Effect<ReadonlyArray<string>, ChannelError>
}

const prefix = "chat:"
const renewAfterMs = 3_600_000

/** Each chat is forgotten `ttlMs` after it was last noted, and costs at most one write an hour. */
export const knownChats = (store: ChannelStore, ttlMs: number): KnownChats => {
  const notedAt = new Map<string, number>()
  return {
    note: Effect.fnUntraced(function* (id) {
      const now = yield* Clock.currentTimeMillis
      if (now - (notedAt.get(id) ?? Number.NEGATIVE_INFINITY) < renewAfterMs) return
      yield* store.set(prefix + id, String(now), ttlMs)
      if (notedAt.size >= 10_000) notedAt.clear()
      notedAt.set(id, now)
    }),
    forget: (id) => Effect.map(store.remove(prefix + id), () => void notedAt.delete(id)),
    list: Effect.map(store.list(prefix), (entries) =>
      entries.toSorted(([, a], [, b]) => Number(b) - Number(a)).map(([key]) => key.slice(prefix.length))
    )
  }
}
