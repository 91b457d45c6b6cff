#!/usr/bin/env node
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import { main } from "./programs/cli/Main.js"

/** The bundler fills this in from package.json. */
declare const VERSION: string

const keepAlive = setInterval(() => {}, 2 ** 30)
const fiber = Effect.runFork(main(process.argv, VERSION))

// The first signal drains. A second one ends the process at once, which loses nothing either.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => fiber.unsafeInterruptAsFork(FiberId.none))

fiber.addObserver((exit) => {
  clearInterval(keepAlive)
  process.stdout.write("", () => process.exit(exit._tag === "Success" ? exit.value : 0))
})
