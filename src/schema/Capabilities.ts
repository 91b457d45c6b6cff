/** At most `count` calls in any `perMs`. */
export interface Rate {
  readonly count: number
  readonly perMs: number
}

export type StreamingMode = "partial" | "block" | "progress" | "native" | "off"

/** What a message can hold beside its own words and files. `unreadable` is anything that the adapter can only name. */
export type ContentKind =
  | "quote"
  | "quotedFile"
  | "threadRoot"
  | "forward"
  | "transcript"
  | "location"
  | "contact"
  | "poll"
  | "sticker"
  | "linkCard"
  | "unreadable"

/** What a platform can do. The core decides from this alone, and never from a platform's name. */
export interface MessageCapabilities {
  readonly text: {
    /** The most that one message holds, in `unit`s. No limit if absent. */
    readonly maxLength?: number
    /** `utf16` if absent. */
    readonly unit?: "utf16" | "codepoint" | "byte"
    /** `false` refuses long text rather than splitting it. */
    readonly chunking?: boolean
  }
  readonly attachments?: {
    readonly upload: boolean
    readonly remoteUrl: boolean
    readonly voice?: boolean
    /** Any other file goes as its link, or becomes a notice. */
    readonly imagesOnly?: boolean
    /** A larger file becomes a notice. */
    readonly maxBytes?: number
    /** A longer caption follows as text. No captions if absent. */
    readonly maxCaptionLength?: number
    /** How many images or videos one call can carry. */
    readonly albumSize?: number
  }
  readonly threads?: {
    readonly reply: boolean
    readonly quote?: boolean
    readonly topic?: boolean
    readonly nativeThread?: boolean
  }
  /** It shows buttons, and gives their presses. */
  readonly buttons?: boolean
  /** The bot can react to a message, with `send.react`. */
  readonly reactions?: boolean
  /** The events that `normalize` gives, beside messages and presses. */
  readonly events?: {
    readonly edit?: boolean
    readonly deletion?: boolean
    readonly reaction?: boolean
    readonly chatMoved?: boolean
    readonly botRemoved?: boolean
  }
  /** Each kind of content that people can send on this platform, and that the adapter passes on. */
  readonly reads?: ReadonlyArray<ContentKind>
  readonly live?: {
    readonly edit: boolean
    readonly delete: boolean
    readonly nativeStream?: boolean
    /** Its own stream shows a Stop button, which `normalize` gives as a press of `/cancel`. */
    readonly stopButton?: boolean
    /** `false` turns `progress` mode into `partial`, for a platform where a status line would be out of place. */
    readonly progress?: boolean
    /** The default mode. If absent: `native` if there is a stream, else `partial` if there are edits, else `off`. */
    readonly mode?: StreamingMode
    /** The least time between two writes to a preview. One second if absent. */
    readonly throttleMs?: number
    /** An older preview gives way to a fresh final, which notifies the reader. */
    readonly staleAfterMs?: number
    /** A refused edit proves that the final is not on screen, so a fresh send may replace it. True if absent. */
    readonly freshSendFallback?: boolean
  }
  readonly delivery?: {
    /** The platform ignores a second call with the same `ctx.idempotencyKey`. */
    readonly idempotencyKey?: boolean
    /** How long it remembers a key. For ever if absent. */
    readonly idempotencyWindowMs?: number
    /** How long a request that we gave up on may still land. Five seconds if absent, or one for a resend. */
    readonly settleMs?: number
    readonly retryAfter?: boolean
    /** Every accepted send returns a message id, so an answer without one leaves the outcome unknown. */
    readonly receiptRequired?: boolean
    readonly silent?: boolean
    /** Sends travel over the connection that `listen` holds, so in a cluster one node makes them all. */
    readonly overConnection?: boolean
    /** Sends and `listen` share something that is costly to load, such as keys, so in a cluster one node makes them all. */
    readonly onOneNode?: boolean
  }
  /** The platform's published rates. `room` applies to every chat but a direct one, on top of `chat`. */
  readonly pacing?: {
    readonly chat?: ReadonlyArray<Rate>
    readonly room?: ReadonlyArray<Rate>
    readonly account?: ReadonlyArray<Rate>
  }
}

/** When the platform is told that we have an event. It governs transport and cursor acknowledgement only. */
export type ReceiveAckPolicy =
  | { readonly kind: "immediate"; readonly reason: "webhook-timeout" | "platform-contract" }
  | { readonly kind: "after-record" }
  | { readonly kind: "after-durable-send" }
  | { readonly kind: "manual" }

/** The mode that a channel really gets: what was asked for if the platform can, or else the nearest that it can. */
export const streamingMode = (capabilities: MessageCapabilities, asked: StreamingMode | undefined): StreamingMode => {
  const { live } = capabilities
  const mode = asked ?? live?.mode ?? "native"
  if (mode === "off" || mode === "block") return mode
  if (mode === "native" && live?.nativeStream) return mode
  if (!live?.edit) return "off"
  return mode === "progress" && live.progress !== false ? "progress" : "partial"
}
