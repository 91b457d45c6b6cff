import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { qqFixture } from "./Fixture.js"

const bySocket = await conformance(qqFixture("socket"))
const byWebhook = await conformance(qqFixture("webhook"))

describe("QQ, by socket", () => {
  for (const check of bySocket) it.concurrent(check.name, check.run)
})

describe("QQ, by webhook", () => {
  for (const check of byWebhook.filter(({ name }) => /question|event|webhook|pressing/.test(name)))
    it.concurrent(check.name, check.run)
})
