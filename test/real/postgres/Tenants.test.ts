import { expect, it } from "vitest"
import { freePort } from "../../support/Daemon.js"
import { usePostgres } from "../../support/Postgres.js"
import { churn } from "../../support/TenantChurn.js"

const postgres = usePostgres()

it("in examples/tenants, bots and workspaces come and go, and the others get each answer once and in order", async () => {
  const chats = await churn(await postgres().database(), { port: await freePort(), bots: 6, workspaces: 3, rounds: 3 })
  expect(chats).toHaveLength(9)
  for (const { channel, waits, answers } of chats) {
    expect(waits.length).toBeGreaterThan(0)
    expect(answers).toEqual([0, ...waits].map((_, index) => `${channel} heard: question ${index}`))
  }
})
