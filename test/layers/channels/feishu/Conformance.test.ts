import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { feishuFixture } from "./Fixture.js"

const bySocket = await conformance(feishuFixture("socket"))
const byWebhook = await conformance(feishuFixture("webhook"))

describe("Feishu, by socket", () => {
  for (const check of bySocket) it.concurrent(check.name, check.run)
})

describe("Feishu, by webhook", () => {
  for (const check of byWebhook.filter(({ name }) => /question|event|webhook|pressing/.test(name)))
    it.concurrent(check.name, check.run)
})
