/** The chats of the fake Bot API, and the rules for writing to them. */
import type { InlineKeyboardButton, Message, ReplyParameters } from "@grammyjs/types"
import { badRequest, shownText, TelegramRefusal } from "./TelegramText.js"

export interface TelegramChat {
  readonly id: number
  readonly type: "private" | "supergroup"
  /** The topics of a forum, other than General. */
  readonly topics: Set<number>
  readonly messages: Map<number, ChatMessage>
  lastMessageId: number
  /** The bot was blocked or removed. */
  isBlocked: boolean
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
  readonly disable_notification?: boolean
  readonly reply_parameters?: ReplyParameters
  readonly reply_markup?: { inline_keyboard: Array<Array<InlineKeyboardButton.CallbackButton>> }
}

const contentOf = (params: WriteParams, hasFile: boolean) => {
  const source = (hasFile ? params.caption : params.text) ?? ""
  const text = shownText(source, params.parse_mode)
  if (!hasFile && text === "") throw badRequest("message text is empty")
  if (text.length > (hasFile ? 1024 : 4096)) throw badRequest(`message ${hasFile ? "caption " : ""}is too long`)
  const buttons = params.reply_markup?.inline_keyboard.flat()
  if (buttons?.some(({ callback_data: data }) => !data || Buffer.byteLength(data) > 64)) {
    throw badRequest("BUTTON_DATA_INVALID")
  }
  return { source, text, buttons }
}

export class TelegramChats {
  private readonly all = new Map<number, TelegramChat>()

  /** Finds or makes a chat. A positive id is a person's, and a negative one a group's. */
  open(id: number) {
    const type = id > 0 ? "private" : "supergroup"
    const chat = this.all.get(id) ?? {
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
    return message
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
