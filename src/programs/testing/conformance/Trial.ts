import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import type { MessageCapabilities } from "../../../schema/Capabilities.js"
import type { ChannelSettingsInput } from "../../../schema/Config.js"
import { describe } from "../../../schema/Failure.js"
import type { MessageTarget, OutboundMessage } from "../../../schema/Message.js"
import type { Prompt } from "../../../schema/Prompt.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { ChannelMessageAdapter } from "../../../services/Adapter.js"
import type { Emit } from "../../../services/Turn.js"
import { channelName } from "./Core.js"
import type { ConformancePlatform, SaidMessage, ShownMessage } from "./Fixture.js"
import type { Stage } from "./Stage.js"

/** What the checks are chosen from. */
export interface Declared {
  readonly adapter: ChannelMessageAdapter
  readonly capabilities: MessageCapabilities
  readonly inbound: Readonly<Record<"listen" | "webhook" | "download" | "menu" | "origin", boolean>> | undefined
  /** For its facts alone: it has been closed. */
  readonly platform: ConformancePlatform
}

/** The steps of `doctor --live`. */
export type LiveStep = "stream" | "preview" | "send" | "edit" | "attach" | "delete" | "typing"

export interface Check {
  readonly name: string
  /** Only for a check that posts little, and does no harm in a real chat. */
  readonly live?: LiveStep | undefined
  readonly settings?: ChannelSettingsInput
  /** Changes what the core is told of the adapter. */
  readonly alter?: (adapter: ChannelMessageAdapter) => ChannelMessageAdapter
  readonly run: (trial: Trial) => Promise<void>
}

/** Checks, among them `false` or `undefined` for each one that the declarations do not call for. */
export type Checks = (declared: Declared) => ReadonlyArray<Check | false | undefined>

export type Script = (emit: Emit, prompt: Prompt) => Effect.Effect<string | void>

/** A word that the agent has an answer for, and each run that it started. */
export interface Question {
  readonly word: string
  readonly prompts: Array<Prompt>
}

/** A word that occurs nowhere else, and that no dialect or encoding changes. */
export const newWord = (): string => `w${randomBytes(5).toString("hex")}`

/** Whether the adapter's own stream, if it has one, can be used in a chat. */
export const streamsIn = ({ live }: ChannelMessageAdapter, target: MessageTarget): boolean =>
  live?.stream?.supports?.({ id: "", channel: "", direction: "outbound", target }) ?? true

const baseSettings: ChannelSettingsInput = {
  senderPolicy: "open",
  groupPolicy: "open",
  groups: { "*": { requireMention: true } },
  dispatchMode: "followup",
  streaming: "off",
  typing: false,
  pacing: false
}

/** One check's platform and gateway, and the steps that checks are written in. */
export class Trial {
  readonly stage: Stage
  readonly platform: ConformancePlatform
  readonly chats: ReadonlyArray<MessageTarget>
  /** The simplest chat that the platform has. */
  readonly chat: MessageTarget
  /** What went wrong where nothing could be thrown. */
  readonly faults: Array<string> = []
  /** Each prompt that had no question's word in it. It is a fault, unless a check takes it. */
  readonly unasked: Array<Prompt> = []
  readonly #check: Omit<Check, "run">
  readonly #questions: Array<Question & { readonly script: Script }> = []
  readonly #greetings = new Map<MessageTarget, Prompt>()
  #adapter: ChannelMessageAdapter | undefined

  constructor(stage: Stage, platform: ConformancePlatform, check: Omit<Check, "run">) {
    const { direct, room, thread } = platform.chats
    this.chats = [direct, room, thread].filter((chat) => chat !== undefined)
    const [chat] = this.chats
    assert.ok(chat, "The fixture has no chats")
    this.chat = chat
    this.stage = stage
    this.platform = platform
    this.#check = check
  }

