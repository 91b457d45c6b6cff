import { Arbitrary, FastCheck as fc, Schema } from "effect"
import { expect, it } from "vitest"
import { checked, conforms } from "../../src/schema/Conforms.js"
import { InboxRecord } from "../../src/schema/Inbox.js"
import { DurableSendIntent } from "../../src/schema/Intent.js"

/** The value with one leaf, picked by `path`, replaced. */
const spoiled = (value, path, by) => {
  const keys = typeof value === "object" && value !== null ? Object.keys(value) : []
  if (keys.length === 0 || path.length === 0) return by
  const key = keys[path[0] % keys.length]
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: spoiled(value[key], path.slice(1), by)
  })
}

it.each([
  ["inbox records", InboxRecord],
  ["intents", DurableSendIntent]
])("agrees with Schema.is on good and on spoiled %s", (_, schema) => {
  const [quick, full] = [conforms(schema), Schema.is(schema)]
  const wrong = fc.constantFrom(undefined, null, 1, "", "text", true, [], [1], {})
  let refused = 0
  fc.assert(
    fc.property(Arbitrary.make(schema), fc.array(fc.nat(), { minLength: 1, maxLength: 4 }), wrong, (good, path, by) => {
      const bad = spoiled(good, path, by)
      if (!full(bad)) refused++
      expect([quick(good), quick(bad)]).toEqual([true, full(bad)])
    }),
    { seed: 1, numRuns: 200 }
  )
  expect(refused).toBeGreaterThan(50)
})

it("says where a value does not conform", () => {
  expect(() => checked(Schema.Struct({ at: Schema.Number }))({ at: "noon" })).toThrow(/at[\s\S]*Expected number/)
})
