/** Nobody waits to hear that an answer was too long for its chat, so such an answer goes as a file. */

import * as Effect from "effect/Effect"
import { ChannelError, type StoreError } from "../../../schema/Failure.js"
import type { OutboundMessage } from "../../../schema/Message.js"
import { phrase, type Wording } from "../../../schema/Words.js"
import type { LimitValues } from "../../Limits.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { type Rendered, render, tooManyParts } from "./Render.js"

const isTooLong = ({ adapter }: OpenChannel, { batch }: Rendered, limits: LimitValues) =>
  ChannelError.is(batch) && (batch.message === tooManyParts(limits) || adapter.capabilities.text.chunking === false)

/** The first lines, in about half of one message. */
const beginningOf = (text: string, maxLength = 4000) => {
  const start = text.slice(0, Math.min(maxLength, 4000) / 2).replace(/\p{Cs}$/u, "")
  return `${start.split("\n", 10).join("\n").trimEnd()}…`
}

/** What can be sent in the place of an answer, from the best to the least. `text` has no secret in it. */
const standIns = (
  answer: OutboundMessage,
  text: string,
  maxLength: number | undefined,
  wording: Wording
): ReadonlyArray<OutboundMessage> => {
  const { body, attachments = [] } = answer
  const [name, mimeType] = body?.format === "plain" ? ["answer.txt", "text/plain"] : ["answer.md", "text/markdown"]
  const file = { kind: "file", name, mimeType, bytes: Buffer.from(text) } as const
  const note = phrase(wording, "answerAsFile")
  return [
    {
      ...answer,
      body: { ...body, text: `${note}\n\n${beginningOf(text, maxLength)}` },
      attachments: [file, ...attachments]
    },
    { ...answer, body: undefined, attachments: [{ ...file, caption: note }, ...attachments] },
    { ...answer, body: undefined, attachments: [file, ...attachments] }
  ]
}

/** Like `render`. A chat that cannot take the file is told so. */
export const renderAnswer: (
  channel: OpenChannel,
  answer: OutboundMessage,
  id: string,
  limits: LimitValues
) => Effect.Effect<Rendered, StoreError> = (channel, answer, id, limits) =>
  Effect.flatMap(render(channel, answer, id, limits), (whole) => {
    const text = whole.message.body?.text
    if (text === undefined || !isTooLong(channel, whole, limits)) return Effect.succeed(whole)
    return Effect.gen(function* () {
      yield* Effect.logWarning(`The answer ${id} is too long for its chat, and goes as a file`)
      for (const standIn of standIns(answer, text, channel.adapter.capabilities.text.maxLength, channel.settings)) {
        const rendered = yield* render(channel, standIn, id, limits)
        if (!ChannelError.is(rendered.batch)) return rendered
      }
      return whole
    })
  })
