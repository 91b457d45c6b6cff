/** The part of `zca-js` that is used. It is written out so that our types do not need the package. */
import type * as Effect from "effect/Effect"
import { type ConfigError, optionalDependency } from "../../../channel-message.js"

/** The library's `ThreadType`. */
export const Thread = { user: 0, group: 1 } as const
export type Thread = (typeof Thread)[keyof typeof Thread]

interface ListenerEvents {
  cipher_key: []
  message: [message: unknown]
  undo: [recall: unknown]
  reaction: [reaction: unknown]
  group_event: [event: unknown]
  old_messages: [messages: ReadonlyArray<unknown>]
  error: [error: unknown]
  closed: [code: number]
}

export interface Listener {
  on<Name extends keyof ListenerEvents>(name: Name, handle: (...args: ListenerEvents[Name]) => void): unknown
  start(options: { retryOnClose: false }): void
  stop(): void
  requestOldMessages(thread: Thread): void
}

export interface Styled {
  readonly msg: string
  readonly styles?: ReadonlyArray<{ start: number; len: number; st: string }> | undefined
}

/** A logged-in client. */
export interface Api {
  readonly listener: Listener
  getOwnId(): string
  fetchAccountInfo(): Promise<unknown>
  sendMessage(message: Styled, threadId: string, thread: Thread): Promise<unknown>
  sendTypingEvent(threadId: string, thread: Thread): Promise<unknown>
}

export interface Library {
  readonly Zalo: new (options: {
    checkUpdate: false
    logging: false
    selfListen: true
    polyfill: (url: string, init: RequestInit) => Promise<Response>
  }) => {
    login(credentials: {
      imei: string
      userAgent: string
      cookie: Array<{ key: string; value: string; domain: string }>
    }): Promise<Api>
  }
}

// Not a literal: the package's own declarations do not resolve as an ES module's.
const name = "zca-js"

export const loadLibrary: Effect.Effect<Library, ConfigError> = optionalDependency<Library>(
  { name, range: "^2.2.0" },
  () => import(name)
)
