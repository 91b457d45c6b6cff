/** The channels that a host wants, which outlast its process, and the calls by which a running gateway gets them. */
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import { Channels } from "../../../services/Channels.js"
import { QaPlatform } from "../qa/QaPlatform.js"
import type { History } from "./History.js"
import type { Process } from "./Process.js"
import { type ChannelChange, secret } from "./Scenario.js"

export interface Tenancy {
  /** The registry of a process that is starting. */
  readonly start: Effect.Effect<Context.Context<Channels>>
  /** Makes a change, and undoes it when its time is up. */
  readonly change: (step: ChannelChange) => Effect.Effect<void>
}

export const makeTenancy = (platform: QaPlatform, process: Process, history: History): Tenancy => {
  /** How many steps want the channel away, how many want the other tenant there, and how often it was replaced. */
  const wanted = { absences: 0, visits: 0, replacements: 0 }
  const otherPlatform = new QaPlatform()

  const apply = Effect.fnUntraced(function* (waiting: "keep" | "cancel") {
    const settings = { ...history.scenario.settings, token: secret }
    const allowedUsers = [...(settings.allowedUsers ?? []), `absent-${wanted.replacements}`]
    yield* wanted.absences > 0
      ? Channels.remove("qa", { waiting })
      : Channels.add("qa", platform.channel({ ...settings, allowedUsers }), { trusted: true })
    yield* wanted.visits > 0
      ? Channels.add("other", otherPlatform.channel({ token: "ask-m0-please" }))
      : Channels.remove("other", { waiting: "cancel" })
  })

  /** Like a host, it tries again after a crash or a fault of the store. */
  const count = Effect.fnUntraced(function* (what: keyof typeof wanted, by: number, waiting: "keep" | "cancel") {
    wanted[what] += by
    const cancelling = waiting === "cancel" ? history.add("cancelling", {}) : undefined
    while (Exit.isFailure(yield* process.call(apply(waiting)))) yield* Effect.sleep("1 second")
    if (cancelling) cancelling.endedAt = history.length
  })

  return {
    start: Effect.scoped(Layer.build(Channels.layer())).pipe(
      Effect.tap((context) => Effect.provide(apply("keep"), context)),
      Effect.orDie
    ),
    change: Effect.fnUntraced(function* (step) {
      if (step.do === "replace_channel") return yield* count("replacements", 1, "keep")
      const what = step.do === "add_tenant" ? "visits" : "absences"
      yield* count(what, 1, step.do === "add_tenant" ? "keep" : step.waiting)
      yield* Effect.sleep(step.ms)
      yield* count(what, -1, "keep")
    })
  }
}
