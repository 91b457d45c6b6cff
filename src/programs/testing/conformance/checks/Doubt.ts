/** Lost responses and crashes: the rung of the ladder that an adapter declares must really hold. */
import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { ChannelError } from "../../../../schema/Failure.js"
import type { HttpRequest, HttpResponse } from "../../../../services/Http.js"
import type { Call, Fault } from "../Tap.js"
import { type Check, type Checks, type Declared, newWord, type Trial } from "../Trial.js"

const lost = Effect.fail(new ChannelError({ kind: "unknown", message: "The connection was reset" }))
const badGateway = (): HttpResponse => {
  const page = "<html>502 Bad Gateway</html>"
  return { status: 502, headers: { "content-type": "text/html" }, bytes: Buffer.from(page), text: () => page }
}

const sendOf = (word: string) => (call: Call) => call.op === "send" && call.text.includes(word)
const isMarked = ({ text }: { readonly text: string }) => text.includes("may be a repeat")

/** Holds the screen to what the adapter promised for the send whose outcome was lost. */
const assertRung = async (trial: Trial, { adapter }: Declared, word: string, wasPosted: boolean) => {
  const isKeyed = trial.stage.tap.calls.find(sendOf(word))?.isKeyed
  if (isKeyed || adapter.send.reconcileUnknownSend) {
    const shown = await trial.once(word)
    // A look-up may be honest that it cannot prove a message absent.
    if (isKeyed || wasPosted) assert.ok(!isMarked(shown), "The declared rung did not settle the outcome")
    return
  }
  const copies = await trial.copies(word)
  assert.ok(copies.length > 0, "The message is not on screen")
  assert.ok(copies.length <= 2 && copies.slice(1).every(isMarked), "A repeat is on screen without its note")
}

const carries = ({ url, json, body }: HttpRequest, word: string): boolean => {
  const content = body instanceof FormData || body instanceof URLSearchParams ? [...body] : body
  return JSON.stringify([
    url,
    json,
    content instanceof Uint8Array ? Buffer.from(content).toString() : content
  ]).includes(word)
}

/** Loses the answer as near to the wire as can be: on the HTTP request if there is one, and else behind the adapter. */
const loseResponse = async (trial: Trial, word: string, instead: Effect.Effect<HttpResponse, ChannelError>) => {
  let requests = 0
  let requestsInCall = 0
  trial.stage.httpFault = (proceed, request) =>
    carries(request, word) && ++requests === 1 ? Effect.zipRight(proceed, instead) : proceed
  const fault: Fault = (proceed) =>
    Effect.flatMap(Effect.exit(proceed), (exit) => {
      requestsInCall = requests
      return requests === 0 ? lost : exit
    })
  trial.stage.tap.once(sendOf(word), fault)
  const receipt = await trial.send(word)
  const { ok, error } = trial.stage.tap.calls.find(sendOf(word))?.outcome ?? {}
  assert.ok(requestsInCall <= 1, "The adapter sent a request again by itself")
  assert.ok(ok || (error?.kind ?? "unknown") === "unknown", `A lost response was classed as ${error?.kind}`)
  return receipt
}

const unknownOutcomes = (declared: Declared, how: string, alter?: Check["alter"]): ReadonlyArray<Check> => [
  {
    name: `a lost response or a 502 is an unknown outcome, settled ${how}`,
    alter,
    run: async (trial) => {
      for (const instead of [lost, Effect.sync(badGateway)]) {
        const word = newWord()
        const { primaryPlatformMessageId: id } = await loseResponse(trial, word, instead)
        await assertRung(trial, declared, word, true)
        const ids = (await trial.copies(word)).map((shown) => shown.id)
        assert.ok(id === undefined || ids.includes(id), "The receipt does not name the message on screen")
      }
    }
  },
  {
    name: `a request that never arrived is an unknown outcome, settled ${how}`,
    alter,
    run: async (trial) => {
      const word = newWord()
      await trial.send(newWord())
      trial.stage.tap.once(sendOf(word), () => lost)
      await trial.send(word)
      await assertRung(trial, declared, word, false)
    }
  }
]

