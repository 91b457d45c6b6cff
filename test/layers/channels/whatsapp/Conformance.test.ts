import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { whatsAppFixture } from "./Fixture.js"

const checks = await conformance(whatsAppFixture)

describe("WhatsApp", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
