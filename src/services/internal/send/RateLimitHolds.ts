/** The waits that a platform has told us to keep. They outlast the process, and the nodes of a cluster share them. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { StateService } from "../../State.js"
import { keyspace } from "../queue/Keyspace.js"

export interface Hold {
  readonly channel: string
  readonly chat: string
  readonly until: number
}

/** The key is the channel and the chat. */
const holds = keyspace("hold", Schema.Number)

export const storeHold = (state: StateService, { channel, chat, until }: Hold): Effect.Effect<void, StoreError> =>
  state.transact((tx) =>
    Effect.sync(() => tx.write(holds, `${channel}/${encodeURIComponent(chat)}`, until, until - tx.now))
  )

/** The holds of one channel, or else of all. */
export const storedHolds = (state: StateService, channel?: string): Effect.Effect<ReadonlyArray<Hold>, StoreError> =>
  Effect.map(state.scan(holds, channel === undefined ? "" : `${channel}/`, 100_000), (found) =>
    found.map(([key, until]) => {
      const [channel = "", chat = ""] = key.split("/")
      return { channel, chat: decodeURIComponent(chat), until }
    })
  )
