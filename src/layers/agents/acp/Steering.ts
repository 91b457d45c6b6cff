/** Gives a message to a prompt that is running. Claude and Codex offer this as an extension of the protocol. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Prompt } from "../../../schema/Prompt.js"
import type { Connection } from "./Connection.js"
import type { Course } from "./Course.js"
import { promptContent } from "./PromptContent.js"
import type { Uploads } from "./Uploads.js"

const offersSteering = Schema.is(Schema.Struct({ steering: Schema.Struct({ supported: Schema.Literal(true) }) }))

const hasOutcome = (outcome: string) => Schema.is(Schema.Struct({ outcome: Schema.Literal(outcome) }))
const isInjected = hasOutcome("injected")
const foundNoTurn = hasOutcome("promptRequired")

/** Without this, an agent whose prompt has just ended would begin a turn that nobody listens to. */
const onlyIfRunning = { steering: { idleBehavior: "promptRequired" } }

/** Codex has no turn to steer for a moment after its prompt was sent. */
const tries = 10
const pause = "300 millis"

export const canSteer = ({ about }: Connection): boolean => offersSteering(about._meta)

/** False if the agent has not taken the message, which then waits for the next turn. */
export const steer = (
  { connection, session, work }: Course,
  uploads: Uploads,
  prompt: Prompt
): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const blocks = yield* promptContent(connection, session, uploads, prompt)
    const params = { sessionId: session.id, prompt: blocks, _meta: onlyIfRunning }
    for (let tried = 0; tried < tries && work.end === undefined && !work.isCancelled; tried++) {
      const answer = yield* connection.call("_session/steering", () =>
        connection.agent.request("_session/steering", params)
      )
      if (!foundNoTurn(answer)) return isInjected(answer)
      yield* Effect.timeoutOption(work.ended, pause)
    }
    return false
  }).pipe(
    Effect.catchAll(({ message }) =>
      Effect.as(Effect.logWarning(`The running turn did not take a message, which now waits. ${message}`), false)
    )
  )
