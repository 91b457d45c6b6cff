/** The gateway's side of agents whose turns outlive it: it attaches to them as it starts, and hands over as it stops. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ConfigError } from "../../schema/Failure.js"
import type { AgentService, Attaching, KeptTurns } from "../../services/Agent.js"
import { Agents } from "../../services/Agents.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { Ownership } from "../../services/Ownership.js"
import { makeRequestFollowUp } from "./FollowUps.js"
import type { Run } from "./Run.js"
import type { RunServices } from "./RunServices.js"

/** The turns that an earlier gateway has left, and that no run has taken up yet. Each keeps its agent from being retired. */
export type Unclaimed = Map<string, { readonly agent: AgentService; readonly letGo: () => void }>

export interface Lasting {
  /** Carries out a run, and then lets its agent forget the turn. At shutdown the run is left without waiting for it. */
  readonly around: <A, E>(run: Run, effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Whether this agent has been left to the next gateway, so that no turn may be given to it. */
  readonly hasLeft: (agent: AgentService) => boolean
  readonly handOver: Effect.Effect<void>
}

/** How often the store is asked about a kept turn that no run has taken up yet. */
const lookEvery = "250 millis"

const notInCluster = "keep: a node of a cluster cannot hand an agent to another machine, so leave this option out"

const attaching = (services: RunServices): Attaching => {
  const { state, inbox } = services
  return {
    noteActed: (turnId) =>
      state
        .transact(
          (tx) =>
            Effect.map(state.inbox.get(turnId), (record) => {
              if (record?.status === "running" && !record.acted) inbox.update(tx, { ...record, acted: true }, record)
            }),
          { waitForStore: true }
        )
        .pipe(Effect.orDie),
    requestFollowUp: (sessionKey) =>
      retryWhileUnavailable(state.inbox.list({ lane: sessionKey, limit: 1 })).pipe(
        Effect.flatMap(({ items: [last] }) =>
          last ? makeRequestFollowUp(services, last) : Effect.logWarning(`A follow-up in ${sessionKey} has no address`)
        ),
        Effect.ignoreLogged
      )
  }
}

/** Attaches to the agents. Call it before any turn is recovered. */
export const makeLasting: (
  services: RunServices,
  usual: AgentService,
  unclaimed: Unclaimed
) => Effect.Effect<Lasting, ConfigError, Ownership | Scope.Scope> = Effect.fnUntraced(
  function* (services, usual, unclaimed) {
    const named = yield* Agents
    const runs = new Set<Run>()
    const attached = new Set<KeptTurns>()
    let isLeaving = false

    const claim = (turnId: string) => {
      unclaimed.get(turnId)?.letGo()
      unclaimed.delete(turnId)
    }

    /** A turn may have been cancelled, or have had its end stored, without its agent having heard of that. */
    const releaseIfOver = Effect.fnUntraced(function* (kept: KeptTurns, turnId: string) {
      while (unclaimed.has(turnId)) {
        const record = yield* retryWhileUnavailable(services.state.inbox.get(turnId))
        if (record?.status !== "running" && unclaimed.has(turnId))
          return yield* Effect.ensuring(
            kept.release(turnId),
            Effect.sync(() => claim(turnId))
          )
        yield* Effect.sleep(lookEvery)
      }
    })

    for (const agent of new Set([usual, ...named.byName.values(), ...named.former])) {
      const { kept } = agent
      if (kept === undefined) continue
      if ((yield* Ownership).isShared) return yield* new ConfigError({ message: notInCluster })
      attached.add(kept)
      const noFollowUps = named.former.includes(agent) && { requestFollowUp: () => undefined }
      for (const turnId of yield* kept.attach({ ...attaching(services), ...noFollowUps })) {
        unclaimed.set(turnId, { agent, letGo: named.hold(agent) })
        yield* Effect.forkScoped(Effect.interruptible(Effect.ignoreLogged(releaseIfOver(kept, turnId))))
      }
    }

    const asKept = <A, E>(run: Run, kept: KeptTurns, effect: Effect.Effect<A, E>) => {
      const { id } = run.head
      attached.add(kept)
      claim(id)
      runs.add(run)
      if (isLeaving) run.end({ _tag: "Interrupted" })
      return effect.pipe(
        Effect.ensuring(Effect.sync(() => runs.delete(run))),
        Effect.tap(() => (run.isRunning ? Effect.void : kept.release(id)))
      )
    }

    return {
      around: (run, effect) => {
        const { agent } = run
        const letGo = named.byName.size === 0 ? undefined : named.hold(agent)
        const turn = agent.kept ? asKept(run, agent.kept, effect) : effect
        return letGo ? Effect.ensuring(turn, Effect.sync(letGo)) : turn
      },
      hasLeft: ({ kept }) => isLeaving && kept !== undefined,
      handOver: Effect.sync(() => {
        isLeaving = true
        // The agents come first, so that they do not take the end of a run for a cancel.
        for (const kept of attached) kept.handOver()
        for (const run of runs) run.end({ _tag: "Interrupted" })
      })
    } satisfies Lasting
  }
)
