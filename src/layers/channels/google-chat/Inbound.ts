/** From an interaction event, in a Chat app's shape or an add-on's, to a message. */
import * as Schema from "effect/Schema"
import {
  attachmentKind,
  type InboundEvent,
  type InboundMessage,
  inWords,
  type MessageActor,
  type MessageAttachment,
  type MessageTarget,
  Optional,
  pressOf
} from "../../../channel-message.js"

const User = Schema.Struct({ name: Optional.text, displayName: Optional.text, type: Optional.text })

const Space = Schema.Struct({
  name: Schema.String,
  displayName: Optional.text,
  spaceThreadingState: Optional.text,
  singleUserBotDm: Optional.flag
})

const Attachment = Schema.Struct({
  contentName: Optional.text,
  contentType: Optional.text,
  attachmentDataRef: Optional.struct({ resourceName: Optional.text }),
  driveDataRef: Optional.struct({ driveFileId: Schema.String })
})

const Message = Schema.Struct({
  name: Schema.String,
  sender: Optional.of(User),
  createTime: Optional.text,
  text: Optional.text,
  argumentText: Optional.text,
  formattedText: Optional.text,
  attachedGifs: Optional.list(Schema.Struct({ uri: Optional.text })),
  thread: Optional.struct({ name: Optional.text }),
  threadReply: Optional.flag,
  slashCommand: Optional.anything,
  annotations: Optional.list(
    Schema.Struct({
      userMention: Optional.struct({ user: User }),
      richLinkMetadata: Optional.struct({ uri: Optional.text })
    })
  ),
  attachment: Optional.list(Attachment),
  quotedMessageMetadata: Optional.struct({
    name: Optional.text,
    quoteType: Optional.text,
    quotedMessageSnapshot: Optional.struct({
      text: Optional.text,
      sender: Optional.text,
      attachments: Optional.list(Attachment)
    })
  })
})
type Message = typeof Message.Type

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

const fileOf = (attachment: typeof Attachment.Type): ReadonlyArray<MessageAttachment> => {
  const { contentName: name, contentType: mimeType, attachmentDataRef } = attachment
  const kind = attachmentKind(mimeType)
  return attachmentDataRef?.resourceName ? [{ kind, name, mimeType, ref: attachmentDataRef.resourceName }] : []
}

/** The addresses behind a message's links, chips and Drive files, of which its text shows only the titles. */
const linksOf = (
  { formattedText = "", annotations = [] }: Message,
  files: ReadonlyArray<typeof Attachment.Type>,
  typed: string
) => {
  const marked = Array.from(formattedText.matchAll(/<(https?:[^\s<>|]+)\|/g), ([, url]) => url)
  const chips = annotations.map(({ richLinkMetadata }) => richLinkMetadata?.uri)
  const links = [...new Set([...marked, ...chips])].flatMap((url) => (url && !typed.includes(url) ? [url] : []))
  const known = typed + links.join()
  const driveFiles = files.flatMap(({ driveDataRef: file }) =>
    file && !known.includes(file.driveFileId) ? [`https://drive.google.com/open?id=${file.driveFileId}`] : []
  )
  return [...links, ...driveFiles]
}

const contentOf = (message: Message, target: MessageTarget): Partial<InboundMessage> => {
  const { annotations = [], attachment: own = [], attachedGifs = [], quotedMessageMetadata: quoted } = message
  const { text = "", sender: senderName, attachments: theirs = [] } = quoted?.quotedMessageSnapshot ?? {}
  const isForward = quoted?.quoteType === "FORWARD"
  const files = (isForward ? [...own, ...theirs] : own).flatMap(fileOf)
  const isCommand = message.slashCommand !== undefined
  // `argumentText` leaves out the mention of the app, but a slash command's name as well.
  const typed = (target.kind === "direct" || isCommand ? undefined : message.argumentText?.trim()) || message.text
  const gifs = attachedGifs.map(({ uri }) => inWords("GIF", uri))
  const words = [typed, ...linksOf(message, [...own, ...theirs], typed ?? ""), ...gifs].filter(Boolean).join("\n")
  const quote = text || theirs.length > 0 ? { text, senderName, attachments: theirs.flatMap(fileOf) } : undefined
  return {
    sender: actorOf(message.sender),
    body: words === "" ? undefined : { text: words },
    attachments: files.length > 0 ? files : undefined,
    forwarded: isForward ? [{ text, senderName }] : undefined,
    relation: quoted && !isForward ? { kind: "reply", replyToId: quoted.name, quote } : undefined,
    // Google also sends messages that only hold a link which the app previews.
    mentioned: isCommand || annotations.some(({ userMention }) => userMention?.user.type === "BOT"),
    timestamp: Date.parse(message.createTime ?? "") || undefined
  }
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
  return isQuestion ? { id: message.name, target, ...contentOf(message, target) } : undefined
}
