/**
 * Buttons. The server posts a press to the button's address, with no signature. It does keep a button's `context` from
 * every client, so a proof in there shows that a request is the server's.
 * https://developers.mattermost.com/integrate/plugins/interactive-messages/
 */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  bodyText,
  type ChannelError,
  hmacSha256,
  jsonBody,
  jsonResponse,
  type MessageButton,
  type MessageReceiveAdapter,
  MessageTarget,
  Optional,
  type Press,
  parseJson,
  pressOf,
  readAs,
  readOrFail,
  safeEqual
} from "../../../channel-message.js"
import type { Heard } from "./Listener.js"

const Context = Schema.Struct({
  command: Schema.String,
  kind: MessageTarget.fields.kind,
  threadId: Optional.text
})

const Pressed = Schema.Struct({
  user_id: Schema.String,
  user_name: Optional.text,
  channel_id: Schema.String,
  post_id: Schema.String,
  trigger_id: Schema.String,
  context: Context
})
const readPressed = readOrFail(Pressed, "The press")
const readProven = readAs(
  Schema.Struct({ channel_id: Schema.String, context: Schema.Struct({ ...Context.fields, proof: Schema.String }) })
)

export const pressIn = (data: unknown): Effect.Effect<Press, ChannelError> =>
  Effect.map(
    readPressed(data),
    ({ user_id, user_name, channel_id, post_id, trigger_id, context: { command, kind, threadId } }) => ({
      id: post_id,
      eventId: trigger_id,
      target: { kind, id: channel_id, threadId },
      sender: { id: user_id, name: user_name },
      ...pressOf(command)
    })
  )

export interface Buttons {
  /** What a post's `props.attachments` must be to show these. */
  readonly attachmentsFor: (target: MessageTarget, buttons: ReadonlyArray<MessageButton>) => ReadonlyArray<object>
  readonly webhook: NonNullable<MessageReceiveAdapter<Heard>["webhook"]>
}

export const makeButtons = (url: string, token: Redacted.Redacted): Buttons => {
  const proofOf = (channelId: string, { command, kind, threadId }: typeof Context.Type) =>
    hmacSha256(Redacted.value(token), [JSON.stringify(["button", channelId, kind, threadId, command])])
  return {
    attachmentsFor: ({ id, kind, threadId }, buttons) => {
      const actions = buttons.map(({ label: name, command, style }) => {
        const context = { command, kind, threadId }
        return {
          type: "button",
          name,
          style,
          integration: { url, context: { ...context, proof: proofOf(id, context) } }
        }
      })
      return actions.length > 0 ? [{ actions }] : []
    },
    webhook: {
      verify: (request) =>
        Effect.sync(() => {
          const press = readProven(parseJson(bodyText(request)))
          return press !== undefined && safeEqual(press.context.proof, proofOf(press.channel_id, press.context))
        }),
      explainRefusal: () => "If Mattermost sent it, the button was posted under another `token`.",
      handle: (request, inlet) =>
        Effect.flatMap(jsonBody(Pressed, request), (data) =>
          Effect.as(inlet.deliver([{ event: "press", data }]), jsonResponse({}))
        )
    }
  }
}
