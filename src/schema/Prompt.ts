/** What an agent is given for one turn. */

import type { ChannelRuntimeIdentity, ChannelRuntimeMemoryScope } from "./Identity.js"
import type { MessageActor, MessageAttachment, MessageTarget } from "./Message.js"
import { type Wording } from "./Words.js"

/** A file that came with a message. Its name is safe to use in a path. */
export interface PromptAttachment {
  readonly kind: MessageAttachment["kind"]
  readonly name: string
  readonly mimeType: string
  readonly caption?: string | undefined
  readonly bytes: Uint8Array
}

/** What a prompt's `text` is made of, for an agent that keeps instructions, context and questions apart. */
export interface PromptParts {
  /** The channel's identity, and its and the route's instructions. A prompt has them only if they are new to the session. */
  readonly instructions: string | undefined
  /** What was said outside the agent's session: in a session that it has lost, or in the chat since its last turn. */
  readonly context: string | undefined
  /** The messages that this turn answers, oldest first, each with the platform's id for it. */
  readonly messages: ReadonlyArray<{
    readonly id: string
    readonly sender: MessageActor | undefined
    readonly text: string
  }>
}

export interface Prompt {
  /** The agent's own session, as `open` returned it. */
  readonly sessionId: string
  readonly sessionKey: string
  readonly channel: string
  /** All that the agent is to read, as one text. */
  readonly text: string
  readonly parts: PromptParts
  /** `text` is one of the agent's own commands, with nothing before it, and its sender may use it. */
  readonly isCommand?: boolean | undefined
  readonly attachments: ReadonlyArray<PromptAttachment>
  readonly sender: MessageActor | undefined
  /** The sender's name across channels, if `Routes` knows one. */
  readonly person?: string | undefined
  readonly target: MessageTarget
  readonly identity: ChannelRuntimeIdentity
  readonly memoryScope: ChannelRuntimeMemoryScope
  /**
   * The channel's own words, for an agent that speaks for the gateway.
   * @internal
   */
  readonly words?: Wording["words"]
  /** The same on every rerun, so it can key the agent's own side effects. */
  readonly turnId: string
  /** Counted from 1. Above that, an earlier run was cut short. */
  readonly attempt: number
}
