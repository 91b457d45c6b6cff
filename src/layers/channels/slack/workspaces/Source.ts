/** Keeps this node's channels equal to the stored installations. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { describe, StoreError } from "../../../../schema/Failure.js"
import { type ChannelSet, type ChannelSpec, Channels } from "../../../../services/Channels.js"
import { logScrubbed } from "../../../../services/Secrets.js"
import type { Installation, Installations, SlackWorkspace } from "./Installations.js"

/** How soon a node learns of what another has installed or removed. */
const lookEvery = "2 seconds"

const tooSlow = () => new StoreError({ reason: "unavailable", message: "The workspaces could not be read in time" })

/** Follows the installations for as long as the scope lasts. It gives the way to have them applied at once. */
export const followInstallations = (
  installations: Installations,
  specOf: (workspace: SlackWorkspace) => Effect.Effect<ChannelSpec, unknown>
): Effect.Effect<Effect.Effect<void, StoreError>, never, Channels | Scope.Scope> =>
  Effect.gen(function* () {
    const waiting: Array<Deferred.Deferred<void>> = []
    const isWanted = yield* Effect.makeLatch()
    let known = new Map<string, { readonly revision: string; readonly spec: ChannelSpec }>()
    /** The version that `known` has in full. */
    let applied: { readonly version: string | undefined } | undefined

    /** A workspace whose settings cannot be had keeps those that it has, and is asked for again. */
    const entryOf = ({ workspace, revision }: Installation) => {
      const before = known.get(workspace.channel)
      if (before?.revision === revision) return Effect.succeed(before)
      return Effect.matchEffect(specOf(workspace), {
        onSuccess: (spec) => Effect.succeed({ revision, spec }),
        onFailure: (error) => {
          applied = undefined
          return Effect.as(logScrubbed(`The settings of ${workspace.channel} failed: ${describe(error)}`), before)
        }
      })
    }

    const readIfChanged = Effect.gen(function* () {
      const version = yield* installations.version
      if (applied && applied.version === version) return []
      const all = yield* installations.all
      applied = { version }
      const entries = yield* Effect.forEach(all, entryOf, { concurrency: 8 })
      known = new Map(
        all.flatMap(({ workspace }, index) => (entries[index] ? [[workspace.channel, entries[index]]] : []))
      )
      const channels: ChannelSet = Object.fromEntries(Array.from(known, ([name, { spec }]) => [name, spec]))
      return [channels]
    })

    // `follow` asks for more only once it has applied a set, so whoever waits is released after that.
    const round = (callers: Iterable<Deferred.Deferred<void>>) =>
      Stream.concat(
        Stream.fromIterableEffect(readIfChanged),
        Stream.execute(Effect.forEach(callers, (caller) => Deferred.succeed(caller, undefined)))
      )
    const nextCallers = Effect.timeout(isWanted.await, lookEvery).pipe(
      Effect.ignore,
      Effect.zipRight(isWanted.close),
      Effect.map(() => waiting.splice(0))
    )
    const rounds = Stream.concat(round([]), Stream.flatMap(Stream.repeatEffect(nextCallers), round))
    yield* Channels.follow(rounds, { waiting: "cancel" })

    return Deferred.make<void>().pipe(
      Effect.tap((caller) => waiting.push(caller)),
      Effect.zipLeft(isWanted.open),
      Effect.flatMap(Deferred.await),
      Effect.timeoutFail({ duration: "15 seconds", onTimeout: tooSlow })
    )
  })
