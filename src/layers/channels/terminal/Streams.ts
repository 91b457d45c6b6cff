import { randomUUID } from "node:crypto"
import { createInterface } from "node:readline"
import type { Readable, Writable } from "node:stream"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  ChannelError,
  defineChannel,
  defineChannelMessageAdapter,
  describe
} from "../../../channel-message.js"

export interface TerminalStreams {
  readonly input: Readable
  readonly output: Writable & { readonly isTTY?: boolean }
  /** The input has ended, and all of it is stored. */
  readonly onEnd?: () => void
}

/** An agent's text must not be able to move the cursor, retitle the window or write to the clipboard. */
const inert = (text: string) => text.replace(/[^\P{Cc}\n\t]/gu, "\ufffd")

/** A chat on a pair of streams, one message a line. */
export const terminalOn = (streams: TerminalStreams): ChannelDefinition<object> =>
  defineChannel({
    type: "terminal",
    about: { title: "Terminal", example: { senderPolicy: "open" }, testedAgainst: "pipes" },
    config: Schema.Struct({}),
    make: () =>
      Effect.sync(() => {
        const { input, output, onEnd } = streams
        let lines: AsyncIterator<string> | undefined
        /** A line that has been read and not yet stored. */
        let unstored: { readonly id: string; readonly text: string } | undefined
        const prompt = output.isTTY ? "> " : ""

        return defineChannelMessageAdapter<NonNullable<typeof unstored>>({
          capabilities: { text: {} },
          account: Effect.succeed({ id: "terminal" }),
          send: {
            send: (_, { payload }) =>
              Effect.async((resume) => {
                output.write(`${prompt && "\r\u001b[K"}${inert(payload.text)}\n${prompt}`, (error) =>
                  resume(error ? new ChannelError({ kind: "not_found", message: describe(error) }) : Effect.succeed({}))
                )
              })
          },
          receive: {
            normalize: ({ id, text }) =>
              Effect.succeed(
                text.trim() === ""
                  ? undefined
                  : { id, target: { kind: "direct", id: "you" }, sender: { id: "you" }, body: { text } }
              ),
            listen: Effect.fnUntraced(function* (inlet) {
              const reader = (lines ??= createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })[
                Symbol.asyncIterator
              ]())
              output.write(prompt)
              yield* inlet.alive
              while (true) {
                if (unstored) yield* inlet.deliver([unstored])
                const line = yield* Effect.promise(() => reader.next())
                unstored = line.done ? undefined : { id: randomUUID(), text: line.value }
                if (line.done) break
              }
              onEnd?.()
              return yield* Effect.never
            })
          }
        })
      })
  })
