/** The Web API methods of one workspace of the fake Slack. */

import { bot, SlackChannels } from "./SlackChannels.js"
import { type Args, contentOf, demand, parsed, SlackRefusal, streamed } from "./SlackMessages.js"

export { shownText } from "./SlackMessages.js"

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

export class SlackWorkspace extends SlackChannels {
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
}
