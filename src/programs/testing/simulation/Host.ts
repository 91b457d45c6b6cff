/** What a host program does: it sends under a key until it has an outcome, and then edits or deletes. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type { SendFailure, StoreError } from "../../../schema/Failure.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { SendOptions } from "../../../schema/SendOptions.js"
import { Live } from "../../../services/Live.js"
import { Send } from "../../../services/Send.js"
import type { History } from "./History.js"
import type { Process } from "./Process.js"
import { type Post, secret, wordsOf } from "./Scenario.js"

type Call = (options: SendOptions) => Effect.Effect<MessageReceipt | void, SendFailure | StoreError, Send | Live>

export const post: (plan: Post, process: Process, history: History) => Effect.Effect<void> = Effect.fnUntraced(
  function* ({ id, target, via, words, leaks, changes }, process, history) {
    const address = { channel: "qa", target }
    const body = {
      text: `${wordsOf(id, words)}${leaks ? ` ${secret}` : ""}`,
      buttons: leaks ? [{ label: secret, command: `/open ${secret}` }] : undefined
    }

    const persist = Effect.fnUntraced(function* (key: string, call: Call, isReuse = false) {
      while (true) {
        const exit = yield* process.call(call({ idempotencyKey: key, maxWait: "1 day" }))
        const error = exit._tag === "Failure" ? [...Cause.failures(exit.cause)][0] : undefined
        if (exit._tag === "Failure" && Cause.isDie(exit.cause)) return yield* Effect.die(Cause.squash(exit.cause))
        const isAway = error?.message.startsWith("No channel is named")
        const isFinal = error !== undefined && error._tag !== "StoreError" && !error.willRetry && !isAway
        if (exit._tag === "Success" || isFinal) {
          const receipt = (exit._tag === "Success" && exit.value) || undefined
          const result = receipt ?? (error ? `${error._tag}: ${error.message}` : "done")
          history.add("result", { intentId: `key/${key}`, isReuse, result })
          return receipt
        }
        yield* Effect.sleep("7 seconds")
      }
    })

    const send: Call = (options) => Send.send({ ...address, body }, options)
    const stream: Call = (options) =>
      Effect.scoped(
        Effect.flatMap(Live.open(address, options), (live) =>
          live
            .append(body.text)
            .pipe(Effect.zipRight(Effect.delay(live.append(` ${id}end`), 1200)), Effect.zipRight(live.finish))
        )
      )

    if (via === "twice") yield* Effect.fork(persist(id, send))
    let receipt = yield* persist(id, via === "live" ? stream : send)
    for (const [index, change] of changes.entries()) {
      const last = receipt
      const key = `${id}c${index}`
      if (last === undefined) return
      if (change === "reuse_key")
        yield* persist(id, (options) => Send.send({ ...address, body: { text: "other" } }, options), true)
      else if (change === "delete") receipt = yield* persist(key, (options) => Send.delete(last, options))
      else receipt = yield* persist(key, (options) => Send.edit(last, { text: wordsOf(key, change) }, options))
    }
  }
)
