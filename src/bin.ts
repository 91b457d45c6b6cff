#!/usr/bin/env node
import { setDefaultAutoSelectFamilyAttemptTimeout } from "node:net"
import { setFlagsFromString } from "node:v8"
import * as FiberId from "effect/FiberId"
import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"
import * as Scheduler from "effect/Scheduler"
import { main } from "./programs/cli/Main.js"

/** The bundler fills this in from package.json. */
declare const VERSION: string

// V8 would let garbage grow to four times what is alive before it collects. Twice keeps the process small.
setFlagsFromString("--heap-growing-percent=100")
// A turn's objects outlive one collection and no more. Born in the old generation, they would keep their garbage alive.
setFlagsFromString("--no-allocation-site-pretenuring")

// For IRC, Postgres and libraries that dial by themselves. Node gives up on an address after 250 ms, which is less than
// a handshake takes on a slow link.
setDefaultAutoSelectFamilyAttemptTimeout(3500)

// Effect counts every fiber in metrics that nothing here reads, and by default gives each a task queue of its own.
const runtime = Runtime.disableRuntimeFlag(Runtime.defaultRuntime, RuntimeFlags.RuntimeMetrics)
const scheduler = Scheduler.make(
  (task, priority) => Scheduler.defaultScheduler.scheduleTask(task, priority),
  (fiber) => fiber.currentOpCount > 2048 && 0
)

const keepAlive = setInterval(() => {}, 2 ** 30)
const fiber = Runtime.runFork(runtime)(main(process.argv, VERSION), { scheduler })

// The first signal hands over or drains. A second one ends the process at once, which loses nothing either.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => fiber.unsafeInterruptAsFork(FiberId.none))

fiber.addObserver((exit) => {
  clearInterval(keepAlive)
  process.stdout.write("", () => process.exit(exit._tag === "Success" ? exit.value : process.exitCode))
})