const withoutKey: Check["alter"] = (adapter) => ({ ...adapter, send: { ...adapter.send, isKeyed: () => false } })

interface Step {
  readonly name: string
  /** Undefined for a crash while the agent works. */
  readonly at?: (call: Call, first: string, last: string) => boolean
  readonly after?: boolean
}

const crashAt = (declared: Declared, { name, at, after = false }: Step): Check => ({
  name: `a crash ${name} loses nothing, and repeats nothing unmarked`,
  run: async (trial) => {
    const { stage } = trial
    const { maxLength = 0, chunking = true } = declared.capabilities.text
    const [first, last] = [newWord(), newWord()]
    const answer = `${first} ${"filler ".repeat(chunking ? maxLength / 7 + 1 : 0)}${last}`
    const crash = Effect.sync(() => stage.crash())
    let cutShort: Call | undefined
    const fault: Fault = (proceed, call) => {
      cutShort = call
      return after ? Effect.zipLeft(proceed, crash) : Effect.zipRight(crash, Effect.interruptible(Effect.never))
    }
    if (at) stage.tap.once((call) => at(call, first, last), fault)
    const question = trial.question((_, { attempt }) => Effect.as(!at && attempt === 1 ? crash : Effect.void, answer))
    // The crash may fail a webhook's caller, or leave it waiting. A failure before the crash is the fixture's own.
    const asked = trial.hasInbound ? trial.speak(question) : trial.enqueue(answer)
    const crashed = stage.until("the step at which to crash", () => !stage.isAlive)
    const said = asked.catch((cause) => (stage.isAlive ? Promise.reject(cause) : undefined))
    await Promise.race([crashed, said.then(() => crashed)])
    await trial.restart()
    await (trial.hasInbound ? trial.answered(question) : stage.settle())

    const wasAnswered = cutShort !== undefined && cutShort.op !== "deliver"
    assert.ok(question.prompts.length <= (wasAnswered ? 1 : 2), "The agent was run once too often")
    for (const word of [first, last]) {
      const isInDoubt = cutShort !== undefined && sendOf(word)(cutShort)
      await (isInDoubt ? assertRung(trial, declared, word, after) : trial.once(word))
    }
    const screen = (await trial.platform.visible(trial.chat)).map(({ text }) => text).join(" ")
    assert.ok(screen.indexOf(first) < screen.indexOf(last), "The parts are out of order")
  }
})

export const doubt: Checks = (declared) => {
  const { adapter, capabilities, inbound, platform } = declared
  const { isKeyed, reconcileUnknownSend, afterSendSuccess, afterCommit } = adapter.send
  const hasKey = capabilities.delivery?.idempotencyKey === true || isKeyed !== undefined
  const how = hasKey ? "by the key" : reconcileUnknownSend ? "by a look-up" : "by a marked repeat"
  const isDeliver = ({ op }: Call) => op === "deliver"
  const steps: ReadonlyArray<Step | false | undefined> = [
    (inbound?.webhook || platform.replays) && { name: "before a question is stored", at: isDeliver },
    inbound && { name: "before a stored question is acknowledged", at: isDeliver, after: true },
    inbound && { name: "while the agent works" },
    { name: "before the first part leaves", at: (call, first) => sendOf(first)(call) },
    { name: "after the first part is posted", at: (call, first) => sendOf(first)(call), after: true },
    { name: "after the last part is posted", at: (call, _, last) => sendOf(last)(call), after: true },
    afterSendSuccess && { name: "in afterSendSuccess", at: ({ op }) => op === "afterSendSuccess", after: true },
    afterCommit && { name: "in afterCommit", at: ({ op }) => op === "afterCommit", after: true }
  ]
  return [
    ...unknownOutcomes(declared, how),
    ...(hasKey && reconcileUnknownSend
      ? unknownOutcomes(declared, "by a look-up once the key has lapsed", withoutKey)
      : []),
    ...steps.map((step) => step && crashAt(declared, step))
  ]
}
