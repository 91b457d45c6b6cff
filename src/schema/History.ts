/** One message of a conversation, as the gateway has stored it. */
export interface HistoryEntry {
  /** The platform's id, by which the message can be reacted to. Absent where the platform gives none. */
  readonly id: string | undefined
  /** The name that its sender goes by. Absent for the bot's own messages. */
  readonly speaker: string | undefined
  readonly text: string
  /** The names of its files. */
  readonly files: ReadonlyArray<string>
  /** When the gateway got it or sent it, in milliseconds since 1970. */
  readonly at: number
}

export interface HistoryOptions {
  /** How many of the latest messages to give. It is 20 if absent, and 100 at most. */
  readonly limit?: number | undefined
  /** Only messages from before this time. The `at` of the oldest entry gives the page before it. */
  readonly before?: number | undefined
}
