/** Keeps the registry equal to a source of channels, such as a host's table. */
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { describe } from "../../../schema/Failure.js"
import { logScrubbed } from "../../Secrets.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import type { AddChannelOptions, ChannelSpec, ChannelsService, RemoveChannelOptions } from "./Registry.js"

/** Channels by name. */
export type ChannelSet = Readonly<Record<string, ChannelSpec>>

const afterFailure = Schedule.union(Schedule.exponential("250 millis"), Schedule.spaced("10 seconds"))

/** @internal */
export const follow = <E, R>(
  channels: ChannelsService,
  source: Stream.Stream<ChannelSet, E, R>,
  options: AddChannelOptions & RemoveChannelOptions
): Effect.Effect<void, never, R | Scope.Scope> =>
  Effect.gen(function* () {
    /** The channels that came from this source. Any others are left alone. */
    const applied = new Map<string, { readonly spec: ChannelSpec; readonly mistake: string | undefined }>()
    const hasBegun = yield* Deferred.make<void>()

    /** Gives what is wrong with the settings, if anything is. A mistake is logged once, however often it comes. */
    const put = (name: string, spec: ChannelSpec) =>
      retryWhileUnavailable(channels.add(name, spec, options)).pipe(
        Effect.as(undefined),
        Effect.catchTag("PostriderConfigError", ({ message }) =>
          applied.get(name)?.mistake === message
            ? Effect.succeed(message)
            : Effect.as(logScrubbed(`The settings of ${name} are not used. ${message}`), message)
        )
      )

    const apply = Effect.fnUntraced(function* (wanted: ChannelSet) {
      // Removals come first, so that a bot which has moved to another name is never listened to twice.
      for (const name of applied.keys()) {
        if (Object.hasOwn(wanted, name)) continue
        yield* retryWhileUnavailable(channels.remove(name, options))
        applied.delete(name)
      }
      for (const [name, spec] of Object.entries(wanted)) {
        if (applied.get(name)?.spec !== spec) applied.set(name, { spec, mistake: yield* put(name, spec) })
      }
      yield* Deferred.succeed(hasBegun, undefined)
    })

    const keepApplying = Stream.runForEach(source, apply).pipe(
      Effect.sandbox,
      Effect.tapError((cause) => logScrubbed(`The source of channels failed: ${describe(Cause.squash(cause))}`)),
      Effect.retry(afterFailure),
      Effect.ensuring(Deferred.succeed(hasBegun, undefined))
    )
    yield* Effect.forkScoped(Effect.interruptible(keepApplying))
    yield* Deferred.await(hasBegun)
  })
