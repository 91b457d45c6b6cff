/** The messages and files behind the fake Slack, and the Web API methods on them. */
import {
  type Args,
  contentOf,
  demand,
  parsed,
  type SlackFile,
  type SlackMessage,
  SlackRefusal,
  shownText,
  streamed
} from "./SlackMessages.js"

export { shownText }

const bot = { user: "UBOT", bot_id: "BBOT" }
const profiles = {
  UADA: { display_name: "", real_name: "Ada Lovelace" },
  UBOB: { display_name: "bob", real_name: "Robert" },
  UBOT: { display_name: "", real_name: "Postrider" }
}
const emojiNames = ["+1", "eyes", "heart", "thinking_face", "white_check_mark", "hourglass_flowing_sand"]

/** The scope that a method's page asks of a bot. */
const scopeOf = {
  "chat.postMessage": "chat:write",
  "conversations.open": "im:write",
  "files.info": "files:read",
  "files.getUploadURLExternal": "files:write",
  "reactions.add": "reactions:write",
  "reactions.remove": "reactions:write",
  "users.info": "users:read"
}

export class SlackWorkspace {
  readonly channels = ["D1", "C1"]
  messages: Array<SlackMessage> = []
  readonly files = new Map<string, SlackFile>()
  /** The status of each thread's agent session. */
  readonly sessions = new Map<string, string>()
  private lastMicros = 0

  constructor(
    private readonly url: () => string,
    readonly announce: (event: object) => void,
    public scopes: Set<string>,
    readonly teamId = "T1"
  ) {}

  nextTs() {
    this.lastMicros = Math.max(this.lastMicros + 1, Date.now() * 1000)
    return String(this.lastMicros).replace(/\d{6}$/, ".$&")
  }

  visible(channel: string, thread?: string) {
    return this.messages.filter(
      (each) => each.channel === channel && each.thread_ts === thread && each.user === bot.user
    )
  }

  addFile(file: SlackFile) {
    const id = `F${this.files.size + 1}`
    this.files.set(id, file)
    return { id }
  }

  /** Posts as the person, unless `user` says otherwise. */
  say(draft: Pick<SlackMessage, "channel" | "text"> & Partial<SlackMessage>) {
    const message: SlackMessage = { ts: this.nextTs(), user: "UADA", ...draft }
    this.messages.push(this.rewrite(message, {}))
    this.announce(this.eventOf(message))
    return message
  }

  find(ts: string) {
    return this.messages.find((each) => each.ts === ts)!
  }

  /** Changes a message, as its author's edit does, or as Slack does when it adds a link's preview. */
  update(message: SlackMessage, change: Partial<SlackMessage>) {
    const previous_message = this.wire(message, true)
    this.rewrite(message, change)
    this.hidden("message_changed", message, { message: this.wire(message, true), previous_message })
  }

  /** The time of an edit has whole seconds only. */
  edit(message: SlackMessage, text: string) {
    this.update(message, { text, edited: { user: message.user, ts: this.nextTs().replace(/\d{6}$/, "000000") } })
  }

  delete(message: SlackMessage) {
    if (this.messages.some(({ thread_ts }) => thread_ts === message.ts))
      return this.update(message, { subtype: "tombstone", text: "This message was deleted.", user: "USLACKBOT" })
    this.messages = this.messages.filter((each) => each !== message)
    this.hidden("message_deleted", message, { deleted_ts: message.ts, previous_message: this.wire(message, true) })
  }

  react({ channel, ts, user: item_user }: SlackMessage, reaction: string, remove = false, user = "UADA") {
    const item = { type: "message", channel, ts }
    const type = remove ? "reaction_removed" : "reaction_added"
    this.announce({ type, user, reaction, item, item_user, event_ts: this.nextTs() })
  }

