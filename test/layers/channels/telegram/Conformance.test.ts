import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { byWebhook, telegramFixture } from "./Fixture.js"

const polling = await conformance(telegramFixture())
const webhook = await conformance(telegramFixture(byWebhook))

describe("Telegram, polling", () => {
  for (const check of polling) it.concurrent(check.name, check.run)
})

describe("Telegram, by webhook", () => {
  const inbound = webhook.filter(({ name }) => /question|event|webhook|pressing|gateway was down/.test(name))
  for (const check of inbound) it.concurrent(check.name, check.run)
})
