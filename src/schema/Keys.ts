import { hash } from "node:crypto"
import type { MessageTarget } from "./Message.js"

/** A key has up to five steps, and Postgres indexes about 2,700 bytes. */
const longestSegment = 400

/** Any text as one step of a key. Keys are paths, such as `ops/-100123/7`, so that an operator can read them. */
export const segment = (text: string): string => {
  if (/^[\w:@.-]{0,400}$/.test(text)) return text
  const safe = text.replace(/[%/~\p{Cc}\p{Cs}]/gu, (character) => `%${character.charCodeAt(0).toString(16)};`)
  return Buffer.byteLength(safe) <= longestSegment ? safe : `%#${hash("sha256", safe, "base64url")}`
}

/** What a platform's rates and waits apply to. */
export const chatKey = (channel: string, target: MessageTarget): string => `${channel}/${segment(target.id)}`

/** One step of a turn asks for its key several times over, and a string that is made anew must be hashed anew. */
const last: { channel?: string; id?: string; threadId?: string | undefined; key: string } = { key: "" }

/** What messages are ordered within: a chat, or one thread of it. */
export const conversationKey = (channel: string, target: MessageTarget): string => {
  const { id, threadId } = target
  if (last.id === id && last.threadId === threadId && last.channel === channel) return last.key
  last.channel = channel
  last.id = id
  last.threadId = threadId
  last.key = threadId === undefined ? chatKey(channel, target) : `${chatKey(channel, target)}/${segment(threadId)}`
  return last.key
}

/** The first two steps of a key. Keys that share them have one owner, so a chat's turns and sends stay together. */
export const homeOf = (key: string): string => key.split("/", 2).join("/")
