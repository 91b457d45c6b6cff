/** What the operator learns of events that never reach the inbox. */
import { expect } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Receive } from "postrider"
import { acknowledged, jsonBody, readOrFail } from "postrider/channel-message"
import { scenario } from "../../programs/turn/Scenario.js"
import { plainChannel } from "../../support/PlainChannel.js"

const readNote = readOrFail(Schema.Struct({ note: Schema.Struct({ text: Schema.String }) }))

const channels = {
  hook: plainChannel({
    receive: {
      normalize: (raw) => (raw.type === "note" ? Effect.as(readNote(raw), undefined) : Effect.succeed(undefined)),
      webhook: {
        verify: ({ headers }) => Effect.succeed(headers.signature === "right"),
        handle: (request, inlet) =>
          Effect.flatMap(jsonBody(Schema.Unknown, request), (raw) => Effect.as(inlet.deliver([raw]), acknowledged))
      }
    }
  })
}

const post = (event, signature = "right") =>
  Effect.flatMap(Receive, (receive) =>
    receive.webhook("hook", {
      method: "POST",
      query: new URLSearchParams(),
      headers: { signature },
      body: Buffer.from(JSON.stringify(event))
    })
  )

const logged = (qa, level) => qa.logs.filter((line) => line.startsWith(level)).map((line) => line.split(" [")[0])

scenario("a dropped event is logged without its words, and an unreadable message warns", { channels }, function* (qa) {
  yield* post({ type: "status", user: { name: "Ann", status_type: "away" }, text: "private" })
  expect(logged(qa, "WARN")).toEqual([])
  expect(logged(qa, "DEBUG")).toContain(
    "DEBUG hook passed over an event: {type: status, user: {name, status_type: away}, text}"
  )
  yield* post({ type: "note", note: { text: ["private"] } })
  expect(logged(qa, "WARN")).toEqual([
    "WARN hook skipped an event that it cannot read: The message cannot be read at note.text"
  ])
})

const failing = { verify: () => Effect.succeed(true), handle: () => Effect.dieMessage("It is away") }
const broken = { hook: plainChannel({ receive: { normalize: () => Effect.succeed(undefined), webhook: failing } }) }

scenario("webhooks that fail alike are logged once a minute", { channels: broken }, function* (qa) {
  for (let count = 0; count < 3; count++) expect((yield* post({})).status).toBe(503)
  expect(logged(qa, "WARN")).toEqual([expect.stringMatching(/A webhook of hook failed: .*It is away/)])
  yield* qa.advance("1 minute")
  yield* post({})
  expect(logged(qa, "WARN")).toHaveLength(2)
})

scenario("refused webhooks are logged once a minute, and shown until one passes", { channels }, function* (qa) {
  const health = Effect.map((yield* Receive).health, (all) => all.find(({ channel }) => channel === "hook"))
  yield* qa.advance(0)
  for (let count = 0; count < 3; count++) expect((yield* post({}, "wrong")).status).toBe(401)
  expect(yield* health).toMatchObject({ status: "receiving", refusedWebhooks: { count: 3 } })
  yield* qa.advance("1 minute")
  yield* post({}, "wrong")
  expect(logged(qa, "WARN")).toEqual([
    expect.stringMatching(/^WARN hook: A webhook failed verification.*secret/),
    expect.stringContaining("The last 4 webhooks")
  ])
  yield* post({})
  expect((yield* health).refusedWebhooks).toBeUndefined()
})
