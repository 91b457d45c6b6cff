/**
 * What the conformance suite needs from a platform, fake or real: a person who writes, and a screen to look at. The
 * suite itself loses responses, crashes, redelivers and forges, so a fixture does none of that.
 *
 *     for (const check of await conformance(fixture)) it.concurrent(check.name, check.run)
 */
import type { ChannelSettingsInput } from "../../../schema/Config.js"
import type { MessageTarget } from "../../../schema/Message.js"
import type { WebhookResponse } from "../../../services/Adapter.js"
import type { ChannelSpec } from "../../../services/Channels.js"

/** A file that the person sends. */
export interface SaidFile {
  readonly name: string
  readonly mimeType: string
  readonly bytes: Uint8Array
}

/** What the person writes. */
export interface SaidMessage {
  readonly text: string
  /** Address the bot, in the way that the platform's own client would. */
  readonly mention: boolean
  /** A PNG image. It is given only to adapters that have `receive.download`; `text` is its caption, or else its name. */
  readonly file?: SaidFile | undefined
}

/** What the person sends to the bot, for each kind of content in `capabilities.reads`. */
export type SharedContent =
  /** `text`, in reply to the person's own message `to`. For `quotedFile`, that message has a file. */
  | {
      readonly kind: "quote" | "quotedFile"
      readonly text: string
      readonly to: { readonly id: string; readonly text: string }
    }
  /** Somebody writes `root`, with no mention. The person then mentions the bot with `text`, in a thread under it. */
  | { readonly kind: "threadRoot"; readonly text: string; readonly root: string }
  /** A message that somebody else wrote, with no comment. */
  | { readonly kind: "forward"; readonly text: string }
  /** A voice message, which the platform has written down as `text`. */
  | { readonly kind: "transcript"; readonly text: string }
  /** The suite looks for the two numbers, and not for the name, which some platforms lack. */
  | { readonly kind: "location"; readonly latitude: number; readonly longitude: number; readonly name: string }
  /** The suite looks for the name, and not for the number, which some platforms lack. */
  | { readonly kind: "contact"; readonly name: string; readonly phone: string }
  | { readonly kind: "poll"; readonly question: string; readonly options: ReadonlyArray<string> }
  /** Any sticker. */
  | { readonly kind: "sticker" }
  | { readonly kind: "linkCard"; readonly title: string; readonly url: string }
  /** Anything that the adapter can only name. */
  | { readonly kind: "unreadable" }

/** One of the bot's messages, as the person sees it now. Give each field whose capability the adapter declares. */
export interface ShownMessage {
  /** Absent where the platform has no ids. */
  readonly id?: string | undefined
  /** The words on screen, or a file's caption. Markup may be left in. */
  readonly text: string
  readonly replyToId?: string | undefined
  /** Uploaded files have their `bytes`, and linked ones their `url`. The suite follows a link from `host.linkTo`. */
  readonly files?: ReadonlyArray<{ readonly bytes?: Uint8Array; readonly url?: string }> | undefined
  /** The labels of its buttons. */
  readonly buttons?: ReadonlyArray<string> | undefined
  readonly silent?: boolean | undefined
  /** It, or an edit of it, notified a whole room or a role. */
  readonly pingsCrowd?: boolean | undefined
  /** It is a native stream that has not been ended. */
  readonly streaming?: boolean | undefined
}

/** The refusals that prove that nothing was posted. */
export type RefusalKind = "transient" | "rate_limit" | "auth" | "permission" | "not_found" | "invalid_payload"

