import { expect, it } from "@effect/vitest"
import { Either } from "effect"
import { postrider as root } from "../../../src/programs/cli/Commands.js"
import { arrange } from "../../../src/programs/cli/parsing/Arguments.js"

const arranged = (...words: Array<string>) =>
  Either.match(arrange(root, words), { onLeft: String, onRight: (line) => ("help" in line ? line.help : line.words) })

it("an option works before a command, between commands and after the arguments", () => {
  const expected = ["outbox", "show", "--config", "list", "--json", "--", "id"]
  expect(arranged("--config", "list", "--json", "outbox", "show", "id")).toEqual(expected)
  expect(arranged("outbox", "--config=list", "show", "id", "--json")).toEqual(expected)
  expect(arranged("outbox", "show", "id", "--config", "list", "--json")).toEqual(expected)
})

it("a negative id, a list item and all after -- are arguments, and a flag takes none of them as its value", () => {
  expect(arranged("send", "ops", "-100123", "--plain", "no", "- item", "--thread", "-5", "--", "--json")).toEqual(
    "send,--plain,--thread,-5,--,ops,-100123,no,- item,--json".split(",")
  )
})

it("a mistyped option is refused rather than sent as text", () => {
  expect(arranged("send", "ops", "42", "hi", "--silnet")).toBe(
    'There is no option --silnet here; did you mean "--silent"?'
  )
  expect(arranged("--failed", "outbox", "show", "id")).toMatch(/^There is no option --failed here/)
  expect(arranged("send", "ops", "42", "--idempotency-key", "")).toMatch(/^--idempotency-key needs a value/)
  expect(arranged("outbox", "lst")).toBe('There is no command lst; did you mean "list"?')
})

it("a group of commands lists them, each with what it does", () => {
  expect(arranged("--help")).toMatch(/\nsend +Send a message[^]*\noutbox +What the gateway has sent/)
  expect(arranged("outbox")).toMatch(/\npurge +Remove old[^]*postrider outbox <command> --help$/)
  expect(arranged("-h", "outbox", "show")).toMatch(
    /^Show one message.*\n\nUsage: postrider outbox show \[options\] <id>\n/
  )
  const help = arranged("send", "--help")
  expect(help).toMatch(/\n<chat> +The platform's id for the chat\.\n/)
  expect(help).toMatch(/\n--json +Print JSON, for scripts\.\n/)
  expect(help).toMatch(/\n--kind <choice> +What the chat is.* One of direct, group, channel, thread\.\n/)
  expect(help).not.toMatch(/(?!\n)\p{Cc}|user-defined|--wizard/u)
  expect(help).toContain("Usage: postrider send [options] <channel> <chat> [<text>...]\n")
})
