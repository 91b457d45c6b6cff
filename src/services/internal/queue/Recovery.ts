/** Finds the lanes that the store has work for and this process has not opened, and wakes them a few at a time. */
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import type { Lane } from "./Lane.js"

export interface RecoveryPolicy {
  /** Recovery goes through the lanes of each prefix side by side. */
  readonly prefixes: () => ReadonlyArray<string>
  /** Which of those a key has, if any. */
  readonly prefixOf: (key: string) => string | undefined
  /** How many recovered lanes of one prefix work at once. */
  readonly width: number
  /** Whether one more lane of this prefix could only wait. */
  readonly isHeld: (prefix: string) => boolean
}

export interface RecoverySource {
  /** The next keys that have work, in order. */
  readonly page: (
    prefix: string,
    after: string | undefined,
    limit: number
  ) => Effect.Effect<ReadonlyArray<string>, StoreError>
  /** Returns the lane if this call opened it. */
  readonly wake: (key: string) => Lane | undefined
}

export interface Recovery {
  /** Goes through every prefix from its start. */
  readonly restart: () => void
  /** Goes through one prefix from its start. */
  readonly recover: (prefix: string) => void
  /** Whether the store may hold work for this lane that has not been found yet. */
  readonly isDue: (key: string) => boolean
  /** Leaves a lane to the pass that is under way. False if there is none. */
  readonly leaveToPass: (key: string) => boolean
  /** Leaves a lane that could only wait in the store, for a pass to open later. False if it need not wait. */
  readonly deferIfHeld: (key: string) => boolean
}

/** One walk through the lanes of a prefix. */
interface Pass {
  /** A lane was left to this pass, perhaps behind the page that it has reached, so it starts over at its end. */
  mustRepeat: boolean
}

const pageSize = 256

export const makeRecovery: (
  policy: RecoveryPolicy,
  source: RecoverySource
) => Effect.Effect<Recovery, never, Scope.Scope> = Effect.fnUntraced(function* (policy, source) {
  const passes = new Map<string, Pass>()
  const fork = yield* FiberMap.makeRuntime<never, string>()

  const walk = Effect.fnUntraced(function* (prefix: string, pass: Pass) {
    const room = yield* Effect.makeSemaphore(policy.width)
    let after: string | undefined
    // The first page after a start does not wait, because its lanes find out whether the platform is there.
    let waitsWhileHeld = pass.mustRepeat
    do {
      while (waitsWhileHeld && policy.isHeld(prefix)) yield* Effect.sleep(1000)
      if (policy.prefixOf(prefix) === undefined) break
      waitsWhileHeld = true
      if (after === undefined) pass.mustRepeat = false
      const keys: ReadonlyArray<string> = yield* source.page(prefix, after, pageSize)
      for (const key of keys) {
        yield* room.take(1)
        const lane = source.wake(key)
        const hasPaused = lane && (lane.hasPaused = Effect.unsafeMakeLatch())
        yield* hasPaused ? Effect.fork(Effect.zipRight(hasPaused.await, room.release(1))) : room.release(1)
      }
      after = keys[pageSize - 1]
    } while (after !== undefined || pass.mustRepeat)
    if (passes.get(prefix) === pass) passes.delete(prefix)
  })

  /** Replaces any pass that the prefix has. */
  const begin = (prefix: string, pass: Pass) => {
    passes.set(prefix, pass)
    fork(prefix, Effect.interruptible(walk(prefix, pass)))
  }

  const recover = (prefix: string) => begin(prefix, { mustRepeat: false })

  const passFor = (key: string) => {
    const prefix = policy.prefixOf(key)
    return prefix === undefined ? undefined : passes.get(prefix)
  }

  const leaveToPass = (key: string) => {
    const pass = passFor(key)
    if (pass) pass.mustRepeat = true
    return pass !== undefined
  }

  return {
    recover,
    restart: () => policy.prefixes().forEach(recover),
    isDue: (key) => passes.size > 0 && passFor(key) !== undefined,
    leaveToPass,
    deferIfHeld: (key) => {
      const prefix = policy.prefixOf(key)
      if (prefix === undefined || !policy.isHeld(prefix)) return false
      if (!leaveToPass(key)) begin(prefix, { mustRepeat: true })
      return true
    }
  }
})
