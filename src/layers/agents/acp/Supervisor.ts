import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { AgentError } from "../../../schema/Failure.js"
import type { Attaching } from "../../../services/Agent.js"
import { type ConnectOptions, connect, settingsOf } from "./Connect.js"
import type { Connection } from "./Connection.js"
import { keeperFolders, newestKeeper } from "./keeper/Client.js"
import { inherit } from "./keeper/Inherit.js"

export interface Supervisor {
  /** The process that new turns go to. The first caller after a death starts the next, and the others wait with it. */
  readonly connection: Effect.Effect<Connection, AgentError>
  /** That process, if there is one, and then any that an earlier gateway has left and that only finish their turns. */
  readonly running: () => ReadonlyArray<Connection>
  /** Takes over the processes that an earlier gateway has left in the keepers' folder. */
  readonly inheritFrom: (home: string, gateway: Attaching) => Effect.Effect<void>
  /** Stops the processes that only finish their turns, if they have. */
  readonly stopFinished: () => void
}

/** A process that lived this long was not in a crash loop. */
const steadyMs = 60_000

/** The least time from one start to the next, after so many short runs in a row. */
const backoffMs = (shortRuns: number) => (shortRuns < 2 ? 0 : Math.min(250 * 2 ** shortRuns, 30_000))

const logEnd = (connection: Connection) =>
  Effect.catchAll(Effect.flatMap(connection.ended, connection.failWithStderr), ({ message }) =>
    Effect.logWarning(message)
  )

/** Keeps one process of the agent, started when it is needed. */
export const supervise = (options: ConnectOptions): Effect.Effect<Supervisor, never, Scope.Scope> =>
  Effect.gen(function* () {
    const context = yield* Effect.context<Scope.Scope>()
    const oneAtATime = yield* Effect.makeSemaphore(1)
    const stopped = new AgentError({ reason: "session_died", message: "The agent has been stopped" })
    /** Each has the latch that lets it go. */
    const retiring = new Map<Connection, Effect.Latch>()
    let latest: Connection | undefined
    let starting: Deferred.Deferred<Connection, AgentError> | undefined
    let startedAt = 0
    let shortRuns = 0
    let closed = false
    yield* Effect.addFinalizer(() => {
      closed = true
      return starting ? Deferred.fail(starting, stopped) : Effect.void
    })
    const scope = yield* Scope.Scope
    const inBackground = (life: Effect.Effect<void, never, Scope.Scope>) =>
      Effect.forkIn(life.pipe(Effect.scoped, Effect.provide(context), Effect.interruptible), scope)

    const start = (ready: Deferred.Deferred<Connection, AgentError>) =>
      Effect.gen(function* () {
        const wait = startedAt + backoffMs(shortRuns) - (yield* Clock.currentTimeMillis)
        if (shortRuns > 1 && wait > 0) yield* Effect.sleep(wait)
        startedAt = yield* Clock.currentTimeMillis
        shortRuns += 1
        const started = yield* Effect.exit(connect(options))
        latest = started._tag === "Success" ? started.value : undefined
        starting = undefined
        yield* Deferred.done(ready, started)
        if (latest === undefined) return
        yield* logEnd(latest)
        if ((yield* Clock.currentTimeMillis) - startedAt >= steadyMs) shortRuns = 0
      }).pipe(Effect.scoped, oneAtATime.withPermits(1))

    const connection = Effect.uninterruptibleMask((restore) =>
      Effect.withFiberRuntime<Connection, AgentError>((fiber) => {
        if (closed) return stopped
        if (latest?.isOpen()) return Effect.succeed(latest)
        if (starting !== undefined) return restore(Deferred.await(starting))
        const ready = Deferred.unsafeMake<Connection, AgentError>(fiber.id())
        starting = ready
        return Effect.zipRight(inBackground(start(ready)), restore(Deferred.await(ready)))
      })
    )

    const stopFinished = () => {
      for (const [old, letGo] of retiring) if (old.ledger?.isIdle && retiring.delete(old)) letGo.unsafeOpen()
    }

    /** Gives the wait for the process's end, or for the end of its turns if it is to get no new ones. */
    const adopt = (found: Connection | undefined, isNewest: boolean): Effect.Effect<void> => {
      if (found === undefined) return Effect.void
      const letGo = Effect.unsafeMakeLatch()
      if (isNewest && found.settings === settingsOf(options)) latest = found
      else retiring.set(found, letGo)
      stopFinished()
      return Effect.map(Effect.raceFirst(logEnd(found), letGo.await), () => void retiring.delete(found))
    }

    const takeOver = (folder: string, isNewest: boolean, gateway: Attaching, isAttached: Effect.Latch) =>
      inherit(folder, options, gateway).pipe(
        Effect.map((found) => adopt(found, isNewest)),
        Effect.uninterruptible,
        Effect.ensuring(isAttached.open),
        Effect.flatten
      )

    const inheritFrom: Supervisor["inheritFrom"] = Effect.fnUntraced(function* (home, gateway) {
      const newest = yield* Effect.promise(() => newestKeeper(home))
      for (const folder of yield* Effect.promise(() => keeperFolders(home))) {
        const isAttached = yield* Effect.makeLatch()
        yield* inBackground(takeOver(folder, folder === newest, gateway, isAttached))
        yield* isAttached.await
      }
    })

    const running = () => [...(latest ? [latest] : []), ...retiring.keys()].filter((each) => each.isOpen())
    return { connection, running, inheritFrom, stopFinished }
  })
