import * as CliConfig from "@effect/cli/CliConfig"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import { NodeContext } from "@effect/platform-node"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { postrider } from "../../../src/programs/cli/Commands.js"
import { plainServe } from "../../../src/programs/cli/Main.js"
import { arrange } from "../../../src/programs/cli/parsing/Arguments.js"

const words = ["serve", "status", "--config", "-c", "--config=a", "--verbose", "--help", "--", "-", "", "a b=c.yaml"]

const linesOf = (length: number) =>
  length === 0 ? [[]] : linesOf(length - 1).flatMap((line) => words.map((word) => [...line, word]))

const taken = [0, 1, 2, 3, 4].flatMap(linesOf).filter((line) => plainServe(line))

it("plainServe takes serve, alone or with a config file, and no other line", () => {
  const files = ["serve", "status", "a b=c.yaml"]
  expect(taken).toEqual([
    ["serve"],
    ...["--config", "-c"].flatMap((name) => files.map((file) => ["serve", name, file]))
  ])
})

it.effect.each(taken.map((line) => ({ line })))("plainServe reads $line as the parser does", ({ line }) =>
  Effect.gen(function* () {
    const arranged = yield* arrange(postrider, line)
    const { value } = yield* Descriptor.parse(
      postrider.descriptor,
      ["postrider", ...arranged.words],
      CliConfig.defaultConfig
    )
    expect(value.subcommand.value[1]).toEqual({ verbose: false, config: {}, ...plainServe(line) })
  }).pipe(Effect.provide(NodeContext.layer))
)
