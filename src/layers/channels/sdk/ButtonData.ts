/** A button carries little, so a longer command is stored, and the button carries its key. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../schema/Failure.js"
import type { ChannelStore } from "../../../services/Adapter.js"

const stored = "button:"

/** What a button is to carry for `command`. A key takes 50 bytes. */
export const buttonData = (
  store: ChannelStore,
  command: string,
  maxBytes: number
): Effect.Effect<string, ChannelError> => {
  if (Buffer.byteLength(command) <= maxBytes && !command.startsWith(stored)) return Effect.succeed(command)
  const key = stored + createHash("sha256").update(command).digest("base64url")
  return Effect.as(store.set(key, command), key)
}

/** The command that a pressed button stands for. Undefined once a stored one has expired. */
export const buttonCommand = (store: ChannelStore, data: string): Effect.Effect<string | undefined, ChannelError> =>
  data.startsWith(stored) ? store.get(data) : Effect.succeed(data)
