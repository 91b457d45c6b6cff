/**
 * Teams' own stream. It shows a status line until the text begins, lasts ten minutes, and each frame of text must extend
 * the one before. When a rule stops it, it is an ordinary message, and goes on by edits.
 * https://learn.microsoft.com/microsoftteams/platform/bots/streaming-ux
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type ChannelMessage,
  type ChannelStore,
  type MessageReceiptPart,
  messageIdOf,
  type NativeStream,
  parseJson,
  readAs,
  type UnitPayload
} from "../../../channel-message.js"
import type { Connector } from "./Connector.js"
import { activityOf, type TextFormat } from "./Outbound.js"

/** The last frame that may have reached Teams. `text` is empty while only the status has been shown. */
const Place = Schema.Struct({ text: Schema.String, sequence: Schema.Number, isOver: Schema.optional(Schema.Boolean) })
type Place = typeof Place.Type
const readPlace = readAs(Place)

const over: Place = { text: "", sequence: 0, isOver: true }

/** Well past the stream's own life. */
const keptForMs = 3_600_000

interface StreamInfo {
  readonly streamId?: string
  readonly streamType: "informative" | "streaming" | "final"
  readonly streamSequence?: number | undefined
}

/** Outside a one-to-one chat, a stream must name the message that it answers. */
const questionOf = ({ relation }: ChannelMessage) =>
  relation?.kind === "reply" ? relation.inboundMessageId : undefined

const typeOf = ({ isStatus }: UnitPayload) => (isStatus ? "informative" : "streaming")
const placeAfter = ({ isStatus, text }: UnitPayload, sequence: number): Place => ({
  text: isStatus ? "" : text,
  sequence
})

/** The stream has timed out or was ended by an earlier try, or the conversation has another one open. */
const isShut = ({ kind, message }: ChannelError) => kind === "permission" && message.includes("ContentStreamNotAllowed")

const continues = (place: Place, { text, buttons, unformatted, isStatus }: UnitPayload) =>
  !place.isOver && (isStatus ? place.text === "" : !buttons && !unformatted && text.startsWith(place.text))

export const makeStream = (connector: Connector, store: ChannelStore, textFormat: TextFormat): NativeStream => {
  const postFrame = (message: ChannelMessage, text: string, info: StreamInfo) =>
    connector.post(message.target, {
      type: info.streamType === "final" ? "message" : "typing",
      text,
      textFormat,
      replyToId: questionOf(message),
      entities: [{ type: "streaminfo", ...info }],
      channelData: info
    })

  const open = Effect.fnUntraced(function* (message: ChannelMessage, part: MessageReceiptPart) {
    const { target } = message
    const streamId = yield* messageIdOf(part)
    const key = `stream/${target.id}/${streamId}`
    const place = readPlace(parseJson((yield* store.get(key)) ?? "")) ?? readPlace(part.raw) ?? over
    /** Whether Teams took the frame. */
    const write = (text: string, streamType: StreamInfo["streamType"], streamSequence?: number) =>
      Effect.catchIf(Effect.as(postFrame(message, text, { streamId, streamType, streamSequence }), true), isShut, () =>
        Effect.succeed(false)
      )
    return {
      place,
      write,
      keep: (next: Place) => store.set(key, JSON.stringify(next), keptForMs),
      /** Ends the stream on what it shows. A final frame cannot be empty. */
      end: place.isOver ? Effect.void : write(place.text || "…", "final"),
      replace: (payload: UnitPayload) => connector.replace(target, streamId, activityOf(payload, textFormat)),
      remove: connector.remove(target, streamId)
    }
  })

  return {
    supports: (message) => message.target.kind === "direct" || questionOf(message) !== undefined,
    showsStatus: true,

    begin: ({ message }, { payload }) =>
      postFrame(message, payload.text, { streamType: typeOf(payload), streamSequence: 1 }).pipe(
        Effect.map((id) => ({ platformMessageId: id, raw: placeAfter(payload, 1) })),
        Effect.catchIf(isShut, () =>
          Effect.map(connector.post(message.target, activityOf(payload, textFormat)), (id) => ({
            platformMessageId: id,
            raw: over
          }))
        )
      ),

    update: Effect.fnUntraced(function* ({ message }, part, { payload }) {
      const { place, keep, write, end, replace } = yield* open(message, part)
      if (continues(place, payload)) {
        // Stored first: after a crash or a lost response, only text that extends this can end the stream.
        const sequence = place.sequence + 1
        yield* keep(placeAfter(payload, sequence))
        if (yield* write(payload.text, typeOf(payload), sequence)) return part
      } else yield* end
      if (!place.isOver) yield* keep(over)
      return yield* Effect.as(replace(payload), part)
    }),

    finalize: Effect.fnUntraced(function* ({ message }, part, { payload }) {
      const { place, write, end, replace } = yield* open(message, part)
      const isShown = yield* continues(place, payload) ? write(payload.text, "final") : Effect.as(end, false)
      if (!isShown) yield* replace(payload)
      return { ...part, raw: undefined }
    }),

    cancel: Effect.fnUntraced(function* ({ message }, part) {
      const { end, remove } = yield* open(message, part)
      // A stream that the reader has stopped has ended already.
      yield* Effect.catchIf(
        end,
        ({ kind }) => kind === "cancelled",
        () => Effect.void
      )
      yield* remove
    })
  }
}
