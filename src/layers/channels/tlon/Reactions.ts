/** Tlon says what a post's reactions now are, and not what was taken away. So the last that it said is kept. */
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ChannelError, type ChannelStore, readAs } from "../../../channel-message.js"
import type { Change, Reacts } from "./Facts.js"

/** One ship has changed its reaction to a post. */
export interface Reacted extends Pick<Change, "chat" | "id" | "threadId"> {
  readonly kind: "reacted"
  readonly eventId: string
  readonly ship: string
  readonly added: ReadonlyArray<string>
  readonly removed: ReadonlyArray<string>
}

const readKnown = readAs(Schema.parseJson(Schema.Array(Schema.Tuple(Schema.String, Schema.String))))
const listed = (emoji: string | undefined) => (emoji ? [emoji] : [])

/** Gives `use` the differences, and only then remembers the new state. */
export const withDifferences: (
  store: ChannelStore,
  change: Change & Reacts,
  use: (differences: ReadonlyArray<Reacted>) => Effect.Effect<void, ChannelError>
) => Effect.Effect<void, ChannelError> = Effect.fnUntraced(function* (store, change, use) {
  const { chat, id, threadId, byShip, isWhole } = change
  const key = `reacts:${chat}:${id}`
  const before = new Map(readKnown(yield* store.get(key)))
  const after = new Map<string, string | undefined>([...(isWhole ? [] : before), ...Object.entries(byShip)])
  const ships = [...new Set([...before.keys(), ...after.keys()])].filter((ship) => before.get(ship) !== after.get(ship))
  yield* use(
    ships.map((ship) => {
      const [added, removed] = [listed(after.get(ship)), listed(before.get(ship))]
      return { kind: "reacted", eventId: randomUUID(), chat, id, threadId, ship, added, removed }
    })
  )
  yield* store.set(key, JSON.stringify([...after].filter(([, emoji]) => emoji)))
})
