import { Effect } from "effect"
import { Agent, Turn } from "postrider"
import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
import { host } from "./Host.js"

/** The agent asks, and then says what it got. Any later message it repeats. */
const asking = async (ask) => {
  const got = []
  const agent = Agent.fromEffect(({ text }) =>
    Effect.map(text === "go" ? Effect.flatMap(Turn, ask) : Effect.succeed(text), (answer) => void got.push(answer))
  )
  const { call, platform, texts } = await host({ agent })
  platform.inject("go")
  await until(() => texts().length > 0)
  const [question] = (await call("/api/questions")).body.items
  const answer = (body, code = question.code) => call(`/api/questions/qa/${code}`, body)
  return { call, platform, question, answer, got }
}

const edit = { type: "permission", title: "Edit a", detail: "-old\n+\u202enew", toolKind: "edit" }
const refusal = (status, message) => ({ status, body: { message: expect.stringContaining(message) } })

it("an approval is listed in full, and is decided once", async () => {
  const { call, platform, question, answer, got } = await asking(({ emit }) => emit(edit))
  expect(question).toMatchObject({ channel: "qa", text: "Edit a\n\n-old\n+\\u{202e}new", asks: { toolKind: "edit" } })
  expect(await answer({ action: "approve" }, question.code.toLowerCase())).toEqual({
    status: 200,
    body: { outcome: "Approved" }
  })
  await expect.poll(() => got).toEqual(["approved"])
  await expect.poll(() => platform.visible()).toMatchObject([{ text: expect.stringMatching(/Approved\.$/) }])
  expect(await answer({ action: "deny" })).toMatchObject(refusal(409, "is no longer open: Approved."))
  expect((await call("/api/questions")).body).toEqual({ items: [] })
})

it("an approval for the session covers the next call of that kind", async () => {
  const { answer, got } = await asking(({ emit }) => Effect.all([emit(edit), emit(edit)]))
  await answer({ action: "approve_session" })
  await expect.poll(() => got).toEqual([["approved", "approved"]])
})

it("the words of a denial reach the agent", async () => {
  const { answer, got } = await asking(({ emit }) => emit(edit))
  await answer({ action: "deny", text: "Edit b" })
  await expect.poll(() => got).toEqual(["denied", expect.stringMatching(/denied this: Edit a\)\n\nEdit b$/)])
})

it("a request that is no answer says why, and leaves the question open", async () => {
  const { answer, got } = await asking(({ ask }) => ask({ title: "Which?", options: ["red", "blue"] }))
  for (const body of [
    { action: "approve" },
    { action: "text", text: "green" },
    ...[[0], [3], [1, 2]].map((choices) => ({ action: "choose", choices }))
  ])
    expect(await answer(body)).toMatchObject(refusal(400, "It asks for one number from 1 to 2."))
  expect(await answer({ action: "choose" })).toMatchObject(refusal(400, "request.choices: is missing"))
  expect(await answer({ action: "choose", choices: [1], text: "a" })).toMatchObject(refusal(400, "takes no text"))
  expect(await answer({ action: "deny", words: "a" })).toMatchObject(refusal(400, "request.words"))
  expect(await answer({ action: "deny", text: "a".repeat(16_001) })).toMatchObject(refusal(400, "16,000 characters"))
  expect(await answer({ action: "deny" }, "NO")).toMatchObject(refusal(404, "qa has no question NO."))
  expect((await answer({ action: "choose", choices: [2] })).body).toEqual({ outcome: "Answered (blue)" })
  await expect.poll(() => got).toEqual([{ _tag: "Chosen", indexes: [1] }])
})

it("a question for text takes no blank", async () => {
  const { answer, got } = await asking(({ ask }) => ask({ title: "Name?" }))
  expect(await answer({ action: "text", text: " " })).toMatchObject(refusal(400, "blank"))
  await answer({ action: "text", text: "Ada" })
  await expect.poll(() => got).toEqual([{ _tag: "Text", text: "Ada" }])
})
