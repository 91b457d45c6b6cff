import * as Cause from "effect/Cause"
import type * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import * as ManagedRuntime from "effect/ManagedRuntime"
import type { ChannelError } from "../../../schema/Failure.js"
import type { OutboundMessage } from "../../../schema/Message.js"
import type { Prompt } from "../../../schema/Prompt.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { ChannelMessageAdapter, WebhookRequest, WebhookResponse } from "../../../services/Adapter.js"
import { Agent } from "../../../services/Agent.js"
import { type ChannelSpec, Channels } from "../../../services/Channels.js"
import { Http, type HttpRequest, type HttpResponse } from "../../../services/Http.js"
import { tokenIn } from "../../../services/internal/send/FileLinks.js"
import { Limits } from "../../../services/Limits.js"
import { Receive } from "../../../services/Receive.js"
import { Send } from "../../../services/Send.js"
import { makeState, State } from "../../../services/State.js"
import { fenced, type StoreService } from "../../../services/Store.js"
import type { Emit } from "../../../services/Turn.js"
import * as Postrider from "../../Postrider.js"

/** The key of the channel under test. */
export const channelName = "conformance"

/** Stands in for a request of the adapter's. `proceed` makes the real one. */
export type HttpFault = (
  proceed: Effect.Effect<HttpResponse, ChannelError>,
  request: HttpRequest
) => Effect.Effect<HttpResponse, ChannelError>

export interface CoreOptions {
  readonly channel: ChannelSpec
  readonly around: (adapter: ChannelMessageAdapter) => ChannelMessageAdapter
  readonly agent: (prompt: Prompt, emit: Emit) => Effect.Effect<string | void>
  readonly clock: Clock.Clock
  readonly store: StoreService
  /** Once this is false, nothing more is written. */
  readonly isAlive: () => boolean
  readonly http: HttpFault
  readonly onLog: (line: string) => void
  readonly onRow: (row: string) => void
}

/** One life of the real gateway, behind promises. */
export interface Core {
  readonly ready: Promise<void>
  /** The values of the channel's configured credentials. */
  readonly secrets: () => ReadonlyArray<string>
  readonly send: (message: OutboundMessage) => Promise<MessageReceipt>
  readonly enqueue: (message: OutboundMessage) => Promise<unknown>
  readonly edit: (receipt: MessageReceipt, text: string) => Promise<MessageReceipt>
  readonly delete: (receipt: MessageReceipt) => Promise<void>
  readonly webhook: (request: WebhookRequest) => Promise<WebhookResponse>
  /** The bytes at an address, if it is a link that the gateway serves. */
  readonly follow: (url: string) => Promise<Uint8Array | undefined>
  readonly stop: () => Promise<void>
}

const longWait = { maxWait: "1 hour" } as const

export const startCore = (options: CoreOptions): Core => {
  const { store } = options
  let secrets: ReadonlyArray<string> = []
  const channel: ChannelSpec = {
    configure: (name) =>
      Effect.map(options.channel.configure(name), (configured) => {
        secrets = configured.secrets
        return { ...configured, open: (host) => Effect.map(configured.open(host), options.around) }
      })
  }
  const commit: StoreService["commit"] = (request) =>
    Effect.suspend(() => {
      if (!options.isAlive()) return fenced()
      for (const write of request.writes) {
        if (write.op === "put") options.onRow(`${write.data} ${write.body}`)
        if (write.op === "set" && !write.secret) options.onRow(`${write.key} ${write.value}`)
      }
      return store.commit(request)
    })
  const http = Effect.promise(() => import("../../../services/internal/http/UndiciHttp.js")).pipe(
    Effect.flatMap(({ make }) => make),
    Effect.map((client) => ({
      ...client,
      request: (one: HttpRequest) => Effect.suspend(() => options.http(client.request(one), one))
    }))
  )
  const logger = Logger.map(Logger.logfmtLogger, (line) => options.isAlive() && options.onLog(line))

  const runtime = ManagedRuntime.make(
    Postrider.layer.pipe(
      Layer.provide([
        Channels.layer({ [channelName]: channel }),
        Agent.fromEffect(options.agent),
        Layer.succeed(State, makeState({ ...store, commit })),
        Layer.scoped(Http, http),
        Limits.layer({ drainMs: 0 })
      ]),
      Layer.provideMerge(
        Layer.mergeAll(
          Layer.setClock(options.clock),
          Logger.replace(Logger.defaultLogger, logger),
          Logger.minimumLogLevel(LogLevel.Debug)
        )
      )
    )
  )
  const stopped = new AbortController()
  const run = async <A, E>(effect: Effect.Effect<A, E, ManagedRuntime.ManagedRuntime.Context<typeof runtime>>) =>
    Exit.getOrElse(await runtime.runPromiseExit(effect, { signal: stopped.signal }), (cause) => {
      throw Cause.squash(cause)
    })

  return {
    ready: run(Effect.void),
    secrets: () => secrets,
    send: (message) => run(Send.send(message, longWait)),
    enqueue: (message) => run(Send.enqueue(message)),
    edit: (receipt, text) => run(Send.edit(receipt, { text }, longWait)),
    delete: (receipt) => run(Send.delete(receipt, longWait)),
    webhook: (request) => run(Effect.flatMap(Receive, (receive) => receive.webhook(channelName, request))),
    follow: async (url) => {
      const token = tokenIn(URL.parse(url)?.pathname ?? "")
      if (token === undefined) return undefined
      return (await run(Effect.flatMap(Receive, (receive) => receive.linkedFile(token))))?.bytes
    },
    stop: () => {
      // A request that the crash cut short must end, as its connection would.
      stopped.abort()
      return runtime.dispose()
    }
  }
}
