import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import type { RefusalKind } from "../Fixture.js"
import type { Fault } from "../Tap.js"
import { type Check, type Checks, newWord, type Trial } from "../Trial.js"

const kinds: ReadonlyArray<RefusalKind> = [
  "transient",
  "rate_limit",
  "auth",
  "permission",
  "not_found",
  "invalid_payload"
]

/** Lets a call be made, and keeps the core from acting on its outcome. */
const andHold: Fault = (proceed) => Effect.zipRight(Effect.exit(proceed), Effect.interruptible(Effect.never))

/** Has the platform refuse a send, and returns the adapter's account of that. */
const refusedSend = async (trial: Trial, kind: RefusalKind, word: string) => {
  const { tap } = trial.stage
  await trial.greet()
  const target = (await trial.platform.refusals[kind]?.(trial.chat)) ?? trial.chat
  await trial.enqueue(word, target)
  return trial.stage.until(
    "the adapter's send",
    () => tap.calls.find(({ op, text }) => op === "send" && text.includes(word))?.outcome
  )
}

const classifies = (kind: RefusalKind, needsWait: boolean): Check => ({
  name: `a refusal is classed as ${kind}, and nothing is posted`,
  run: async (trial) => {
    assert.ok(trial.platform.refusals[kind], `The fixture must have \`refusals.${kind}\``)
    const word = newWord()
    trial.stage.tap.once(({ op }) => op === "send", andHold)
    const { ok, error } = await refusedSend(trial, kind, word)
    assert.ok(!ok, "The adapter reported a refused send as sent, or tried it again by itself")
    assert.equal(error?.kind, kind, `The refusal was classed as ${error?.kind}: ${error?.message}`)
    if (needsWait) assert.ok(error?.retryAfterMs, "`retryAfter` is declared, but the failure has no `retryAfterMs`")
    assert.deepEqual(await trial.copies(word), [], "A refused message is on screen")
  }
})

export const refusals: Checks = ({ capabilities, platform }) => {
  const needsWait = (kind: RefusalKind) => kind === "rate_limit" && capabilities.delivery?.retryAfter === true
  const shown = kinds.filter((kind) => platform.refusals[kind] || needsWait(kind))
  const [worst = "permission"] = shown.includes("auth") ? ["auth" as const] : shown
  return [
    ...(shown.length > 0 ? shown : [worst]).map((kind) => classifies(kind, needsWait(kind))),
    {
      name: "no secret reaches a log, a row, an error, a prompt or the chat",
      run: async (trial) => {
        const { stage } = trial
        const prompt = trial.hasInbound ? await trial.ask(newWord()) : undefined
        await refusedSend(trial, worst, newWord())
        const places = {
          "the chat": await trial.platform.visible(trial.chat),
          "a log": stage.logs,
          "a stored row": stage.rows,
          "a prompt": prompt,
          "a receipt": stage.tap.calls.map(({ outcome }) => outcome?.value)
        }
        const issued = trial.platform.issuedSecrets?.() ?? []
        const errors = stage.tap.calls.map(({ outcome }) => outcome?.error?.message)
        for (const [place, content] of Object.entries({ ...places, "an error": errors })) {
          // The core takes configured secrets out of an error's words, but it cannot know the issued ones.
          const secrets = place === "an error" ? issued : [...issued, ...stage.core.secrets()]
          const text = JSON.stringify(content ?? null)
          const forms = secrets.flatMap((secret) => [JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)])
          assert.ok(!forms.some((form) => text.includes(form)), `A secret is in ${place}`)
        }
      }
    }
  ]
}
