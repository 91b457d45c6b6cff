/** A message of the fake Discord's, and what the REST API demands of a request that makes one. */
import type { APIMessage, APIUser, RESTPostAPIChannelMessageJSONBody } from "discord-api-types/v10"
import type { Fault } from "./FakeServer.js"

export type Body = RESTPostAPIChannelMessageJSONBody
export type Upload = { name: string; mimeType: string; bytes: Uint8Array }
export type DiscordMessage = APIMessage & { files: Array<Upload>; pingsCrowd: boolean; ownReactions?: Set<string> }

export const user = (id: string, username: string, bot = false): APIUser => ({
  id,
  username,
  bot,
  discriminator: "0",
  global_name: null,
  avatar: null
})

export const refusal = (status: number, code: number, message: string, more = {}) => ({
  status,
  json: { code, message, ...more }
})
export const discordError = (...args: Parameters<typeof refusal>): Fault => ({ kind: "answer", ...refusal(...args) })

export const suppressEmbeds = 1 << 2
let counter = 0n
export const snowflake = (at = Date.now()) => String((BigInt(at - 1_420_070_400_000) << 22n) + (counter++ % 4_000_000n))

export const wire = ({
  files: _files,
  pingsCrowd: _pings,
  ownReactions: _own,
  ...message
}: DiscordMessage): APIMessage => message

export const snapshotOf = ({
  type,
  content,
  attachments,
  embeds,
  flags,
  mentions,
  mention_roles,
  timestamp
}: APIMessage) => ({
  type,
  content,
  attachments,
  embeds,
  flags,
  mentions,
  mention_roles,
  timestamp,
  edited_timestamp: null
})

export const buttonsOf = ({ components = [] }: Pick<Body, "components">) =>
  components.flatMap((row) => (row.type === 1 ? (row.components as Array<{ label: string; custom_id: string }>) : []))

export const pingsCrowd = ({ content = "", allowed_mentions }: Body) => {
  const parsed: Array<string> = allowed_mentions ? (allowed_mentions.parse ?? []) : ["everyone", "roles"]
  return (
    (parsed.includes("everyone") && /@everyone|@here/.test(content)) ||
    (parsed.includes("roles") && /<@&\d+>/.test(content))
  )
}

export const invalid = (body: Body, files: Array<Upload>) => {
  const ids = buttonsOf(body).map(({ custom_id }) => custom_id)
  if (!body.content?.trim() && files.length === 0) return refusal(400, 50006, "Cannot send an empty message")
  const isWrong =
    (body.content?.length ?? 0) > 2000 ||
    String(body.nonce).length > 25 ||
    ids.some((id) => id.length > 100) ||
    buttonsOf(body).some(({ label }) => !label || Array.from(label).length > 80) ||
    (body.components?.length ?? 0) > 5 ||
    new Set(ids).size < ids.length ||
    body.components?.some((row) => row.type === 1 && row.components.length > 5)
  return isWrong ? refusal(400, 50035, "Invalid Form Body") : undefined
}

/** A message as an application without the Message Content intent gets it. */
export const blanked = (message: APIMessage, bot: APIUser): APIMessage => {
  const referenced_message = message.referenced_message && blanked(message.referenced_message, bot)
  const mayRead = [message.author, ...message.mentions].includes(bot)
  const hidden = { content: "", attachments: [], embeds: [], components: [], poll: undefined }
  return { ...message, referenced_message, ...(mayRead ? {} : hidden) }
}

/** What Discord demands of a list of slash commands. */
export const areCommands = (commands) =>
  commands.length <= 100 &&
  new Set(commands.map(({ name }) => name)).size === commands.length &&
  commands
    .flatMap((command) => [command, ...(command.options ?? [])])
    .every(({ name, description }) => /^[-_\p{Ll}\p{N}]{1,32}$/u.test(name) && /^.{1,100}$/su.test(description))
