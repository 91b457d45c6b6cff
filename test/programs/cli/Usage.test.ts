import { join } from "node:path"
import { Effect } from "effect"
import { State } from "postrider"
import { expect, it } from "vitest"
import { loadConfig } from "../../../src/programs/config/Load.js"
import { stateLayer } from "../../../src/programs/gateway/Storage.js"
import { countUsage } from "../../../src/services/internal/conversations/StoredUsage.js"
import { deployment } from "../../support/Command.js"

const turns = [
  { channel: "ops", person: "7", agent: "claude", usage: { inputTokens: 1000, outputTokens: 5, cost: { USD: 0.5 } } },
  { channel: "ops", person: "7", agent: "codex", usage: { inputTokens: 200, cachedTokens: 30 } },
  { channel: "web", person: "7", agent: "claude", usage: { inputTokens: 4000, cost: { USD: 1, EUR: 2 } } },
  { channel: "ops", person: "", agent: "claude", usage: { outputTokens: 1 } }
]

it("usage sums by what is asked for, and keeps apart the people of different channels", async () => {
  const { dir, run } = deployment({})
  expect((await run(["usage"])).stdout).toMatch(/^No agent has reported any usage since 20/)
  const loaded = await Effect.runPromise(loadConfig({ file: join(dir, "postrider.yaml"), only: ["state"] }))
  const counted = Effect.flatMap(State, (state) =>
    Effect.forEach(turns, (turn) => state.transact((tx) => countUsage(tx, { ...turn, turns: 1 })))
  )
  await Effect.runPromise(Effect.provide(counted, stateLayer(loaded)))

  expect((await run(["usage", "--by", "person"])).stdout).toBe(`\
CHANNEL  PERSON    TURNS  TOKENS IN  CACHED  TOKENS OUT  COST
web      7         1      4,000      -       -           1.00 USD, 2.00 EUR
ops      7         2      1,200      30      5           0.50 USD
ops      (nobody)  1      -          -       1           -
Total              4      5,200      30      6           1.50 USD, 2.00 EUR
`)
  expect(JSON.parse((await run(["usage", "--by", "agent", "--days", "2", "--json"])).stdout).rows).toEqual([
    { agent: "claude", turns: 3, inputTokens: 5000, outputTokens: 6, cost: { USD: 1.5, EUR: 2 } },
    { agent: "codex", turns: 1, inputTokens: 200, cachedTokens: 30 }
  ])
  expect(await run(["usage", "--by", "user"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--by takes") })
})
