/** A host that does not use Effect. This file is the only one that sees it: its callers get promises. */
import { Effect, Layer, ManagedRuntime } from "effect"
import {
  Agent,
  type ChannelSpec,
  Channels,
  Lifecycle,
  type Listener,
  type OutboundMessage,
  Postrider,
  Send,
  SqliteState
} from "postrider"

export interface BotOptions {
  readonly filename: string
  readonly channels: Readonly<Record<string, ChannelSpec>>
  /** `signal` aborts when the turn is cancelled. */
  readonly answer: (text: string, signal: AbortSignal) => Promise<string>
  readonly listener?: Listener
}

/** Resolves once the gateway runs, and rejects if its store or settings are wrong. */
export const startBot = async ({ filename, channels, answer, listener = {} }: BotOptions) => {
  const runtime = ManagedRuntime.make(
    Layer.provide(Postrider.layer, [
      Agent.fromPromise(({ text }, signal) => answer(text, signal)),
      Channels.layer(channels),
      SqliteState.layer({ filename }),
      Lifecycle.listener(listener)
    ])
  )
  await runtime.runtime()

  return {
    /** Rejects with the failure itself, so that a caller can switch on its `_tag`. */
    send: async (message: OutboundMessage) => {
      const result = await runtime.runPromise(Effect.either(Send.send(message)))
      if (result._tag === "Left") throw result.left
      return result.right
    },
    /** Lets turns finish and their answers out. */
    stop: () => runtime.dispose()
  }
}
