import { expect, it } from "@effect/vitest"
import { Effect, Redacted } from "effect"
import { irc } from "../../../../src/layers/channels/irc/index.js"

const configure = (password: string | Redacted.Redacted) =>
  irc({ host: "irc.example.org", nick: "bot", sasl: { account: "bot", password } }).configure("ops")

it.effect("takes a credential as Redacted, just as it does as text", () =>
  Effect.gen(function* () {
    const [hidden, plain] = yield* Effect.all([configure(Redacted.make("hunter2")), configure("hunter2")])
    expect(hidden.secrets).toEqual(["hunter2"])
    expect(hidden.fingerprint).toBe(plain.fingerprint)
  })
)

it.effect("checks a Redacted credential too", () =>
  Effect.gen(function* () {
    const { message } = yield* Effect.flip(configure(Redacted.make(" ")))
    expect(message).toMatch(/^channels\.ops\.sasl\.password: /)
  })
)
