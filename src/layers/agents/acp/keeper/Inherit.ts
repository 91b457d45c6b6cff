/** Takes over the keepers that an earlier gateway has left, with their sessions and their running turns. */
import { readFile, rm } from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Attaching } from "../../../../services/Agent.js"
import { type Connection, type ConnectionOptions, openConnection } from "../Connection.js"
import { endWithAnswer, endWithSilence } from "../Course.js"
import { makeMeter } from "../Meter.js"
import { Work } from "../Work.js"
import { askKeeper, attachToKeeper, type KeptProcess } from "./Client.js"
import { ProcessNote, processNote, SessionNote, sessionNote, TurnNote } from "./Notes.js"
import { files, turnNote } from "./Protocol.js"

const decode = <A, I>(schema: Schema.Schema<A, I>, text: string | undefined) =>
  Option.getOrUndefined(Schema.decodeUnknownOption(Schema.parseJson(schema))(text))

/** Only the turn's id is read, so that this works for the notes of any version. */
const ActedNote = Schema.Struct({ turnId: Schema.String })

/** Stores what a keeper has written down about tools that began with no gateway there. */
const noteActed = Effect.fnUntraced(function* (folder: string, gateway: Attaching) {
  const list = yield* Effect.orElseSucceed(
    Effect.tryPromise(() => readFile(join(folder, files.acted), "utf8")),
    () => ""
  )
  for (const line of list.split("\n")) {
    const note = decode(ActedNote, line)
    if (note) yield* gateway.noteActed(note.turnId)
  }
})

/** Sets up a session and its turn as they were before the lines that the keeper holds. Gives the end of that turn. */
const restoreSession = (connection: Connection, { notes }: KeptProcess, note: SessionNote, gateway: Attaching) => {
  const { id, key, callerId, cost, ...state } = note
  const session = connection.sessions.stateOf(id)
  Object.assign(session, state, { key, meter: makeMeter(cost), requestFollowUp: gateway.requestFollowUp(key) })
  connection.callers.set(id, { ...connection.newCaller(), id: callerId })
  connection.ledger?.noteChange(session)
  const turn = decode(TurnNote, notes[turnNote(id)])
  if (turn === undefined) return undefined

  const { kind, requestId, lastLine } = turn
  const work = new Work(kind)
  const course = { connection, session, work }
  if (lastLine !== 0) session.work = work
  connection.ledger?.hold(session, work, turn)
  if (requestId === undefined || (turn.isLost && lastLine !== undefined)) endWithSilence(course)
  else endWithAnswer(course, () => connection.agent.expect(requestId, id))
  return lastLine ? ([lastLine, () => void (session.work = undefined)] as const) : undefined
}

/** The connection to a folder's keeper. One that is dead, or that this gateway cannot understand, is cleared away. */
export const inherit: (
  folder: string,
  options: ConnectionOptions,
  gateway: Attaching
) => Effect.Effect<Connection | undefined, never, Scope.Scope> = Effect.fnUntraced(
  function* (folder, options, gateway) {
    const tryTo = <A>(action: () => Promise<A>) =>
      Effect.catchAll(Effect.tryPromise(action), ({ error }) =>
        Effect.as(Effect.logWarning(`The keeper in ${folder} cannot be reached`, error), undefined)
      )
    const keeper = yield* tryTo(() => attachToKeeper(folder, options.toolServer))
    const identity = keeper && decode(ProcessNote, keeper.notes[processNote])
    if (keeper === undefined || identity === undefined) {
      yield* tryTo(() => keeper?.leave() ?? Promise.resolve())
      yield* tryTo(() => askKeeper(folder, "stop"))
      yield* noteActed(folder, gateway)
      yield* tryTo(() => rm(folder, { recursive: true, force: true }))
      return undefined
    }

    yield* noteActed(folder, gateway)
    yield* tryTo(() => rm(join(folder, files.acted), { force: true }))
    const { connection, read } = yield* openConnection(options, keeper, identity)
    const sessions = Object.entries(keeper.notes).flatMap(([key, text]) =>
      key.startsWith(sessionNote("")) ? (decode(SessionNote, text) ?? []) : []
    )
    const ends = new Map(
      sessions.map((note) => restoreSession(connection, keeper, note, gateway)).filter((end) => end !== undefined)
    )
    read((line) => ends.get(line)?.())
    return connection
  }
)
