/**
 * Teams' own stream, in one-to-one chats. It lasts two minutes, and each frame must extend the one before. When either
 * rule stops it, it is an ordinary message, and goes on by edits.
 * https://learn.microsoft.com/microsoftteams/platform/bots/streaming-ux
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type ChannelStore,
  type MessageReceiptPart,
  type MessageTarget,
  messageIdOf,
  type NativeStream,
  parseJson,
  readAs,
  type UnitPayload
} from "../../../channel-message.js"
import type { Connector } from "./Connector.js"
import { activityOf } from "./Outbound.js"

/** The last frame that may have reached Teams. */
const Place = Schema.Struct({ text: Schema.String, sequence: Schema.Number, isOver: Schema.optional(Schema.Boolean) })
type Place = typeof Place.Type
const readPlace = readAs(Place)

/** Well past the stream's own life. */
const keptForMs = 600_000

const frame = (text: string, info: { streamId?: string; streamType: string; streamSequence?: number }) => ({
  type: info.streamType === "final" ? "message" : "typing",
  text,
  textFormat: "markdown",
  entities: [{ type: "streaminfo", ...info }],
  channelData: info
})

/** The stream has timed out, was stopped by the reader, or was ended by an earlier try. */
const isShut = ({ kind, message }: ChannelError) => kind === "permission" && message.includes("ContentStreamNotAllowed")

const continues = (place: Place, { text, buttons, unformatted }: UnitPayload) =>
  !place.isOver && !buttons && !unformatted && text.startsWith(place.text)

export const makeStream = (connector: Connector, store: ChannelStore): NativeStream => {
  const open = Effect.fnUntraced(function* (target: MessageTarget, part: MessageReceiptPart) {
    const streamId = yield* messageIdOf(part)
    const key = `stream/${target.id}/${streamId}`
    const stored = readPlace(parseJson((yield* store.get(key)) ?? ""))
    const place = stored ?? readPlace(part.raw) ?? { text: "", sequence: 0, isOver: true }
    const keep = (next: Place) => store.set(key, JSON.stringify(next), keptForMs)
    /** Whether Teams took the frame. */
    const write = (text: string, streamType: string, streamSequence?: number) =>
      Effect.catchIf(
        Effect.as(connector.post(target, frame(text, { streamId, streamType, streamSequence })), true),
        isShut,
        () => Effect.succeed(false)
      )
    return {
      place,
      keep,
      write,
      /** Ends the stream on what it shows. */
      end: place.isOver ? Effect.void : write(place.text, "final"),
      replace: (payload: UnitPayload) => connector.replace(target, streamId, activityOf(payload)),
      remove: connector.remove(target, streamId)
    }
  })

  return {
    supports: ({ target }) => target.kind === "direct",

    begin: ({ message }, { payload: { text } }) =>
      Effect.map(connector.post(message.target, frame(text, { streamType: "streaming", streamSequence: 1 })), (id) => ({
        platformMessageId: id,
        raw: { text, sequence: 1 }
      })),

    update: Effect.fnUntraced(function* ({ message }, part, { payload }) {
      const { place, keep, write, end, replace } = yield* open(message.target, part)
      if (continues(place, payload)) {
        // Stored first: after a crash or a lost response, only text that extends this can end the stream.
        const sequence = place.sequence + 1
        yield* keep({ text: payload.text, sequence })
        if (yield* write(payload.text, "streaming", sequence)) return part
      } else yield* end
      if (!place.isOver) yield* keep({ text: "", sequence: 0, isOver: true })
      return yield* Effect.as(replace(payload), part)
    }),

    finalize: Effect.fnUntraced(function* ({ message }, part, { payload }) {
      const { place, write, end, replace } = yield* open(message.target, part)
      const isShown = yield* continues(place, payload) ? write(payload.text, "final") : Effect.as(end, false)
      if (!isShown) yield* replace(payload)
      return { ...part, raw: undefined }
    }),

    cancel: ({ message }, part) =>
      Effect.flatMap(open(message.target, part), ({ end, remove }) => Effect.zipRight(end, remove))
  }
}
