/** How a message is written for Slack: a Markdown block, with plain text beside it for notifications. */
import {
  type Dialect,
  Dialects,
  defusePings,
  fitLabels,
  type MessageButton,
  type RenderedMessageUnit,
  type UnitContext
} from "../../../channel-message.js"

const markdown = Dialects.markdown({ tables: true })
const escapedCrowd = /&lt;(!(?:here|channel|everyone|subteam\^\w+))(?:>|&gt;)/g

/** Slack reads its `<…>` tokens inside Markdown too, and only an entity stops that. */
const literal = (text: string, lineStart: boolean) =>
  text
    .split("<")
    .map((piece, index) => markdown.escape(piece, lineStart && index === 0))
    .join("&lt;")

const literalPlain = (text: string) => Dialects.mrkdwn.escape(text, false)

export const dialectFor = (mayPingCrowds: boolean): Dialect =>
  mayPingCrowds
    ? {
        ...markdown,
        escape: (text, lineStart) => literal(text, lineStart).replace(escapedCrowd, "<$1>"),
        escapePlain: (text) => literalPlain(text).replace(escapedCrowd, "<$1>")
      }
    : defusePings({ ...markdown, escape: literal, escapePlain: literalPlain }, [
        /<!(here|channel|everyone|subteam)/,
        /@(here|channel|everyone)\b/
      ])

const buttonOf = ({ label, command, style }: MessageButton, index: number) => ({
  type: "button",
  action_id: `postrider_${index}`,
  text: { type: "plain_text", text: label },
  value: command,
  style
})

/** A section holds 3,000 characters. */
const sectionsOf = (text: string) =>
  (text.match(/.{1,1500}/gsu) ?? []).map((piece) => ({ type: "section", text: { type: "plain_text", text: piece } }))

/** The arguments that `chat.postMessage` and `chat.update` share. An empty `blocks` clears those of an edited message. */
export const contentOf = (ctx: UnitContext, { payload }: RenderedMessageUnit): Readonly<Record<string, unknown>> => {
  const { text, plain = text, unformatted, buttons = [] } = payload
  const actions = buttons.length > 0 ? [{ type: "actions", elements: fitLabels(buttons, 75).map(buttonOf) }] : []
  const words = unformatted ? sectionsOf(actions.length > 0 ? text : "") : [{ type: "markdown", text }]
  return {
    channel: ctx.message.target.id,
    text: plain,
    blocks: [...words, ...actions],
    parse: "none",
    metadata: {
      event_type: "postrider_message",
      event_payload: Object.assign({ key: ctx.idempotencyKey }, ctx.encodedOrigin)
    }
  }
}