  get adapter(): ChannelMessageAdapter {
    assert.ok(this.#adapter, "The gateway has not been started")
    return this.#adapter
  }

  get hasInbound(): boolean {
    return this.adapter.receive !== undefined
  }

  /** Starts the gateway, or crashes it and starts another. */
  async restart(): Promise<void> {
    const { settings, alter = (adapter) => adapter } = this.#check
    const channel = this.platform.channel({ ...baseSettings, ...settings })
    this.#adapter = await this.stage.start(channel, (prompt, emit) => this.#answer(prompt, emit), alter)
  }

  /** Gives the agent an answer for a new word. With none it stays silent. */
  question(answer: string | Script = ""): Question {
    const script = typeof answer === "string" ? () => Effect.succeed(answer) : answer
    const question = { word: newWord(), prompts: [], script }
    this.#questions.push(question)
    return question
  }

  /** The person asks a question. `said.text` follows its word. */
  speak({ word }: Question, chat: MessageTarget = this.chat, said: Partial<SaidMessage> = {}): Promise<unknown> {
    return this.platform.say(chat, {
      mention: chat.kind !== "direct",
      ...said,
      text: `${word} ${said.text ?? ""}`.trim()
    })
  }

  /** The person asks a new question. */
  async say(answer?: string | Script, chat?: MessageTarget, said?: Partial<SaidMessage>): Promise<Question> {
    const question = this.question(answer)
    await this.stage.finish("the fixture's `say` to return", this.speak(question, chat, said))
    return question
  }

  /** Waits until the agent has had a question and all that followed is over. Returns its first prompt. */
  async answered(question: Question): Promise<Prompt> {
    const prompt = await this.stage.until("the person's message to reach the agent", () => question.prompts[0])
    await this.stage.settle()
    return prompt
  }

  /** Messages keep their order, so once this returns, all that was said in the chat before it has been dealt with. */
  async ask(answer?: string | Script, chat?: MessageTarget, said?: Partial<SaidMessage>): Promise<Prompt> {
    return this.answered(await this.say(answer, chat, said))
  }

  /** Sends unprompted, to a chat in which the person has spoken before. */
  async send(text: string, more: Partial<OutboundMessage> = {}): Promise<MessageReceipt> {
    await this.greet(more.target)
    return this.stage.finish("a send to finish", this.stage.core.send(this.#message(text, more)))
  }

  enqueue(text: string, target?: MessageTarget): Promise<unknown> {
    return this.stage.core.enqueue(this.#message(text, { target }))
  }

  edit(receipt: MessageReceipt, text: string): Promise<MessageReceipt> {
    return this.stage.finish("an edit to finish", this.stage.core.edit(receipt, text))
  }

  /** A member of the fixture that the adapter's declarations call for. */
  needs<Name extends keyof ConformancePlatform>(name: Name, declared: string): NonNullable<ConformancePlatform[Name]> {
    const member = this.platform[name]
    assert.ok(member, `The adapter declares \`${declared}\`, so the fixture needs \`${name}\``)
    return member
  }

  /** `stage.until`, for the agent to wait with. */
  waitFor(what: string, check: () => object | undefined): Effect.Effect<void> {
    const waited = () => this.stage.until(what, () => check() ?? !this.stage.isAlive)
    return Effect.asVoid(Effect.promise(() => waited().catch((error) => this.faults.push(describe(error)))))
  }

  /** The person speaks in a chat, if they have not yet. */
  async greet(chat: MessageTarget = this.chat): Promise<void> {
    if (!this.hasInbound || this.#greetings.has(chat) || !this.chats.includes(chat)) return
    this.#greetings.set(chat, await this.ask("", chat))
  }

  /** The person speaks, and this returns the message's id and its word once the agent has had it. */
  async heard(chat: MessageTarget, said?: Partial<SaidMessage>): Promise<{ id: string; word: string }> {
    const question = await this.say("", chat, said)
    const id = (await this.answered(question)).parts.messages[0]?.id
    assert.ok(id, "The message has no id")
    return { id, word: question.word }
  }

  /** A message for each time that `word` is on screen. */
  async copies(word: string, chat: MessageTarget = this.chat): Promise<ReadonlyArray<ShownMessage>> {
    return (await this.platform.visible(chat)).flatMap((shown) =>
      shown.text
        .split(word)
        .slice(1)
        .map(() => shown)
    )
  }

  /** The message that holds `word`, which must be on screen exactly once. */
  async once(word: string, chat?: MessageTarget): Promise<ShownMessage> {
    const [shown, ...more] = await this.copies(word, chat)
    assert.ok(shown, "The message is not on screen")
    assert.equal(more.length, 0, `The message is on screen ${more.length + 1} times`)
    return shown
  }

  /** The core hides many refusals behind a fallback, so a check that expects none must say so. */
  assertNoRefusals(): void {
    // `account` has no fallback, and it may fail until a login has finished.
    const { op, outcome } =
      this.stage.tap.calls.find((call) => call.op !== "account" && call.outcome?.ok === false) ?? {}
    assert.ok(!outcome, `The adapter's ${op} failed: ${describe(outcome?.error ?? "it threw")}`)
  }

  /** Addressed as `normalize` gave the chat, where it has, since a target may hold more than its id. */
  #message(text: string, { target = this.chat, ...more }: Partial<OutboundMessage>): OutboundMessage {
    return { channel: channelName, body: { text }, ...more, target: this.#greetings.get(target)?.target ?? target }
  }

  #answer(prompt: Prompt, emit: Emit): Effect.Effect<string | void> {
    const said = [prompt.text, ...prompt.attachments.map(({ caption, name }) => caption ?? name)].join(" ")
    // A prompt may quote an earlier question, and the newest is the one that it asks.
    const question = this.#questions.findLast(({ word }) => said.includes(word))
    if (question === undefined) {
      this.unasked.push(prompt)
      return Effect.void
    }
    question.prompts.push(prompt)
    return question.script(emit, prompt)
  }
}
