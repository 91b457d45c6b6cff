import * as Effect from "effect/Effect"
import type { RenderedMessageUnit } from "../../../schema/Batch.js"
import type { MessageCapabilities, StreamingMode } from "../../../schema/Capabilities.js"
import { ChannelError } from "../../../schema/Failure.js"
import type { MessageBody } from "../../../schema/Message.js"
import { withoutMarkerYet } from "../../../schema/text/Silence.js"
import { phrase } from "../../../schema/Words.js"
import type { Composer } from "../send/Composer.js"
import type { Transport } from "../send/Transport.js"
import type { AnswerContent } from "./AnswerContent.js"
import { Status } from "./Status.js"

type Units = Effect.Effect<ReadonlyArray<RenderedMessageUnit>>

/** A preview stops growing at this many messages, so what a write costs does not grow with the answer. */
const previewMessages = 8

/** A longer preview is written less often, in step with its length. */
const fullPaceLength = 4000

/** How much of an answer's text its preview shows. */
export const previewLength = ({ text: { maxLength = 4096 } }: MessageCapabilities, mode: StreamingMode): number =>
  Math.min(64 * 1024, maxLength * (mode === "native" ? 1 : previewMessages))

/** Renders what an answer's preview is to show: the text so far, the work behind it, or both. */
export class PreviewContent {
  #status: Status | undefined

  constructor(
    private readonly composer: Composer,
    private readonly transport: Transport,
    private readonly content: AnswerContent,
    private readonly intentId: string
  ) {}

  /** The plan and the tools. A preview shows none until this is first used. */
  get status(): Status {
    return (this.#status ??= new Status(
      phrase(this.transport.channel.settings, "working"),
      (text) => this.transport.channel.scrub(text),
      (text) => this.composer.filterText(this.content.address, text)
    ))
  }

  units(mode: StreamingMode): Units {
    if (mode === "progress")
      return Effect.flatMap(this.status.alone(), (text) => this.#render({ text, format: "plain" }, 1))
    const { adapter, scrubPartial } = this.transport.channel
    const head = this.content.text.slice(0, previewLength(adapter.capabilities, mode)).replace(/\p{Cs}$/u, "")
    const said = scrubPartial(withoutMarkerYet(head))
    if (mode === "native") return /\S/.test(said) ? this.#render({ text: said }, 1) : this.#streamStatus()
    return Effect.flatMap(this.#status?.beneath(said) ?? Effect.succeed(said), (text) =>
      /\S/.test(text) ? this.#render({ text }, previewMessages) : Effect.succeed([])
    )
  }

  /**
   * How long to wait after a write. Each write renders all of the text, so at one pace an answer's cost would grow with
   * the square of its length. A preview that is not up to date keeps the full pace until it is.
   */
  pauseMs(mode: StreamingMode, isCurrent: boolean): number {
    const { capabilities } = this.transport.channel.adapter
    const { throttleMs = 1000 } = capabilities.live ?? {}
    if (mode !== "partial" || !isCurrent) return throttleMs
    const length = Math.min(this.content.text.length, previewLength(capabilities, mode))
    return Math.round(throttleMs * Math.max(1, length / fullPaceLength))
  }

  #streamStatus(): Units {
    if (this.#status === undefined) return Effect.succeed([])
    return this.#status.latest().pipe(
      Effect.flatMap((text) => this.#render({ text, format: "plain" }, 1)),
      Effect.map((units) => units.map((unit) => ({ ...unit, payload: { ...unit.payload, isStatus: true } })))
    )
  }

  #render(body: MessageBody, most: number): Units {
    return Effect.map(this.composer.composePreview({ ...this.content.address, body }, this.intentId), (rendered) =>
      rendered === undefined || ChannelError.is(rendered.batch) ? [] : rendered.batch.units.slice(0, most)
    )
  }
}
