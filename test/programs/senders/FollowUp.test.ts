import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, FollowUp } from "postrider"
import { TestGateway } from "postrider/testing"

it.effect("follow-ups reach the session's thread and its agent session, once each, across a crash", () => {
  const prompts = []
  const agent = Agent.fromEffect((prompt) => Effect.as(Effect.sleep(1000), `${prompts.push(prompt) && prompt.text}!`))
  const target = { kind: "direct", id: "chat", threadId: "7" }
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject({ text: "start", target })
    yield* qa.settle
    const [{ sessionKey, sessionId }] = prompts
    const report = Effect.all([
      FollowUp.send(sessionKey, { body: { text: "built" } }, { idempotencyKey: "build" }),
      FollowUp.turn(sessionKey, { prompt: "found", key: "search", reason: "subagent" })
    ])
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 10_000 })
    const [intent] = yield* report
    expect(intent.message.relation).toMatchObject({ kind: "followup", sessionKey })
    yield* qa.advance(0)
    yield* qa.crashAndRestart()
    expect((yield* report)[1].status).toBe("duplicate")
    yield* qa.settle
    expect(qa.platform.visible()).toMatchObject(["start!", "built", "found!"].map((text) => ({ text, target })))
    expect(prompts.at(-1)).toMatchObject({ sessionKey, sessionId })
    expect(yield* Effect.flip(FollowUp.send("qa/nobody", { body: { text: "x" } }))).toMatchObject({ _tag: "not_found" })
  }).pipe(Effect.provide(Layer.provide(TestGateway.layer(), agent)))
})