  /** Slack ends the thread's streams, and leaves its status as it is. */
  pressStop(channel: string, thread_ts: string, user = "UADA") {
    if (this.sessions.get(thread_ts) !== "processing") throw new Error("The thread shows no Stop button")
    const streams = this.visible(channel, thread_ts).filter(({ isStreaming }) => isStreaming)
    for (const stream of streams) Object.assign(stream, { isStreaming: false, wasStopped: true })
    const streaming_message_ts = streams.map(({ ts }) => ts)
    this.announce({
      type: "agent_session_stopped",
      channel,
      thread_ts,
      user,
      streaming_message_ts,
      event_ts: this.nextTs()
    })
  }

  private hidden(subtype: string, { channel }: SlackMessage, more: object) {
    const ts = this.nextTs()
    this.announce({ type: "message", subtype, hidden: true, channel, ts, event_ts: ts, ...more })
  }

  eventOf(message: SlackMessage, type = "message") {
    return { ...this.wire(message, true), type, channel: message.channel, event_ts: message.ts }
  }

  call(method: string, args: Args): object {
    const { channel = args.channel_id ?? "", thread_ts, markdown_text = "" } = args
    if (method === "auth.test")
      return { user_id: bot.user, user: "postrider", team_id: this.teamId, bot_id: bot.bot_id }
    demand(!scopeOf[method] || this.scopes.has(scopeOf[method]), "missing_scope")
    if (method === "users.info") {
      demand(profiles[args.user], "user_not_found")
      return { user: { id: args.user, name: args.user.toLowerCase(), profile: profiles[args.user] } }
    }
    if (method === "files.info") {
      demand(this.files.has(args.file), "file_not_found")
      return { file: this.fileOf(args.file) }
    }
    if (method === "conversations.info" && channel === "CPUBLIC")
      return { channel: { name: "random", is_member: false } }
    if (method === "users.conversations") return { channels: this.channels.map((id) => ({ id })) }
    if (method === "files.getUploadURLExternal") {
      demand(args.filename && Number(args.length) > 0, "invalid_arguments")
      const { id } = this.addFile({ name: args.filename, size: Number(args.length) })
      return { file_id: id, upload_url: `${this.url()}/upload/${id}` }
    }
    if (method === "files.delete") {
      this.messages = this.messages.filter(({ files }) => files?.[0]?.id !== args.file)
      return {}
    }
    if (method === "conversations.open") {
      demand(args.users === "UADA", "user_not_found")
      return { channel: { id: "D1" } }
    }
    // This method alone takes a user's id in place of their direct chat's.
    if (method === "chat.postMessage" && channel === "UADA") return this.call(method, { ...args, channel: "D1" })
    demand(this.channels.includes(channel), "channel_not_found")
    demand(markdown_text.length <= 12_000, "msg_too_long")
    const place = { channel, thread_ts, ...bot }
    switch (method) {
      case "conversations.info":
        return { channel: channel.startsWith("D") ? { is_im: true } : { name: "ops", is_member: true } }
      case "agents.sessions.setStatus":
        demand(this.scopes.has("assistant:write"), "feature_disabled")
        demand(thread_ts && /^(active|processing|suspended|closed)$/.test(args.status), "invalid_arguments")
        this.sessions.set(thread_ts, args.status)
        return { status: args.status }
      case "reactions.add":
      case "reactions.remove": {
        const [message, isAdding] = [this.find(args.timestamp), method === "reactions.add"]
        demand(message?.channel === channel, "message_not_found")
        demand(emojiNames.includes(args.name), "invalid_name")
        message.reactions ??= new Set()
        demand(message.reactions.has(args.name) !== isAdding, isAdding ? "already_reacted" : "no_reaction")
        message.reactions[isAdding ? "add" : "delete"](args.name)
        this.react(message, args.name, !isAdding, bot.user)
        return {}
      }
      case "conversations.history":
      case "conversations.replies":
        return this.history(channel, method === "conversations.replies" ? args.ts : undefined, args)
      case "files.completeUploadExternal": {
        const files: Array<{ id: string }> = parsed(args.files)
        demand(
          files.every(({ id }) => this.files.get(id)?.bytes),
          "file_not_found"
        )
        this.say({ ...place, text: "", subtype: "file_share", files })
        return { files }
      }
      case "chat.postMessage":
        return { channel, ts: this.say({ ...place, ...contentOf(args) }).ts }
      case "chat.startStream":
        demand(thread_ts, "invalid_arguments")
        demand(
          channel.startsWith("D") || (args.recipient_user_id && args.recipient_team_id),
          "missing_recipient_team_id"
        )
        this.sessions.set(thread_ts, "processing")
        return { channel, ts: this.say({ ...place, ...streamed({ text: "" }, args), isStreaming: true }).ts }
      default:
        return this.change(method, args)
    }
  }

