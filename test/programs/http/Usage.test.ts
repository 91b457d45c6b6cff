import { Effect } from "effect"
import { Agent } from "postrider"
import { expect, it } from "vitest"
import { recordSummary } from "../../../src/programs/inspection/Summaries.js"
import { newRecord } from "../../../src/schema/Inbox.js"
import { meterUsage, usageFamilies } from "../../../src/services/internal/telemetry/UsageMetrics.js"
import { host } from "./Host.js"

it("what turns have used is in /metrics, with its labels escaped, and in each turn's timeline", async () => {
  const usage = { inputTokens: 1200, outputTokens: 30, cost: { USD: 0.25 } }
  const agent = Agent.fromEffect((_, emit) => Effect.as(emit({ type: "usage", usage, agent: 'a"b\\c\nd' }), "done"))
  const { call, platform, texts } = await host({ agent })
  for (const count of [1, 2]) {
    platform.inject({ text: "go", sender: { id: "ada" } })
    await expect.poll(texts).toHaveLength(count)
  }
  const whose = String.raw`channel="qa",agent="a\"b\\c\nd",person="ada"`
  expect((await call("/metrics")).body.match(/^postrider_(tokens|cost).*agent="a\\.*/gm)).toEqual([
    `postrider_tokens_total{${whose},kind="input"} 2400`,
    `postrider_tokens_total{${whose},kind="output"} 60`,
    `postrider_cost_total{${whose},currency="USD"} 0.5`
  ])
  const [{ id }] = (await call("/api/inbox")).body.items
  expect((await call(`/api/inbox/${encodeURIComponent(id)}`)).body.timeline).toContainEqual(
    expect.objectContaining({ step: "Used", detail: "1,200 tokens in, 30 out, 0.25 USD" })
  )
})

it("people past a channel's first 200 share one series, and nothing goes uncounted", () => {
  for (const index of [...Array(1000).keys(), 0])
    meterUsage({ channel: "crowd", agent: "a", person: `p${index}`, turns: 1, usage: { inputTokens: 1 } })
  const series = usageFamilies[0].read().filter(([{ channel }]) => channel === "crowd")
  const counts = new Map(series.map(([{ person }, count]) => [person, count]))
  expect([counts.size, counts.get("p0"), counts.get("(others)")]).toEqual([201, 2, 800])
})

it("a follow-up is listed as the agent's, and not as an empty message of the last sender", () => {
  const message = { id: "1", channel: "qa", target: { kind: "direct", id: "chat" }, sender: { id: "ada" } }
  const record = newRecord(message, 0, { answerAs: { kind: "followup", sessionKey: "s" } })
  expect(recordSummary(record)).toMatchObject({ from: "agent", text: "(a follow-up by the agent)" })
})
