import { expect, it } from "@effect/vitest"
import { FastCheck } from "effect"
import { parseCommand } from "../../../src/schema/Command.js"

const piece = FastCheck.oneof(
  FastCheck.constantFrom("/", "/", " ", "\n", "\u00a0", "@bot", "bot:", "cancel", "Ab", "-", "\u212a", "\ud800"),
  FastCheck.string({ unit: "binary", maxLength: 3 })
)
const text = FastCheck.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(""))
const holds = (property) => FastCheck.assert(property, { seed: 1, numRuns: 2000 })

it("whatever is read as a command is spelled out in the text, after one mention at most", () =>
  holds(
    FastCheck.property(text, FastCheck.boolean(), (input, mentioned) => {
      const command = parseCommand(input, mentioned)
      if (command === undefined) return
      expect(command.name).toMatch(/^[a-z][a-z0-9_-]{0,31}$/)
      const words = input.trim().toLowerCase().split(/\s+/)
      expect(words.slice(0, mentioned ? 2 : 1)).toContain(`/${command.name}`)
      expect(input.trimEnd().endsWith(command.args)).toBe(true)
    })
  ))

it("a command keeps whatever follows it as its arguments", () =>
  holds(
    FastCheck.property(text, FastCheck.constantFrom("", " ", "@bot ", "bot: "), (args, lead) => {
      expect(parseCommand(`${lead}/Approve ${args}`, true)).toEqual({ name: "approve", args: args.trim() })
    })
  ))
