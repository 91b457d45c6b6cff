import type { Deletion, InboundEvent, Reaction } from "../../../schema/InboundEvent.js"
import type { InboundMessage, MessageTarget } from "../../../schema/Message.js"

type Said = Partial<InboundMessage> & { readonly text?: string }

/** What a person or a bot says or does. By default it is `user`, in the direct chat `chat`. */
export type QaInput =
  | string
  | (Said & { readonly _tag?: "Message" | undefined })
  | (Said & { readonly _tag: "Edit"; readonly id: string })
  | (Said & { readonly _tag: "Press"; readonly command: string | undefined })
  | (Partial<Deletion> & Pick<Deletion, "_tag" | "id">)
  | (Partial<Reaction> & Pick<Reaction, "_tag" | "id">)
  | { readonly _tag: "ChatMoved"; readonly target: MessageTarget; readonly to: MessageTarget }
  | { readonly _tag: "BotRemoved"; readonly target?: MessageTarget; readonly eventId?: string }

const target: MessageTarget = { kind: "direct", id: "chat" }
const sender = { id: "user", name: "User" }

const messageOf = ({ text, ...rest }: Said, id: string): InboundMessage => ({
  target,
  sender,
  body: text === undefined ? undefined : { text },
  ...rest,
  id: rest.id ?? id
})

/** The event with a default for all that the input leaves out. `id` is for whichever id it needs. */
export const eventOf = (input: QaInput, id: string): InboundEvent => {
  if (typeof input === "string") return messageOf({ text: input }, id)
  switch (input._tag) {
    case "Edit":
      return { ...messageOf(input, id), _tag: "Edit", eventId: input.eventId ?? id }
    case "Press":
      return { ...messageOf(input, id), _tag: "Press", command: input.command }
    case "Deletion":
      return { target, ...input }
    case "Reaction":
      return { target, sender, eventId: id, ...input }
    case "ChatMoved":
      return input
    case "BotRemoved":
      return { target, eventId: id, ...input }
    default:
      return messageOf(input, id)
  }
}
