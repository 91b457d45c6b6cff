import { conformance } from "postrider/testing"
import { it } from "vitest"
import { discordFixture } from "./Fixture.js"

for (const check of await conformance(discordFixture)) it.concurrent(check.name, check.run)
