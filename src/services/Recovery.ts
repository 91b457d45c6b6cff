/** Finds the lanes that the store has work for and this process has not opened, and wakes them a page at a time. */
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../schema/Failure.js"

export interface RecoveryPolicy {
  /** Recovery goes through the lanes of each prefix side by side. */
  readonly prefixes: ReadonlyArray<string>
  /** How many recovered lanes of one prefix work at once. */
  readonly width: number
  /** Whether one more lane of this prefix could only wait. */
  readonly isHeld: (prefix: string) => boolean
}

export interface RecoverySource {
  /** The next keys that have work, in order. */
  readonly page: (prefix: string, after: string, limit: number) => Effect.Effect<ReadonlyArray<string>, StoreError>
  /** True if that opened the lane. Then `onPause` runs when it first rests, or ends. */
  readonly wake: (key: string, onPause: () => void) => boolean
}

export interface Recovery {
  /** Goes through every prefix from its start. */
  readonly restart: () => void
  /** Whether the store may hold work for this lane that has not been found yet. */
  readonly isDue: (key: string) => boolean
  /** Takes on a lane if a pass is under way, which opens lanes only a few at a time. */
  readonly takeOn: (key: string) => boolean
  /** Takes on a lane that could only wait, so that it need not be opened now. False if it should be. */
  readonly putOff: (key: string) => boolean
}

interface Pass {
  /** A lane was put off, perhaps behind the page that the pass has reached. */
  mustRepeat: boolean
  stop?: () => void
}

const pageSize = 256

export const makeRecovery = (
  { prefixes, width, isHeld }: RecoveryPolicy,
  { page, wake }: RecoverySource
): Effect.Effect<Recovery, never, Scope.Scope> =>
  Effect.map(FiberSet.makeRuntime(), (fork) => {
    const passes = new Map<string, Pass>()

    const run = Effect.fnUntraced(function* (prefix: string, pass: Pass) {
      const room = Effect.unsafeMakeLatch(true)
      let busy = 0
      const onPause = () => busy-- === width && room.unsafeOpen()
      // Only the first page after a start does not wait: its lanes find out whether the platform is there.
      for (let after = "", waits = pass.mustRepeat; ; waits = true) {
        if (waits) while (isHeld(prefix)) yield* Effect.sleep(1000)
        if (after === "") pass.mustRepeat = false
        const keys = yield* page(prefix, after, pageSize)
        for (const key of keys) {
          yield* room.await
          if (wake(key, onPause) && ++busy === width) room.unsafeClose()
        }
        after = keys[pageSize - 1] ?? ""
        if (after === "" && !pass.mustRepeat) break
      }
      if (passes.get(prefix) === pass) passes.delete(prefix)
    })

    const begin = (prefix: string, pass: Pass) => {
      passes.get(prefix)?.stop?.()
      passes.set(prefix, pass)
      const fiber = fork(run(prefix, pass))
      pass.stop = () => fiber.unsafeInterruptAsFork(FiberId.none)
    }

    return {
      restart: () => prefixes.forEach((prefix) => begin(prefix, { mustRepeat: false })),
      isDue: (key) => passes.size > 0 && [...passes.keys()].some((prefix) => key.startsWith(prefix)),
      takeOn: (key) => {
        const pass = [...passes].find(([prefix]) => key.startsWith(prefix))?.[1]
        if (pass) pass.mustRepeat = true
        return pass !== undefined
      },
      putOff: (key) => {
        const prefix = prefixes.find((each) => key.startsWith(each))
        if (prefix === undefined || !isHeld(prefix)) return false
        const pass = passes.get(prefix)
        if (pass) pass.mustRepeat = true
        else begin(prefix, { mustRepeat: true })
        return true
      }
    }
  })