/** A platform with one bot and one person, and nothing said yet. */
export interface ConformancePlatform {
  /** The channel under test, aimed at this platform: `(settings) => telegram({ token, apiRoot, ...settings })`. */
  readonly channel: (settings: ChannelSettingsInput) => ChannelSpec
  /** The person's id, as `normalize` gives it. */
  readonly userId: string
  /** Each kind of chat that the platform has, at least one, with the `id` and `threadId` that `normalize` gives it. */
  readonly chats: {
    readonly direct?: MessageTarget | undefined
    readonly room?: MessageTarget | undefined
    /** Needed if the adapter declares topics or native threads. */
    readonly thread?: MessageTarget | undefined
  }
  /**
   * The person writes. Unless the adapter has no inbound side, every check starts with this, which opens any reply
   * window. A listening adapter has called `inlet.alive` or `inlet.deliver` by then.
   */
  readonly say: (chat: MessageTarget, message: SaidMessage) => Promise<unknown>
  /** The bot's messages in just that chat or thread, oldest first, with edits and deletions applied. */
  readonly visible: (chat: MessageTarget) => Promise<ReadonlyArray<ShownMessage>>
  /**
   * For each way in which the platform refuses a send, at least one: makes it refuse the next send to `chat` (or all
   * of them), in its own words. To have the suite send elsewhere, as to a chat that does not exist, return that target.
   */
  readonly refusals: { readonly [Kind in RefusalKind]?: (chat: MessageTarget) => Promise<MessageTarget | void> }
  /** A listening adapter is given, on its next connection, what was said while it was away or what it failed to store. */
  readonly replays?: boolean | undefined
  /** The platform hands the bot only those messages in a room that mention it. */
  readonly mentionsOnly?: boolean | undefined
  /** Text that would notify a whole room if it were sent as it is, where there is such a thing: `@everyone`. */
  readonly crowdMention?: string | undefined
  /** Tokens that the platform has issued, which must stay as hidden as those in the settings. */
  readonly issuedSecrets?: (() => ReadonlyArray<string>) | undefined
  /** The person presses a button. Needed if the adapter declares buttons. */
  readonly press?: ((chat: MessageTarget, message: ShownMessage, label: string) => Promise<unknown>) | undefined
  /** Another bot posts a copy of `message`, with its metadata. Needed if the adapter has `origin`. */
  readonly repost?: ((chat: MessageTarget, message: ShownMessage) => Promise<unknown>) | undefined
  /** The person changes the text of their message, whose `id` is the one that `normalize` gave. For `events.edit`. */
  readonly edit?: ((chat: MessageTarget, id: string, message: SaidMessage) => Promise<unknown>) | undefined
  /** The person deletes their message. For `events.deletion`. */
  readonly delete?: ((chat: MessageTarget, id: string) => Promise<unknown>) | undefined
  /** The person puts 👍 on one of the bot's messages, or takes it off again. For `events.reaction`. */
  readonly react?:
    | ((chat: MessageTarget, message: ShownMessage, change: { emoji: string; remove: boolean }) => Promise<unknown>)
    | undefined
  /** The room gets a new id. It returns the room as it then is. For `events.chatMoved`. */
  readonly moveChat?: ((room: MessageTarget) => Promise<MessageTarget>) | undefined
  /** The bot is taken out of the room, or blocked if there is only a direct chat. For `events.botRemoved`. */
  readonly removeBot?: ((chat: MessageTarget) => Promise<unknown>) | undefined
  /** The bot's own reactions on a message, as Unicode emoji. For `reactions`. */
  readonly reactionsOn?: ((chat: MessageTarget, id: string) => Promise<ReadonlyArray<string>>) | undefined
  /** The person presses Stop under the stream that is open in a chat. For `live.stopButton`. */
  readonly pressStop?: ((chat: MessageTarget) => Promise<unknown>) | undefined
  /** The names in the platform's command menu, without slashes. For `receive.setCommands`. */
  readonly commandMenu?: (() => Promise<ReadonlyArray<string>>) | undefined
  /** The person sends the bot something other than plain words. For `reads`. */
  readonly share?: ((chat: MessageTarget, content: SharedContent) => Promise<unknown>) | undefined
  readonly close: () => Promise<unknown>
}

/** A request from the platform to the channel's webhook. */
export interface WebhookCall {
  /** `POST` if absent. */
  readonly method?: string | undefined
  readonly query?: Readonly<Record<string, string>> | undefined
  readonly headers: Readonly<Record<string, string>>
  readonly body: string | Uint8Array
}

/** What the suite lends to a fixture. */
export interface ConformanceGateway {
  /** Calls the channel's webhook. It answers 503 while the gateway is down, and the suite repeats what was refused. */
  readonly webhook: (call: WebhookCall) => Promise<WebhookResponse>
}

/** Makes a fresh platform. It is called once for each check, and checks may run at the same time. */
export type ConformanceFixture = (gateway: ConformanceGateway) => Promise<ConformancePlatform>

/** One named check. `run` rejects with what went wrong. */
export interface ConformanceCheck {
  readonly name: string
  readonly run: () => Promise<void>
}