  private change(method: string, args: Args) {
    const message = this.messages.find(({ channel, ts }) => channel === args.channel && ts === args.ts)
    if (message === undefined) throw new SlackRefusal("message_not_found")
    demand(message.user === bot.user, "cant_update_message")
    if (method === "chat.delete") this.delete(message)
    else if (method === "chat.update") {
      demand(!message.isStreaming, "streaming_state_conflict")
      demand(Buffer.byteLength(args.text ?? "") <= 4000, "msg_too_long")
      const { blocks = message.blocks, metadata = message.metadata, text } = contentOf(args)
      this.update(message, { blocks, metadata, text, edited: { user: bot.user, ts: this.nextTs() } })
    } else {
      demand(method === "chat.appendStream" || method === "chat.stopStream", "unknown_method")
      demand(message.isStreaming, message.wasStopped ? "stopped_by_user" : "message_not_in_streaming_state")
      demand(method === "chat.stopStream" || args.markdown_text || args.chunks, "invalid_arguments")
      this.rewrite(message, { ...streamed(message, args), isStreaming: method === "chat.appendStream" })
      if (!message.isStreaming) this.sessions.set(message.thread_ts, args.session_status ?? "active")
    }
    return { channel: message.channel, ts: message.ts }
  }

  private rewrite(message: SlackMessage, change: Partial<SlackMessage>) {
    Object.assign(message, change)
    message.pingsCrowd ||= /<!(channel|here|everyone|subteam\^\w+)[|>]/.test(message.text + shownText(message))
    return message
  }

  private history(channel: string, thread: string | undefined, args: Args) {
    const inChannel = this.messages.filter((each) => each.channel === channel)
    const parent = inChannel.filter(({ ts }) => ts === thread)
    demand(thread === undefined || parent.length > 0, "thread_not_found")
    const all = inChannel.filter((each) => each.thread_ts === thread && Number(each.ts) > Number(args.oldest ?? 0))
    const start = Number(args.cursor ?? 0)
    const end = start + Math.min(999, Number(args.limit ?? 100))
    const page = [...parent, ...(thread ? all : all.reverse()).slice(start, end)]
    return {
      messages: page.map((message) => this.wire(message, args.include_all_metadata === "true")),
      has_more: end < all.length,
      response_metadata: { next_cursor: end < all.length ? String(end) : "" }
    }
  }

  private fileOf(id: string) {
    const { bytes: _bytes, isFromConnect: _connect, ...file } = this.files.get(id)!
    return { id, url_private: `${this.url()}/files-pri/${id}`, ...file }
  }

  private wire({ metadata, files, ...all }: SlackMessage, hasPayload: boolean) {
    const { ts, user, text, thread_ts, subtype, bot_id, blocks, attachments, edited } = all
    const message = { ts, user, text, thread_ts, subtype, bot_id, blocks, attachments, edited }
    const reply_count = this.messages.filter((each) => each.thread_ts === ts).length
    return {
      type: "message",
      team: this.teamId,
      ...message,
      ...(reply_count > 0 && { reply_count, thread_ts: message.ts }),
      metadata: metadata && (hasPayload ? metadata : { event_type: metadata.event_type }),
      files: files?.map(({ id }) =>
        this.files.get(id)?.isFromConnect
          ? { id, mode: "file_access", file_access: "check_file_info" }
          : this.fileOf(id)
      )
    }
  }
}
