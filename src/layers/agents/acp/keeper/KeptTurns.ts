/** The turns that keepers hold, as the gateway asks about them. */
import * as Effect from "effect/Effect"
import type { KeptTurns } from "../../../../services/Agent.js"
import { type Course, stopWork } from "../Course.js"
import type { Sessions } from "../Sessions.js"
import type { Supervisor } from "../Supervisor.js"

export interface KeptParts {
  readonly folder: string
  readonly supervisor: Supervisor
  readonly sessions: Sessions
  /** Listens to a turn's work from its start. */
  readonly listen: (course: Course | undefined) => KeptTurns["takeUp"]
}

export const makeKeptTurns = ({ folder, supervisor, sessions, listen }: KeptParts): KeptTurns => {
  const find = (turnId: string) => {
    for (const connection of supervisor.running()) {
      const held = connection.ledger?.turn(turnId)
      if (held) return { connection, ...held }
    }
    return undefined
  }

  const release: KeptTurns["release"] = Effect.fnUntraced(function* (turnId) {
    const found = find(turnId)
    if (found === undefined) return
    const { connection, session, work } = found
    yield* stopWork(found, () => sessions.retire(connection, session.id))
    // After a handover nothing could be cancelled, which is then left to the next gateway too.
    if (work.end !== undefined) connection.ledger?.release(work)
    supervisor.stopFinished()
  })

  return {
    attach: Effect.fnUntraced(function* (gateway) {
      yield* supervisor.inheritFrom(folder, gateway)
      const turnIds = supervisor.running().flatMap(({ ledger }) => ledger?.turnIds ?? [])
      const lost = turnIds.filter((turnId) => find(turnId)?.note?.isLost)
      for (const turnId of lost) yield* Effect.zipRight(gateway.noteActed(turnId), release(turnId))
      return turnIds
    }),
    has: (turnId) => find(turnId) !== undefined,
    takeUp: (prompt, emit) => listen(find(prompt.turnId))(prompt, emit),
    release,
    handOver: () => {
      for (const { ledger } of supervisor.running()) if (ledger) ledger.isHandedOver = true
    }
  }
}
