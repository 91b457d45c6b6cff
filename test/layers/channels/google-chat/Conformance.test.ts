import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { googleChatFixture } from "./Fixture.js"

const checks = await conformance(googleChatFixture())

describe("Google Chat", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})

const asAddOn = await conformance(googleChatFixture(true))

describe("Google Chat, as an add-on", () => {
  const inbound = asAddOn.filter(({ name }) => /as it was written|forged|pressing|removal/.test(name))
  for (const check of inbound) it.concurrent(check.name, check.run)
})
