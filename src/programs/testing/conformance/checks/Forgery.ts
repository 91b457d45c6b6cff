import assert from "node:assert/strict"
import type { WebhookRequest } from "../../../../services/Adapter.js"
import { type Checks, newWord, type Trial } from "../Trial.js"

/** The same length and alphabet, and another value. The very end is spared, since base64 ignores its last bits. */
const spoil = (value: string): string => {
  const at = Math.max(0, value.length - 5)
  return value.slice(0, at) + (value[at] === "1" ? "2" : "1") + value.slice(at + 1)
}

/** The request as it would come from someone who knows its shape, but neither a secret nor how to sign. */
const forgeries = (
  genuine: WebhookRequest,
  secrets: ReadonlyArray<string>
): Readonly<Record<string, WebhookRequest>> => {
  const body = Buffer.from(genuine.body).toString("latin1")
  const forms = secrets.flatMap((secret) => [secret, encodeURIComponent(secret)])
  const forge = (change: (value: string) => string | undefined): WebhookRequest => {
    const changed = (entries: Iterable<readonly [string, string | undefined]>) =>
      [...entries].flatMap(([name, value = ""]): Array<[string, string]> => {
        const forged = name === "content-type" ? value : change(value)
        return forged === undefined ? [] : [[name, forged]]
      })
    return {
      method: genuine.method,
      headers: Object.fromEntries(changed(Object.entries(genuine.headers))),
      query: new URLSearchParams(changed(genuine.query)),
      body: Buffer.from(
        forms.reduce((text, form) => text.replaceAll(form, change(form) ?? ""), body),
        "latin1"
      )
    }
  }
  const whole = [body, ...Object.values(genuine.headers), ...genuine.query.values()].join("\n")
  // A secret that travels, or a bearer token, vouches for the sender. Anything else must be a signature of the body.
  const isSigned = !forms.some((form) => whole.includes(form)) && genuine.headers.authorization === undefined
  return {
    "no credentials": forge(() => undefined),
    "empty credentials": forge(() => ""),
    "wrong credentials": forge(spoil),
    ...(isSigned && { "a changed body": { ...genuine, body: Buffer.from(`${body} `, "latin1") } })
  }
}

/** Makes the platform call the webhook. Where messages come over a connection, only the press of a button does. */
const askByWebhook = async (trial: Trial, held: ReadonlyArray<WebhookRequest>) => {
  const typed = await trial.say()
  await trial.stage.until("the fixture to call the webhook", () => held[0] ?? typed.prompts[0])
  if (held.length > 0) return typed
  const [word, pressed] = [newWord(), trial.question()]
  await trial.send(word, { body: { text: word, buttons: [{ label: "Yes", command: pressed.word }] } })
  await trial.needs("press", "receive.webhook")(trial.chat, await trial.once(word), "Yes")
  return pressed
}

export const forgery: Checks = ({ inbound }) => [
  inbound?.webhook && {
    name: "a forged webhook is refused, and the genuine one is not",
    run: async (trial) => {
      const { stage } = trial
      const held: Array<WebhookRequest> = []
      stage.held = held
      const question = await askByWebhook(trial, held)
      const genuine = await stage.until("the fixture to call the webhook", () => held[0])
      stage.held = undefined
      const callsBefore = stage.tap.calls.length
      const secrets = [...stage.core.secrets(), ...(trial.platform.issuedSecrets?.() ?? [])]
      for (const [flaw, request] of Object.entries(forgeries(genuine, secrets))) {
        const { status } = await stage.post(request)
        assert.ok(status === 401 || status === 403, `A request with ${flaw} was answered ${status}`)
      }
      assert.ok(
        !stage.tap.calls.slice(callsBefore).some(({ op }) => op === "deliver"),
        "A forged request was delivered"
      )
      for (const request of held) assert.ok((await stage.post(request)).status < 300, "The genuine request was refused")
      await trial.answered(question)
    }
  }
]
