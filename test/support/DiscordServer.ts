/** The channels and messages behind the fake Discord, and what people do in them. */
import type { APIMessage, APIUser } from "discord-api-types/v10"
import { DiscordGateway } from "./DiscordGateway.js"
import {
  type Body,
  blanked,
  buttonsOf,
  type DiscordMessage,
  pingsCrowd,
  snapshotOf,
  snowflake,
  suppressEmbeds,
  type Upload,
  user,
  wire
} from "./DiscordMessages.js"

export class DiscordServer extends DiscordGateway {
  readonly person = user("200", "ada")
  /** A direct chat, a server's text channel, and a thread in that. */
  readonly channels = new Map([
    ["11", { id: "11", type: 1 }],
    ["12", { id: "12", type: 0, name: "ops", guild_id: "1", parent_id: "9" }],
    ["13", { id: "13", type: 11, guild_id: "1", parent_id: "12" }]
  ])
  messages: Array<DiscordMessage> = []
  readonly nonces = new Map<string, string>()
  /** The path at which each open interaction is answered, and the types of answer that it takes. */
  readonly unanswered = new Map<string, Array<number>>()
  /** The bot's own role, which inviting it has made, and another. */
  readonly roles = [
    { id: "70", name: "postrider", managed: true, tags: { bot_id: "100" } },
    { id: "77", name: "admins", managed: false }
  ]
  commands: Array<{ name: string; description: string }> = []
  /** The addresses that Discord would have fetched, to make embeds of them. */
  readonly fetched: Array<string> = []
  mayMakeThreads = true
  mayReadHistory = true

  get settings() {
    return { token: "MTAw.fake-discord.token", apiRoot: `${this.url}/api` }
  }

  visible(channel: string) {
    return this.messages.filter(({ channel_id, author }) => channel_id === channel && author.id === this.bot.id)
  }

  say(
    channel: string,
    content: string,
    { author = this.person, files = [] as Array<Upload>, at = Date.now(), replyTo = "", more = {} } = {}
  ) {
    return this.create(
      channel,
      author,
      { content, message_reference: replyTo ? { message_id: replyTo } : undefined },
      files,
      at,
      more
    )
  }

  /** A forward has no content of its own, and its snapshot has no author. */
  forward(channel: string, { id, channel_id }: DiscordMessage) {
    return this.create(channel, this.person, { message_reference: { type: 1, message_id: id, channel_id } }, [])
  }

  find(id: string) {
    return this.messages.find((message) => message.id === id)!
  }

  edit(message: DiscordMessage, content: string) {
    const edited_timestamp = new Date().toISOString().replace("Z", `${snowflake().slice(-3)}+00:00`)
    this.announce("MESSAGE_UPDATE", Object.assign(message, { content, edited_timestamp, ...this.mentionsIn(content) }))
  }

  delete({ id, channel_id }: DiscordMessage) {
    this.messages = this.messages.filter((each) => each.id !== id)
    this.broadcast("MESSAGE_DELETE", { id, ...this.placeOf(channel_id) })
  }

  react(
    { id, channel_id }: DiscordMessage,
    emoji: { id: string | null; name: string },
    remove = false,
    by = this.person
  ) {
    const place = this.placeOf(channel_id)
    const member = place.guild_id && !remove ? { user: by } : undefined
    const reaction = { ...place, message_id: id, user_id: by.id, member, emoji, burst: false, type: 0 }
    this.broadcast(remove ? "MESSAGE_REACTION_REMOVE" : "MESSAGE_REACTION_ADD", reaction)
  }

  press(message: DiscordMessage, label: string) {
    const { custom_id } = buttonsOf(message).find((button) => button.label === label)!
    this.interact(message.channel_id, [4, 5, 6, 7], {
      type: 3,
      message: wire(message),
      data: { custom_id, component_type: 2 }
    })
  }

  /** The person picks a slash command from the menu. */
  command(channel: string, name: string, value?: string) {
    const [option] = this.commands.find((command) => command.name === name)!.options ?? []
    const options = value === undefined ? undefined : [{ name: option.name, type: option.type, value }]
    this.interact(channel, [4, 5], { type: 2, data: { id: "5", type: 1, name, options } })
  }

  announce(t: string, message: DiscordMessage, more = {}) {
    const place = { ...this.placeOf(message.channel_id), ...more }
    this.broadcast(t, { ...wire(message), ...place }, (bot) => ({ ...blanked(wire(message), bot), ...place }))
  }

  private placeOf(channel_id: string) {
    return { channel_id, guild_id: this.channels.get(channel_id)!.guild_id }
  }

  private mentionsIn(content: string) {
    return {
      mentions: [this.bot, this.otherBot, this.person].filter(({ id }) => content.includes(`<@${id}>`)),
      mention_roles: this.roles.map(({ id }) => id).filter((id) => content.includes(`<@&${id}>`))
    }
  }

  private interact(channel: string, answers: Array<number>, interaction: object) {
    const [id, place] = [snowflake(), this.placeOf(channel)]
    const who = place.guild_id ? { member: { user: this.person } } : { user: this.person }
    this.unanswered.set(`/interactions/${id}/interaction-${id}/callback`, answers)
    this.broadcast("INTERACTION_CREATE", { id, token: `interaction-${id}`, ...place, ...who, ...interaction })
  }

  /** A thread has the id of the message that it begins with. */
  startThread({ id, channel_id }: DiscordMessage, name: string) {
    return this.channels.set(id, { id, type: 11, name, guild_id: "1", parent_id: channel_id }).get(id)!
  }

  protected embed({ content, flags = 0 }: APIMessage) {
    if (!(flags & suppressEmbeds)) this.fetched.push(...(content.match(/(?<!<)https?:\/\/[^\s)]+/g) ?? []))
  }

  protected create(channel_id: string, author: APIUser, body: Body, files: Array<Upload>, at?: number, more = {}) {
    const [id, content] = [snowflake(at), body.content?.trim() ?? ""]
    const referenced = this.messages.find((each) => each.id === body.message_reference?.message_id)
    const [answered, forwarded] = Number(body.message_reference?.type) === 1 ? [undefined, referenced] : [referenced]
    const message: DiscordMessage = {
      id,
      channel_id,
      author,
      content,
      files,
      flags: body.flags,
      components: body.components,
      tts: false,
      pinned: false,
      embeds: [],
      mention_everyone: false,
      edited_timestamp: null,
      type: answered ? 19 : 0,
      timestamp: new Date(at ?? Date.now()).toISOString(),
      referenced_message: answered && wire(answered),
      message_snapshots: forwarded && [{ message: snapshotOf(forwarded) }],
      message_reference: body.message_reference,
      ...this.mentionsIn(content),
      pingsCrowd: pingsCrowd(body),
      attachments: files.map(({ name, mimeType, bytes }, index) => {
        const url = `${this.url}/attachments/${id}/${index}`
        return { id: snowflake(), filename: name, content_type: mimeType, size: bytes.length, url, proxy_url: url }
      }),
      ...more
    }
    // A reply pings whoever it answers.
    if (answered) message.mentions.push(answered.author)
    this.messages.push(message)
    this.embed(message)
    this.announce("MESSAGE_CREATE", message, { nonce: body.nonce })
    return message
  }
}
