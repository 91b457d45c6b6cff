import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { teamsFixture } from "./Fixture.js"

const checks = await conformance(teamsFixture)

describe("Microsoft Teams", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
