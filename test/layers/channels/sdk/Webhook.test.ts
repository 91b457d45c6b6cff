import { expect, it } from "@effect/vitest"
import { Effect, Schema, TestClock } from "effect"
import * as Sdk from "../../../../src/channel-message.js"
import { gatewayFailureOrigin } from "../../../../src/schema/Origin.js"
import { webhookRequest } from "../../../support/Adapter.js"

it("a missing or empty secret matches nothing", () => {
  expect(Sdk.safeEqual("sésame", "sésame")).toBe(true)
  expect([Sdk.safeEqual("sesame", "sésame"), Sdk.safeEqual(undefined, "a"), Sdk.safeEqual("", "")]).not.toContain(true)
})

it("an HMAC over parts is RFC 4231's over their concatenation", () => {
  expect(Sdk.hmacSha256("Jefe", ["what do ya want ", Buffer.from("for nothing?")])).toBe(
    "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
  )
})

it.effect("a signed time is recent within five minutes either way", () =>
  Effect.gen(function* () {
    yield* TestClock.setTime(1_000_000)
    const verdicts = yield* Effect.forEach([700_000, 699_999, 1_300_001, Number.NaN], (at) => Sdk.isRecent(at))
    expect(verdicts).toEqual([true, false, false, false])
  })
)

it.effect("a body of another shape is an invalid payload, and is not quoted", () =>
  Effect.gen(function* () {
    const Event = Schema.Struct({ text: Schema.String })
    expect(yield* Sdk.jsonBody(Event, webhookRequest('{"text":"é"}'))).toEqual({ text: "é" })
    expect(yield* Sdk.formBody(Event, webhookRequest("text=a+b"))).toEqual({ text: "a b" })
    for (const body of ["SECRET", '{"text":["SECRET"]}']) {
      const error = yield* Effect.flip(Sdk.jsonBody(Event, webhookRequest(body)))
      expect(error.kind).toBe("invalid_payload")
      expect(error.message).not.toContain("SECRET")
    }
  })
)

it("an origin survives a platform's metadata, and anything else there is no origin", () => {
  const origin = gatewayFailureOrigin("missing_api_key")
  expect(Sdk.decodeOrigin(JSON.stringify(Sdk.encodeOrigin(origin)))).toEqual(origin)
  expect(Sdk.encodeOrigin({ source: "user" })).toBeUndefined()
  expect(["{", null, { ...origin, schemaVersion: 2 }].map(Sdk.decodeOrigin)).toEqual([undefined, undefined, undefined])
})
