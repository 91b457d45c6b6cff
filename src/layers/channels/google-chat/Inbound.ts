/** From an interaction event, in a Chat app's shape or an add-on's, to a message. */
import * as Schema from "effect/Schema"
import {
  type InboundEvent,
  type MessageActor,
  type MessageTarget,
  Optional,
  pressOf
} from "../../../channel-message.js"
import { contentOf, Message, User } from "./Content.js"

const Space = Schema.Struct({
  name: Schema.String,
  displayName: Optional.text,
  spaceThreadingState: Optional.text,
  singleUserBotDm: Optional.flag
})

const place = { message: Optional.of(Message), space: Optional.of(Space) }
const actor = { user: Optional.of(User), eventTime: Optional.text }
const parameters = Optional.struct({ parameters: Optional.struct({ command: Optional.text }) })

export const ChatEvent = Schema.Struct({
  type: Optional.text,
  ...place,
  ...actor,
  common: parameters,
  commonEventObject: parameters,
  chat: Optional.struct({
    ...actor,
    messagePayload: Optional.struct(place),
    appCommandPayload: Optional.struct(place),
    buttonClickedPayload: Optional.struct(place),
    removedFromSpacePayload: Optional.struct(place)
  })
})
export type ChatEvent = typeof ChatEvent.Type

const actorOf = (user: typeof User.Type | undefined): MessageActor | undefined =>
  user?.name === undefined ? undefined : { id: user.name, name: user.displayName, isBot: user.type === "BOT" }

// Every message has a thread, but one at the top of a space is answered at the top, unless the space has no top.
const targetOf = (space: typeof Space.Type, message?: Message): MessageTarget => {
  // An app can be added to two people's direct message as well, and there others read along.
  if (space.singleUserBotDm) return { kind: "direct", id: space.name }
  const isThreaded = message?.threadReply || space.spaceThreadingState === "GROUPED_MESSAGES"
  const threadId = isThreaded ? message?.thread?.name : undefined
  return { kind: threadId === undefined ? "group" : "thread", id: space.name, label: space.displayName, threadId }
}

export const messageOf = (event: ChatEvent): InboundEvent | undefined => {
  const { chat } = event
  const left = chat?.removedFromSpacePayload?.space ?? (event.type === "REMOVED_FROM_SPACE" ? event.space : undefined)
  if (left)
    return { _tag: "BotRemoved", eventId: [left.name, (chat ?? event).eventTime].join(" "), target: targetOf(left) }
  const { message, space } = chat?.messagePayload ?? chat?.appCommandPayload ?? chat?.buttonClickedPayload ?? event
  if (message === undefined || space === undefined) return undefined
  const target = targetOf(space, message)
  if (event.type === "CARD_CLICKED" || chat?.buttonClickedPayload) {
    const { user, eventTime } = chat ?? event
    const press = pressOf((event.commonEventObject ?? event.common)?.parameters?.command)
    return {
      id: message.name,
      eventId: [message.name, user?.name, eventTime].join(" "),
      target,
      sender: actorOf(user),
      ...press
    }
  }
  // Mentioning an app that is not yet in a space adds it, and the question comes with that event.
  const isQuestion = chat !== undefined || ["MESSAGE", "ADDED_TO_SPACE", "APP_COMMAND"].includes(event.type ?? "")
  return isQuestion
    ? { id: message.name, target, sender: actorOf(message.sender), ...contentOf(message, target) }
    : undefined
}
