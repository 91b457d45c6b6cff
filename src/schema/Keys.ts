import { hash } from "node:crypto"
import { firstIdOf, type MessageTarget } from "./Message.js"

/** A key has up to five steps, and Postgres indexes about 2,700 bytes. */
const longestSegment = 400

/** Any text as one step of a key. Keys are paths, such as `ops/-100123/7`, so that an operator can read them. */
export const segment = (text: string): string => {
  if (/^[\w:@.-]{0,400}$/.test(text)) return text
  const safe = text.replace(/[%/~\p{Cc}\p{Cs}]/gu, (character) => `%${character.charCodeAt(0).toString(16)};`)
  return Buffer.byteLength(safe) <= longestSegment ? safe : `%#${hash("sha256", safe, "base64url")}`
}

/** A person or a chat, by the platform's id. */
export const keyIn = (channel: string, id: string): string => `${channel}/${segment(id)}`

/** A chat, with all of its threads. */
export const chatKey = (channel: string, target: MessageTarget): string => keyIn(channel, firstIdOf(target))

/** What messages are ordered within: a chat, or one thread of it. */
export const conversationKey = (channel: string, target: MessageTarget): string =>
  target.threadId === undefined ? chatKey(channel, target) : `${chatKey(channel, target)}/${segment(target.threadId)}`

/** One person's own session in a conversation. */
export const personalKey = (channel: string, target: MessageTarget, personId: string): string =>
  `${conversationKey(channel, target)}/~${segment(personId)}`

/** The first two steps of a key. Keys that share them have one owner, so a chat's turns and sends stay together. */
export const homeOf = (key: string): string => key.split("/", 2).join("/")

interface Addressed {
  readonly channel: string
  readonly target: MessageTarget
}

/** The session of the turns that hooks or schedules start in a conversation. With no name, the prefix of them all. */
export const triggerSessionKey = ({ channel, target }: Addressed, name: string): string =>
  `${conversationKey(channel, target)}/~~${name}`

export const isTriggersSession = (sessionKey: string): boolean => sessionKey.includes("/~~")

export const isSameConversation = (a: Addressed, b: Addressed): boolean =>
  a.channel === b.channel && firstIdOf(a.target) === firstIdOf(b.target) && a.target.threadId === b.target.threadId
