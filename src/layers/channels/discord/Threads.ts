/** A thread that begins with a question is made only when there is something to post in it. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelError,
  firstCharacters,
  type JsonApi,
  type MessageTarget,
  postsNothing
} from "../../../channel-message.js"
import { hasCode, unknownChannel, unknownMessage } from "./Api.js"
import { Quoted } from "./Payloads.js"

type CallIn<A> = (channel: string) => Effect.Effect<A, ChannelError>

const alreadyMade = 160004

/**
 * Makes a call in the target's thread, or in its parent if there is no such thread. `messageId` is the message that
 * the call is about: a thread's first is in the parent, except in a forum.
 */
export const inThreadOrParent = <A>(
  { id, threadId }: MessageTarget,
  call: CallIn<A>,
  messageId?: string
): Effect.Effect<A, ChannelError> =>
  threadId === undefined
    ? call(id)
    : Effect.catchIf(
        call(threadId),
        messageId === threadId ? hasCode(unknownChannel, unknownMessage) : hasCode(unknownChannel),
        () => call(id)
      )

const titleOf = ({ content }: Quoted) => {
  const words = content.replace(/<[@#][!&]?\d+>/g, "").replace(/\s+/g, " ")
  return firstCharacters(words.trim(), 50).trim() || "Question"
}

/**
 * Gives the channel to post in. The question is read first, so that the answer in a private thread that has been
 * deleted never goes to its parent.
 */
const openThread = Effect.fnUntraced(function* (api: JsonApi, parent: string, threadId: string) {
  const path = apiPath`/channels/${parent}/messages/${threadId}`
  const name = titleOf(yield* api(Quoted, { method: "GET", path }))
  return yield* api(Schema.Unknown, { path: `${path}/threads`, json: { name } }).pipe(
    Effect.as(threadId),
    Effect.catchIf(hasCode(alreadyMade), () => Effect.succeed(threadId)),
    Effect.catchIf(
      ({ kind }) => kind === "permission" || kind === "invalid_payload",
      ({ message }) =>
        Effect.as(Effect.logWarning(`No thread could be made, so the answer is in ${parent}. ${message}`), parent)
    )
  )
}, postsNothing)

export const postIn = <A>(
  api: JsonApi,
  { id, threadId }: MessageTarget,
  post: CallIn<A>
): Effect.Effect<A, ChannelError> =>
  threadId === undefined
    ? post(id)
    : Effect.catchIf(post(threadId), hasCode(unknownChannel), (noThread) =>
        openThread(api, id, threadId).pipe(
          Effect.mapError((error) => (error.kind === "not_found" ? noThread : error)),
          Effect.flatMap(post)
        )
      )
