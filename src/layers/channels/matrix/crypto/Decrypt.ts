import type * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { type ChannelError, parseJson, readAs } from "../../../../channel-message.js"
import { RoomEvent, spokenTypes } from "../Events.js"
import type { Device } from "./Device.js"

/** Why an event cannot be read. A key that is `missing` may be on its way, and even one that is `withheld` may follow. */
export const Unreadable = Schema.Literal("missing", "withheld", "damaged", "unsupported")
export type Unreadable = typeof Unreadable.Type

/** Gives the event as its sender wrote it. */
export type Decrypt = (
  roomId: string,
  event: RoomEvent
) => Effect.Effect<Either.Either<RoomEvent, Unreadable>, ChannelError>

const readEvent = readAs(RoomEvent)

export const makeDecrypt = ({ library, step }: Device): Decrypt => {
  const { DecryptionErrorCode, DecryptionSettings, MegolmDecryptionError, RoomId, ShieldStateCode, TrustRequirement } =
    library

  const reasonOf = (error: unknown): Unreadable => {
    if (!(error instanceof MegolmDecryptionError)) return "damaged"
    if (error.code === DecryptionErrorCode.UnknownMessageIndex) return "missing"
    if (error.code !== DecryptionErrorCode.MissingRoomKey) return "damaged"
    return error.maybe_withheld === undefined ? "missing" : "withheld"
  }

  return (roomId, event) =>
    step(async (machine): Promise<Either.Either<RoomEvent, Unreadable>> => {
      try {
        const sealed = JSON.stringify({ ...event, unsigned: undefined })
        const settings = new DecryptionSettings(TrustRequirement.Untrusted)
        const opened = await machine.decryptRoomEvent(sealed, new RoomId(roomId), settings)
        // Another member has posted a copy of someone's ciphertext under their own name.
        if (opened.shieldState(false).code === ShieldStateCode.MismatchedSender) return Either.left("damaged")
        const { type, content } = readEvent(parseJson(opened.event)) ?? {}
        if (type === undefined || content === undefined) return Either.left("damaged")
        // The homeserver has not checked what is inside, so that must not pass for a redaction or a change to the room.
        return Either.right(spokenTypes.includes(type) ? { ...event, type, content } : { ...event, content: {} })
      } catch (error) {
        return Either.left(reasonOf(error))
      }
    })
}
