import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { inChat, scenario } from "./Scenario.js"

const collectGarbage = Effect.promise(async () => {
  await new Promise(setImmediate)
  setFlagsFromString("--expose-gc")
  runInNewContext("gc")()
  setFlagsFromString("--no-expose-gc")
})

const made = []
const drawing = (_, emit) => {
  const bytes = new Uint8Array(100)
  made.push(new WeakRef(bytes))
  return emit({ type: "media", attachment: { kind: "image", name: "a.png", bytes } })
}

scenario(
  "an answer's files leave memory once they are stored, however long it waits",
  { agent: drawing },
  function* (qa) {
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 60_000 })
    yield* qa.say("one", "two", "three")
    yield* qa.advance("30 seconds")
    yield* collectGarbage
    expect(yield* qa.outcomes).toEqual(Array(3).fill("answered"))
    expect(made.map((ref) => ref.deref()?.length ?? 0)).toEqual([0, 0, 0])
    yield* qa.settle
    expect((yield* qa.steps).slice(3)).toEqual(Array(3).fill("completed"))
  }
)

const tight = { limits: { attachments: 2, attachmentBytes: 100 } }

const withFile = (qa, chat, text, length, size) => {
  qa.platform.files.set(chat, new Uint8Array(length))
  return inChat(chat, text, { attachments: [{ kind: "file", ref: chat, size }] })
}

scenario(
  "a turn waits while others hold all the room for files, and one without files does not",
  tight,
  function* (qa) {
    yield* qa.say(...["a", "b", "c"].map((chat) => withFile(qa, chat, `${chat} slow`, 90, 90)), inChat("d", "words"))
    expect([qa.heard(), qa.calls("download").length]).toEqual([["a slow", "b slow", "words"], 2])
    yield* qa.settle
    expect(yield* qa.outcomes).toEqual(Array(4).fill("answered"))
  }
)

scenario("a file of unknown size holds only what it turns out to need", tight, function* (qa) {
  yield* qa.say(...["a", "b", "c", "d"].map((chat) => withFile(qa, chat, "slow", 10)))
  expect(qa.prompts).toHaveLength(4)
})

scenario("a cancelled turn gives its room back, whether it had it or was waiting for it", tight, function* (qa) {
  yield* qa.say(...["a", "b", "c", "d"].map((chat) => withFile(qa, chat, `${chat} hang`, 100, 100)))
  yield* qa.say(inChat("c", "/cancel"), inChat("a", "/cancel"))
  expect(qa.heard()).toEqual(["a hang", "b hang", "d hang"])
})
