import * as Schema from "effect/Schema"
import { PlatformId, withDefault } from "./Config.js"
import { MessageTarget, type OutboundMessage } from "./Message.js"
import { didYouMean } from "./Settings.js"

/** One chat on one channel. */
export type Destination = Pick<OutboundMessage, "channel" | "target">

/** A destination as a person writes it. */
export const DestinationSettings = Schema.Struct({
  channel: Schema.NonEmptyString,
  to: PlatformId,
  thread: Schema.optional(PlatformId),
  kind: withDefault(MessageTarget.fields.kind, "direct")
})
export type DestinationSettings = typeof DestinationSettings.Type

export const destinationOf = ({ channel, to, thread, kind }: DestinationSettings): Destination => ({
  channel,
  target: { kind, id: to, threadId: thread }
})

/** What to tell someone who has named a channel that is not among `known`. Undefined if it is. */
export const unknownChannel = (name: string, known: ReadonlyArray<string>): string | undefined => {
  if (known.includes(name)) return undefined
  const advice = known.length === 0 ? "the config has none" : `the channels are ${known.join(", ")}`
  return `no channel is named ${name}; ${didYouMean(name, known) ?? advice}`
}

/** One line for each entry under `path` whose channel is not among `known`. */
export const strayDestinations = (
  path: string,
  entries: Readonly<Record<string, { readonly channel: string }>>,
  known: ReadonlyArray<string>
): ReadonlyArray<string> =>
  Object.entries(entries).flatMap(([name, { channel }]) => {
    const mistake = unknownChannel(channel, known)
    return mistake === undefined ? [] : [`${path}.${name}.channel: ${mistake}`]
  })
