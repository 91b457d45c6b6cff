import { conformance } from "postrider/testing"
import { it } from "vitest"
import { mattermostFixture } from "./Fixture.js"

for (const check of await conformance(mattermostFixture)) it.concurrent(check.name, check.run)
