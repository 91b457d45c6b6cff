/** The chats of the fake Bot API, and the rules for writing to them. */
import type { InlineKeyboardButton, Message, ReplyParameters } from "@grammyjs/types"
import { badRequest, shownRichText, shownText, TelegramRefusal } from "./TelegramText.js"

export interface TelegramChat {
  readonly id: number
  readonly type: "private" | "supergroup"
  /** The topics of a forum, other than General. */
  readonly topics: Set<number>
  readonly messages: Map<number, ChatMessage>
  lastMessageId: number
  /** The bot was blocked or removed. */
  isBlocked: boolean
  /** The supergroup that this group has become. */
  migratedTo?: number
  /** The draft that is being streamed. It lasts for 30 seconds, or until the bot posts. */
  draft?: { readonly id: number; readonly threadId?: number; readonly text: string; readonly canStop: boolean }
}

export interface BotFile {
  readonly type: string
  readonly name?: string
  readonly bytes?: Uint8Array
  readonly url?: string
}

export interface ChatMessage {
  readonly id: number
  readonly chatId: number
  readonly threadId?: number
  readonly isBot: boolean
  readonly at: number
  /** What a reader sees. */
  text: string
  /** What was sent, with its markup. */
  source?: string
  isRich?: boolean
  /** The bot's reaction, of which there is at most one. */
  reaction?: string
  buttons?: Array<InlineKeyboardButton.CallbackButton>
  readonly replyToId?: number
  readonly quote?: string
  readonly silent?: boolean
  readonly file?: BotFile
  /** A person's message, as the bot got it. */
  wire?: Message
}

export interface WriteParams {
  readonly chat_id?: number | string
  readonly message_id?: number
  readonly message_thread_id?: number
  readonly text?: string
  readonly caption?: string
  readonly parse_mode?: string
  readonly rich_message?: { readonly html?: string }
  readonly draft_id?: number
  readonly can_stop?: boolean
  readonly reaction?: ReadonlyArray<{ readonly type: string; readonly emoji: string }>
  readonly disable_notification?: boolean
  readonly reply_parameters?: ReplyParameters
  readonly reply_markup?: { inline_keyboard: Array<Array<InlineKeyboardButton.CallbackButton>> }
}

const contentOf = (params: WriteParams, hasFile: boolean) => {
  const isRich = params.rich_message !== undefined
  const source = (hasFile ? params.caption : (params.text ?? params.rich_message?.html)) ?? ""
  const text = isRich ? shownRichText(params.rich_message.html) : shownText(source, params.parse_mode)
  if (!hasFile && text === "") throw badRequest("message text is empty")
  if (text.length > (hasFile ? 1024 : isRich ? 32_768 : 4096))
    throw badRequest(`message ${hasFile ? "caption " : ""}is too long`)
  const buttons = params.reply_markup?.inline_keyboard.flat()
  if (buttons?.some(({ callback_data: data }) => !data || Buffer.byteLength(data) > 64)) {
    throw badRequest("BUTTON_DATA_INVALID")
  }
  return { source, text, buttons, isRich }
}

/** Some of the emoji that `ReactionTypeEmoji` lists, written as it writes them. */
const reactionEmoji = new Set("👍 👎 ❤ 🔥 👏 🤔 🎉 🙏 👌 💯 👀 🤝 ✍ 🫡".split(" "))

export class TelegramChats {
  private readonly all = new Map<number, TelegramChat>()

  /** Finds or makes a chat. A positive id is a person's, and a negative one a group's. */
  open(id: number) {
    const type = id > 0 ? "private" : "supergroup"
    const chat: TelegramChat = this.all.get(id) ?? {
      id,
      type,
      topics: new Set(),
      messages: new Map(),
      lastMessageId: 0,
      isBlocked: false
    }
    this.all.set(id, chat)
    return chat
  }

  /** The bot's messages that are on screen, in every chat. */
  visible() {
    return [...this.all.values()].flatMap((chat) => [...chat.messages.values()]).filter(({ isBot }) => isBot)
  }

  writable({ chat_id, message_thread_id: threadId }: WriteParams) {
    const chat = this.all.get(Number(chat_id))
    if (!chat) throw badRequest("chat not found")
    if (chat.migratedTo) {
      const description = "Bad Request: group chat was upgraded to a supergroup chat"
      throw new TelegramRefusal(400, description, { migrate_to_chat_id: chat.migratedTo })
    }
    if (chat.isBlocked) throw new TelegramRefusal(403, "Forbidden: bot was blocked by the user")
    if (threadId !== undefined && !chat.topics.has(threadId)) throw badRequest("message thread not found")
    return chat
  }

  post(params: WriteParams, file?: BotFile) {
    const chat = this.writable(params)
    const content = contentOf(params, file !== undefined)
    const reply = params.reply_parameters
    const parent = chat.messages.get(reply?.message_id ?? 0)
    if (reply && !parent && !reply.allow_sending_without_reply) throw badRequest("message to be replied not found")
    if (reply?.quote && parent && !parent.text.includes(reply.quote)) throw badRequest("QUOTE_TEXT_INVALID")
    const message: ChatMessage = {
      ...content,
      id: ++chat.lastMessageId,
      chatId: chat.id,
      threadId: params.message_thread_id,
      isBot: true,
      at: Date.now(),
      replyToId: parent?.id,
      quote: parent && reply?.quote,
      silent: params.disable_notification ?? false,
      file
    }
    chat.messages.set(message.id, message)
    chat.draft = undefined
    return message
  }

  showDraft(params: WriteParams) {
    const chat = this.writable(params)
    const { draft_id: id, message_thread_id: threadId, can_stop: canStop = false } = params
    if (chat.type !== "private") throw badRequest("TEXTDRAFT_PEER_INVALID")
    if (!id || !Number.isSafeInteger(id)) throw badRequest("RANDOM_ID_INVALID")
    chat.draft = { id, threadId, canStop, text: params.text === "" ? "Thinking…" : contentOf(params, false).text }
    return true
  }

  react(params: WriteParams) {
    const message = this.writable(params).messages.get(params.message_id ?? 0)
    const [first, ...others] = params.reaction ?? []
    if (!message) throw badRequest("message to react not found")
    if (others.length > 0) throw badRequest("REACTIONS_TOO_MANY")
    if (first && (first.type !== "emoji" || !reactionEmoji.has(first.emoji))) throw badRequest("REACTION_INVALID")
    message.reaction = first?.emoji
    return true
  }

  edit(params: WriteParams, isCaption: boolean) {
    const message = this.writable(params).messages.get(params.message_id ?? 0)
    if (!message) throw badRequest("message to edit not found")
    if (!message.isBot) throw badRequest("message can't be edited")
    if (isCaption !== (message.file !== undefined)) {
      throw badRequest(`there is no ${isCaption ? "caption" : "text"} in the message to edit`)
    }
    const content = contentOf(params, isCaption)
    if (content.source === message.source && JSON.stringify(content.buttons) === JSON.stringify(message.buttons)) {
      throw badRequest("message is not modified: specified new message content and reply markup are exactly the same")
    }
    return Object.assign(message, content)
  }
}
