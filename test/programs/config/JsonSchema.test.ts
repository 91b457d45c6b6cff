import { expect, it } from "@effect/vitest"
import { Ajv } from "ajv"
import { Effect } from "effect"
import { loadBuiltInChannels } from "../../../src/programs/config/ChannelTypes.js"
import { configJsonSchema } from "../../../src/programs/config/JsonSchema.js"

it.effect("the JSON Schema takes every platform's example, and marks what the loader would refuse", () =>
  Effect.gen(function* () {
    const definitions = yield* loadBuiltInChannels
    const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } })
    const isValid = ajv.compile(configJsonSchema(definitions))
    for (const { type, about } of definitions) {
      expect(isValid({ channels: { a: { type, ...about.example } } }), type).toBe(true)
    }
    const telegram = (settings: object) => ({ channels: { a: { type: "telegram", token: "$T", ...settings } } })
    const right = [
      { http: { port: "$PORT" }, limits: { drain: "5s", parts: 3 }, agent: { type: "acp", command: "a", cwd: "." } },
      telegram({ allowedUsers: [1, "2"], operators: "$IDS", groups: { "*": null }, identity: { id: "a" } }),
      { channels: { a: { type: "third-party", anything: 1 } } }
    ]
    const wrong = [
      { htp: {} },
      { http: { port: "high" } },
      { agent: { type: "acp" } },
      { channels: { a: { type: "telegram" } } },
      telegram({ senderPolicy: "all" }),
      telegram({ tokn: "t" })
    ]
    expect(right.filter((config) => !isValid(config))).toEqual([])
    expect(wrong.filter((config) => isValid(config))).toEqual([])
  })
)
