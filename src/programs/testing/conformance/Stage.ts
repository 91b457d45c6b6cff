import { setTimeout as sleep } from "node:timers/promises"
import * as Effect from "effect/Effect"
import { makeStore } from "../../../layers/state/MemoryState.js"
import type { Prompt } from "../../../schema/Prompt.js"
import type { ChannelMessageAdapter, WebhookRequest, WebhookResponse } from "../../../services/Adapter.js"
import type { ChannelSpec } from "../../../services/Channels.js"
import type { Emit } from "../../../services/Turn.js"
import { type Core, type HttpFault, startCore } from "./Core.js"
import type { WebhookCall } from "./Fixture.js"
import { makeHurriedClock } from "./HurriedClock.js"
import { Tap } from "./Tap.js"

const stepMs = 4
const skipMs = 500

/** A gateway that can crash and start again, with all that outlives it: its store, its clock and its record. */
export class Stage {
  readonly tap: Tap = new Tap()
  /** Every log line, and every row outside the table of secrets. */
  readonly logs: Array<string> = []
  readonly rows: Array<string> = []
  readonly webhooks: Array<{ readonly request: WebhookRequest; readonly status: number }> = []
  httpFault: HttpFault = (proceed) => proceed
  /** While this is set, the platform's webhook requests go here and not to the gateway. */
  held: Array<WebhookRequest> | undefined

  readonly #store = makeStore()
  readonly #time = makeHurriedClock()
  readonly #refused: Array<WebhookRequest> = []
  readonly #patienceMs: number
  readonly #skipsWaits: boolean
  #life: { isAlive: boolean; readonly core: Core } | undefined

  constructor(patienceMs: number, skipsWaits = true) {
    this.#skipsWaits = skipsWaits
    this.#patienceMs = patienceMs
  }

  get core(): Core {
    if (this.#life === undefined) throw new Error("The gateway has not been started")
    return this.#life.core
  }

  get isAlive(): boolean {
    return this.#life?.isAlive ?? false
  }

  /** Starts a gateway, after clearing away any that was there, and waits until it listens. */
  async start(
    channel: ChannelSpec,
    agent: (prompt: Prompt, emit: Emit) => Effect.Effect<string | void>,
    alter: (adapter: ChannelMessageAdapter) => ChannelMessageAdapter
  ): Promise<ChannelMessageAdapter> {
    await this.stop()
    const { clock } = this.#time
    const isAlive = () => life.isAlive
    let opened: ChannelMessageAdapter | undefined
    const core = startCore({
      channel,
      around: (adapter) => {
        opened = alter(adapter)
        return this.tap.around(opened, clock, isAlive)
      },
      agent,
      clock,
      store: this.#store,
      isAlive,
      http: (proceed, request) => this.httpFault(proceed, request),
      onLog: (line) => this.logs.push(line),
      onRow: (row) => this.rows.push(row)
    })
    const life = { isAlive: true, core }
    this.#life = life
    await core.ready
    const adapter = await this.until("the channel to be opened", () => opened)
    if (adapter.receive?.((receive) => receive.listen !== undefined)) {
      await this.until("`listen` to call `inlet.alive` or `inlet.deliver`", () => this.tap.isListening)
    }
    return adapter
  }

  /** From this instant the gateway writes nothing, and makes and finishes no call. */
  crash(): void {
    if (this.#life) this.#life.isAlive = false
    this.tap.isListening = false
  }

  async stop(): Promise<void> {
    this.crash()
    if (this.#life) await this.finish("the gateway to stop", this.#life.core.stop())
  }

  /** Passes a request to the gateway once. */
  async post(request: WebhookRequest): Promise<WebhookResponse> {
    const down = { status: 503 }
    const response = this.isAlive ? await this.core.webhook(request).catch(() => down) : down
    this.webhooks.push({ request, status: response.status })
    return response
  }

  /** The webhook as a platform sees it. Like a platform, it tries a 5xx again later. */
  async webhook({ method = "POST", query, headers, body }: WebhookCall): Promise<WebhookResponse> {
    const request: WebhookRequest = {
      method,
      query: new URLSearchParams(query),
      headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
      body: Buffer.from(body)
    }
    if (this.held === undefined) return this.#offer(request)
    this.held.push(request)
    return { status: 200 }
  }

  /** Waits until `check` gives something. Meanwhile the core's time passes quickly, unless a call is under way. */
  async until<A>(what: string, check: () => A | false | undefined | Promise<A | false | undefined>): Promise<A> {
    const deadline = performance.now() + this.#patienceMs
    while (true) {
      const found = await check()
      if (found !== false && found !== undefined) return found
      if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}`)
      await sleep(stepMs)
      if (this.#skipsWaits && (this.tap.underWay === 0 || !this.isAlive)) this.#time.skip(skipMs)
      if (this.isAlive) for (const request of this.#refused.splice(0)) void this.#offer(request)
    }
  }

  async finish<A>(what: string, work: Promise<A>): Promise<A> {
    let isDone = false
    const end = () => {
      isDone = true
    }
    work.then(end, end)
    await this.until(what, () => isDone)
    return work
  }

  /** Waits until every stored message has been handled, and every intent is finished. */
  async settle(): Promise<void> {
    const counts = Effect.all([this.#store.counts("inbox"), this.#store.counts("outbox")])
    await this.until("the gateway to finish its work", async () =>
      (await Effect.runPromise(counts)).flat().every(({ stage }) => stage !== "queued")
    )
  }

  async #offer(request: WebhookRequest): Promise<WebhookResponse> {
    const response = await this.post(request)
    if (response.status >= 500) this.#refused.push(request)
    return response
  }
}
