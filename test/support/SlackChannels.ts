/** The messages and files behind the fake Slack, and what people do with them. */
import { type SlackFile, type SlackMessage, shownText } from "./SlackMessages.js"

export const bot = { user: "UBOT", bot_id: "BBOT" }

export class SlackChannels {
  readonly channels = ["D1", "C1"]
  messages: Array<SlackMessage> = []
  readonly files = new Map<string, SlackFile>()
  /** The status of each thread's agent session. */
  readonly sessions = new Map<string, string>()
  private lastMicros = 0

  constructor(
    protected readonly url: () => string,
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

  protected rewrite(message: SlackMessage, change: Partial<SlackMessage>) {
    Object.assign(message, change)
    message.pingsCrowd ||= /<!(channel|here|everyone|subteam\^\w+)[|>]/.test(message.text + shownText(message))
    return message
  }

  protected fileOf(id: string) {
    const { bytes: _bytes, isFromConnect: _connect, ...file } = this.files.get(id)!
    return { id, url_private: `${this.url()}/files-pri/${id}`, ...file }
  }

  protected wire({ metadata, files, ...all }: SlackMessage, hasPayload: boolean) {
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
