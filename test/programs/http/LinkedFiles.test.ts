import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { makeStore } from "../../../src/layers/state/MemoryState.js"
import { dropEndedLinks, linkedFile, linkFile, tokenIn } from "../../../src/services/internal/send/FileLinks.js"
import { makeState } from "../../../src/services/State.js"
import { deployment } from "../../support/Command.js"
import { FakeLine } from "../../support/FakeLine.js"

it("a file that was sent to LINE is served by the next gateway, and a page is only a download", async (test) => {
  const fake = await new FakeLine().start()
  test.onTestFinished(() => fake.stop())
  const site = deployment({ channels: { line: { type: "line", ...fake.settings() } } })
  const files = { "図 1.png": "not really a picture", "page.html": "<script>alert(1)</script>", "a.svg": "<svg/>" }
  for (const [name, content] of Object.entries(files)) writeFileSync(join(site.dir, name), content)
  const attached = Object.keys(files).flatMap((name) => ["--file", name])
  expect(await site.run(["send", "line", fake.userId, "Here", ...attached])).toMatchObject({ code: 0 })

  const gateway = await site.serve().url()
  const [picture = "", ...others] = fake.messages.slice(1).map(({ message }) => {
    const link = /https:\/\/bot\.example(\/webhooks\/line\/files\/[^"]+)/.exec(JSON.stringify(message))
    return gateway + link![1]
  })
  const shown = await fetch(picture)
  expect(await shown.text()).toBe(files["図 1.png"])
  expect(Object.fromEntries(shown.headers)).toMatchObject({
    "content-type": "image/png",
    "content-disposition": "inline; filename*=UTF-8''%E5%9B%B3_1.png",
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff"
  })
  expect(others).toHaveLength(2)
  for (const link of others) {
    const { headers } = await fetch(link, { method: "HEAD" })
    expect(headers.get("content-type")).toBe("application/octet-stream")
    expect(headers.get("content-disposition")).toMatch(/^attachment;/)
  }

  const guessed = picture.replace(/[\da-f](?=\/[^/]+$)/, (digit) => (digit === "0" ? "1" : "0"))
  const prolonged = picture.replace("/files/0", "/files/1")
  for (const link of [guessed, prolonged]) expect((await fetch(link)).status).toBe(404)
  expect((await fetch(picture, { method: "DELETE" })).status).toBe(405)
})

it.effect("a repeat has the same link, which ends on time, and its file is then removed", () =>
  Effect.gen(function* () {
    const store = makeStore()
    const blobs: Array<string> = []
    const state = makeState({
      ...store,
      commit: (commit) => {
        blobs.push(...commit.writes.flatMap((write) => (write.op === "blob" ? [write.id] : [])))
        return store.commit(commit)
      }
    })
    const file = { kind: "file", name: "../a?.txt", bytes: Uint8Array.of(1, 2) } as const
    const link = linkFile(state, "unit", file, { webhookUrl: "https://bot.example/hooks/line/?a=1", lifetimeMs: 1000 })
    const read = (url: string) => linkedFile(state, tokenIn(new URL(url).pathname)!)

    const first = yield* link
    expect(first).toMatch(/^https:\/\/bot\.example\/hooks\/line\/files\/\w{79}\/a_\.txt\?a=1$/)
    expect(yield* link).toBe(first)
    yield* TestClock.adjust(999)
    expect((yield* read(first))?.bytes).toEqual(file.bytes)
    const second = yield* link

    yield* TestClock.adjust(1)
    expect(yield* read(first)).toBeUndefined()
    yield* dropEndedLinks(state, 1000)
    expect(yield* Effect.forEach(blobs, store.blob)).toEqual([undefined, file.bytes])
    expect((yield* read(second))?.bytes).toEqual(file.bytes)
  })
)
