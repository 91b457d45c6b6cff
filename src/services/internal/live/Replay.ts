import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { DurableSendIntent, TextSource } from "../../../schema/Intent.js"
import type { MessageAttachment, OutboundAttachment } from "../../../schema/Message.js"
import type { StateService } from "../../State.js"

/** The intent that holds one of an answer's blocks. */
export const blockId = (answerId: string, index: number): string => `${answerId}/block${index}`

/** The blocks that earlier runs have queued for an answer. */
export const storedBlocks: (
  state: StateService,
  answerId: string
) => Effect.Effect<ReadonlyArray<DurableSendIntent>, StoreError> = Effect.fnUntraced(function* (state, answerId) {
  const blocks: Array<DurableSendIntent> = []
  while (true) {
    const block = yield* state.outbox.get(blockId(answerId, blocks.length))
    if (block === undefined) return blocks
    blocks.push(block)
  }
})

/** How a block's text is recognised in a rerun. */
export const sourceOf = (text: string): TextSource => {
  const words = text.trim()
  return { length: words.length, digest: hash("sha256", words, "base64url") }
}

/** Takes out of a rerun what its earlier blocks have said. From the first block that differs, everything passes. */
export class Replay {
  #texts: Array<TextSource>
  readonly #files: Array<MessageAttachment>
  #held = ""

  constructor(blocks: ReadonlyArray<DurableSendIntent>) {
    this.#texts = blocks.map(({ source, message }) => source ?? sourceOf(message.body?.text ?? ""))
    this.#files = blocks.flatMap(({ message }) => message.attachments ?? [])
  }

  /** The text that is now known to be new. */
  pass(text: string): string {
    this.#held += text
    for (let block = this.#texts[0]; block !== undefined; block = this.#texts[0]) {
      const rest = this.#held.trimStart()
      if (rest.length < block.length) return ""
      if (sourceOf(rest.slice(0, block.length)).digest !== block.digest) break
      this.#held = rest.slice(block.length)
      this.#texts.shift()
    }
    return this.flush()
  }

  /** What was held back, now that it cannot wait for more. */
  flush(): string {
    const held = this.#held
    this.#held = ""
    if (/\S/.test(held)) this.#texts = []
    return held
  }

  isNew(file: OutboundAttachment): boolean {
    const index = this.#files.findIndex(
      ({ name, size, url }) => name === file.name && ("bytes" in file ? size === file.bytes.length : url === file.url)
    )
    if (index !== -1) this.#files.splice(index, 1)
    return index === -1
  }
}
