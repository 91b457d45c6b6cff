import { conformance } from "postrider/testing"
import { describe, it } from "vitest"
import { lineFixture } from "./Fixture.js"

const checks = await conformance(lineFixture)

describe("LINE", () => {
  for (const check of checks) it.concurrent(check.name, check.run)
})
