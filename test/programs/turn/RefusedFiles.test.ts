import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Send, State } from "postrider"
import { scenario } from "./Scenario.js"

const file = (name) => ({ kind: "file", name, caption: `about ${name}`, bytes: new Uint8Array(1) })

const agent = (_, emit) =>
  Effect.as(
    Effect.forEach(["a.csv", "b.pdf"], (name) => emit({ type: "media", attachment: file(name) })),
    "Here they are."
  )

const files = (qa) => qa.platform.messages.flatMap(({ files }) => files.map(({ name }) => name))

for (const kind of ["invalid_payload", "permission", "transient"])
  scenario(`a file that is refused as ${kind} is named, and the rest of the answer follows`, { agent }, function* (qa) {
    qa.platform.script = ({ text }) => (text === "about a.csv" ? { kind } : undefined)
    yield* qa.inject("the files, please")
    yield* qa.advance("10 minutes")
    expect(yield* qa.visible()).toEqual([
      "Here they are.",
      "Could not send a.csv: this chat did not take it.\nabout a.csv",
      "about b.pdf"
    ])
    expect(files(qa)).toEqual(["b.pdf"])
    expect(qa.logs.join()).toContain("WARN qa could not send a file")
  })

scenario("in a chat that has closed, the answer fails, and a retry sends the file itself", { agent }, function* (qa) {
  qa.platform.script = ({ unit }) => (unit > 0 ? { kind: "permission" } : undefined)
  yield* qa.inject("the files, please")
  const { items } = yield* (yield* State).outbox.list({ stage: "failed", limit: 1 })
  qa.platform.script = undefined
  yield* (yield* Send).retry(items[0].id)
  yield* qa.settle
  expect(files(qa)).toEqual(["a.csv", "b.pdf"])
})
