/** What an answer says so far, and which part of that has not gone to the outbox yet. */

import type { DurableSendIntent, TextSource } from "../../../schema/Intent.js"
import type { MessageAddress, OutboundAttachment, OutboundMessage } from "../../../schema/Message.js"
import { withoutMarker } from "../../../schema/text/Silence.js"
import { Replay, sourceOf } from "./Replay.js"

const isSameFile = (a: OutboundAttachment, b: OutboundAttachment) =>
  "bytes" in a && "bytes" in b
    ? a.name === b.name && Buffer.compare(a.bytes, b.bytes) === 0
    : "url" in a && "url" in b && a.url === b.url

export interface Block {
  readonly message: OutboundMessage | undefined
  readonly source: TextSource
  /** What is in the block stays in the answer until this is called. */
  readonly markSent: () => void
}

export class AnswerContent {
  model: string | undefined
  replyToId: string | undefined
  /** The length of all the text so far, blocks included. */
  length = 0
  readonly files: Array<OutboundAttachment> = []
  /** The text that has not gone as a block. */
  text = ""
  #filesSent = 0
  #replay: Replay | undefined

  constructor(public address: MessageAddress) {}

  /** From now on, leaves out what an earlier run has posted as these blocks. */
  follow(blocks: ReadonlyArray<DurableSendIntent>): void {
    this.#replay = blocks.length > 0 ? new Replay(blocks) : undefined
  }

  /** Stops waiting to see whether the latest text was in an earlier run's block. */
  flush(): void {
    this.text += this.#replay?.flush() ?? ""
  }

  append(text: string): void {
    this.text += this.#replay?.pass(text) ?? text
    this.length += text.length
  }

  attach(file: OutboundAttachment): void {
    if (this.#replay?.isNew(file) === false) return
    if (!this.files.some((known) => isSameFile(known, file))) this.files.push(file)
  }

  /** All that is left, as a message. Undefined if that is nothing, as when the agent stays silent. */
  rest(): OutboundMessage | undefined {
    this.flush()
    return this.#message(withoutMarker(this.text))
  }

  /** The text up to `end` and the files so far, as a message. */
  block(end: number): Block {
    const files = this.files.length
    return {
      message: this.#message(withoutMarker(this.text.slice(0, end)).trimEnd()),
      source: sourceOf(this.text.slice(0, end)),
      markSent: () => {
        this.text = this.text.slice(end)
        this.#filesSent = files
      }
    }
  }

  #message(text: string): OutboundMessage | undefined {
    const attachments = this.files.slice(this.#filesSent)
    const hasText = /\S/.test(text)
    if (!hasText && attachments.length === 0) return undefined
    const { channel, accountId, target, relation, origin, silent } = this.address
    return {
      channel,
      accountId,
      target,
      origin,
      silent,
      relation: relation?.kind === "reply" && this.replyToId ? { ...relation, replyToId: this.replyToId } : relation,
      body: hasText ? { text, model: this.model } : undefined,
      attachments: attachments.length > 0 ? attachments : undefined
    }
  }
}
