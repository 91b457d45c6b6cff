import { expect, it } from "@effect/vitest"
import { Effect, Logger, Schema } from "effect"
import { Optional, readEach } from "postrider/channel-message"

it.effect("a batch keeps what can be read, takes null for absent, and warns of the rest without quoting it", () =>
  Effect.gen(function* () {
    const lines: Array<unknown> = []
    const logger = Logger.replace(
      Logger.defaultLogger,
      Logger.make(({ message }) => lines.push(message))
    )
    const read = readEach(Schema.Struct({ id: Schema.Number, text: Optional.text }), "a note")
    const notes = yield* Effect.provide(
      read([{ id: 1, text: null }, { id: "secret" }, 7, { id: 2, text: "hi" }]),
      logger
    )
    expect(notes).toEqual([{ id: 1 }, { id: 2, text: "hi" }])
    expect(lines.flat()).toEqual(["Skipped a note that cannot be read at id, and 1 more"])
  })
)
