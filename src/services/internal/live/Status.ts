/** What a preview says about the work behind an answer: its plan, and its tools. */

import * as Effect from "effect/Effect"
import type { PlanStep, ToolCallEvent } from "../../../schema/Events.js"
import { withFenceClosed } from "../../../schema/text/Blocks.js"
import { literalMarkdown } from "../../../schema/text/MarkdownSyntax.js"
import { oneLine } from "../../../schema/text/Plain.js"

const toolsShown = 6
const stepsShown = 8
const longestLine = 100

const marks = { pending: "…", in_progress: "…", completed: "✓", failed: "✗" }
const stepMarks = { pending: "○", in_progress: "●", completed: "✓" }

const isRunning = ({ status }: ToolCallEvent) => status === "pending" || status === "in_progress"

export class Status {
  #tools: ReadonlyArray<ToolCallEvent> = []
  plan: ReadonlyArray<PlanStep> = []

  constructor(
    /** What is shown while there is nothing else to tell. */
    private readonly working: string,
    private readonly scrub: (text: string) => string,
    /** The host's filters, which might not recognise what they look for in a line that has been cut short or escaped. */
    private readonly filter: (text: string) => Effect.Effect<string | undefined>
  ) {}

  /** Adds a tool call, or brings it up to date. */
  tool(call: ToolCallEvent): void {
    const place = this.#tools.findIndex(({ toolCallId }) => toolCallId === call.toolCallId)
    this.#tools = place === -1 ? [...this.#tools, call].slice(-toolsShown) : this.#tools.with(place, call)
  }

  /** The whole preview of `progress` mode, as plain text. */
  alone(): Effect.Effect<string> {
    return Effect.map(this.#lines(this.#tools), (lines) => [this.working, ...lines].join("\n"))
  }

  /** One plain line: the newest tool that is running, or else the step in hand. */
  latest(): Effect.Effect<string> {
    const text =
      this.#tools.findLast(isRunning)?.title ?? this.plan.find(({ status }) => status === "in_progress")?.text
    return Effect.map(this.#line(text ?? ""), (line) => line || this.working)
  }

  /** Markdown that shows the answer so far, and beneath it the plan and the tools that are running. */
  beneath(text: string): Effect.Effect<string> {
    const running = this.#tools.filter(isRunning)
    // A preview cannot be empty, so until there is text the last tool stays.
    const tools = running.length > 0 || /\S/.test(text) ? running : this.#tools.slice(-1)
    return Effect.map(this.#lines(tools), (lines) => {
      const status = lines.map((line) => literalMarkdown(line, false)).join("\n")
      return status === "" ? text : `${withFenceClosed(text)}\n\n${status}`.trimStart()
    })
  }

  #line(text: string): Effect.Effect<string> {
    return Effect.map(this.filter(this.scrub(text)), (passed = "") => oneLine(passed).slice(0, longestLine))
  }

  #lines(tools: ReadonlyArray<ToolCallEvent>): Effect.Effect<ReadonlyArray<string>> {
    const line = (mark: string, text: string) => Effect.map(this.#line(text), (shown) => `${mark} ${shown}`)
    // A long plan is shown from just before its first step that is not done.
    const next = this.plan.findIndex(({ status }) => status !== "completed")
    const from = Math.max(0, Math.min(next - 1, this.plan.length - stepsShown))
    return Effect.all([
      ...this.plan.slice(from, from + stepsShown).map(({ status, text }) => line(stepMarks[status], text)),
      ...tools.map(({ status, title }) => line(marks[status], title))
    ])
  }
}
