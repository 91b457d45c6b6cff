import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ChannelError, type ChannelStore, MessageButton } from "../../../channel-message.js"

/** `path` leads to a file of the agent's, from the channel's webhook. The pane keeps only the names of a person's own. */
const LineFile = Schema.Struct({
  name: Schema.String,
  mimeType: Schema.optional(Schema.String),
  path: Schema.optional(Schema.String)
})
export type LineFile = typeof LineFile.Type

const Line = Schema.Struct({
  id: Schema.String,
  from: Schema.Literal("you", "agent"),
  at: Schema.Number,
  text: Schema.String,
  /** `text` is the renderer's HTML, and otherwise bare text. */
  isHtml: Schema.optional(Schema.Boolean),
  /** This is only the beginning of what the agent was given. */
  isCut: Schema.optional(Schema.Boolean),
  files: Schema.optional(Schema.Array(LineFile)),
  buttons: Schema.optional(Schema.Array(MessageButton))
})

/** One message in the pane. */
export type Line = typeof Line.Type

export interface Transcript {
  /** Oldest first. */
  readonly lines: Effect.Effect<ReadonlyArray<Line>, ChannelError>
  /** A time that is later than any given before, so that lines never tie. */
  readonly stamp: Effect.Effect<number>
  /** Does nothing if a line has this id already, which is what makes a repeated send harmless. */
  readonly add: (line: Line) => Effect.Effect<void, ChannelError>
  /** False if there is no such line. */
  readonly change: (id: string, change: (line: Line) => Line) => Effect.Effect<boolean, ChannelError>
  readonly remove: (id: string) => Effect.Effect<void, ChannelError>
}

const linesKept = 200

const decode = Schema.decodeSync(Schema.parseJson(Line))

/** The newest lines of the chat, in the gateway's own store. */
export const makeTranscript = (store: ChannelStore, chatId: string, onChange: () => void): Transcript => {
  const keyOf = (id: string) => `line/${id}`
  const changed = Effect.zipLeft(Effect.sync(onChange))
  // With its chat's id, a line is erased when that chat is.
  const write = (line: Line) => changed(store.set(keyOf(line.id), JSON.stringify({ ...line, chatId })))
  const remove = (id: string) => changed(store.remove(keyOf(id)))
  const lines = Effect.map(store.list("line/"), (found) =>
    found.map(([, value]) => decode(value)).sort((a, b) => a.at - b.at)
  )
  let last = 0

  return {
    lines,
    remove,
    stamp: Effect.clockWith((clock) => Effect.succeed((last = Math.max(last + 1, clock.unsafeCurrentTimeMillis())))),
    add: Effect.fnUntraced(function* (line) {
      const known = yield* lines
      if (known.some(({ id }) => id === line.id)) return
      for (const old of known.slice(0, 1 - linesKept)) yield* remove(old.id)
      yield* write(line)
    }),
    change: (id, change) =>
      Effect.flatMap(store.get(keyOf(id)), (value) =>
        value === undefined ? Effect.succeed(false) : Effect.as(write(change(decode(value))), true)
      )
  }
}
