import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { slackFixture } from "./Fixture.js"

const socket = await conformance(() => slackFixture())
const webhook = await conformance((gateway) => slackFixture(gateway.webhook))

describe("Slack, in Socket Mode", () => {
  for (const check of socket) it.concurrent(check.name, check.run)
})

describe("Slack, by the Events API", () => {
  const inbound = webhook.filter(({ name }) => /question|event|webhook|pressing|gateway was down/.test(name))
  for (const check of inbound) it.concurrent(check.name, check.run)
})
