/** An agent that a test writes for, one step at a time. */
import { Effect, Layer, Queue } from "effect"
import { Agent, AgentError } from "postrider"
import { scene, withOptions } from "../send/Scene.js"

/**
 * A test in which a turn has just begun. `agent.say` emits and then lets time pass, a second unless told otherwise;
 * `agent.end` and `agent.fail` end the turn and let the gateway settle.
 */
export const turn = withOptions((name, options, body) => {
  const steps = Effect.runSync(Queue.unbounded())
  const prompt = Effect.fnUntraced(function* (_, emit) {
    for (let step = yield* steps; step !== "end"; step = yield* steps) yield* Effect.isEffect(step) ? step : emit(step)
  })
  const provide = [Layer.suspend(() => Agent.fromEffect(prompt))]
  scene(name, { ...options, provide }, function* (qa) {
    const step = (next, then) => Effect.zipRight(steps.offer(next), then)
    const agent = {
      say: (event, ms = 1000) =>
        step(typeof event === "string" ? { type: "text", text: event } : event, qa.advance(ms)),
      stop: step("end", qa.advance(0)),
      end: step("end", qa.settle),
      fail: step(Effect.fail(new AgentError({ reason: "failed", message: "It broke" })), qa.settle)
    }
    yield* qa.inject("question")
    yield* body(qa, agent)
  })
})

export const tool = (title, status) => ({ type: "tool_call", toolCall: { toolCallId: title, title, status } })
