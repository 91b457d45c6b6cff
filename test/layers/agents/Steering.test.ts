import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent } from "postrider"
import { TestGateway } from "postrider/testing"
import { startScripted } from "../../support/AgentTurns.js"
import { eventually } from "../../support/Eventually.js"

const answersWith = (steering, script) =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject(JSON.stringify(script), '["second"]')
    yield* eventually(() => qa.platform.visible().at(-1)?.text.includes("second"))
    yield* qa.awaitTurns
    return yield* qa.visible()
  }).pipe(
    Effect.provide(
      Layer.provide(
        TestGateway.layer({ settings: { dispatchMode: "inject", streaming: "off" } }),
        Layer.scoped(Agent, startScripted({ steering }))
      )
    )
  )

const waits = ["first", { untilCancelled: true }]

it.scoped("a message that the running prompt takes at its very end is answered once", () =>
  Effect.map(answersWith("injected", waits), (answers) => expect(answers).toEqual(['first and \\["second"\\]']))
)

it.scoped("one that comes too late for it is the next turn", () =>
  Effect.map(answersWith("promptRequired", waits), (answers) => expect(answers).toEqual(["first", "second"]))
)
