import { conformance } from "postrider/testing"
import { it } from "vitest"
import { fixture } from "./Fixture.js"

for (const check of await conformance(fixture)) it.concurrent(check.name, check.run)
