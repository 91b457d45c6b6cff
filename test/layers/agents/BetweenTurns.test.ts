/** What an ACP agent says and asks when no prompt is running. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { openSession, reportOf, scratchFolder, startScripted, turnOf } from "../../support/AgentTurns.js"
import { until } from "../../support/FakeServer.js"

const capabilities = { loadSession: true, sessionCapabilities: { close: {} } }
const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }]
const ask = { ask: { toolCall: { toolCallId: "t", title: "Deploy", status: "completed" }, options } }

/** A session whose agent has answered one prompt, and has since begun on `later` and asked for a turn. */
const speaking = (later, agentOptions = {}) =>
  Effect.gen(function* () {
    const log: Array<string> = []
    const agent = yield* startScripted({ capabilities }, agentOptions, log)
    const requests = yield* Queue.unbounded()
    const requestFollowUp = Effect.asVoid(requests.offer("turn"))
    const id = yield* agent.open({ sessionKey: "key", channel: "ops", resume: undefined, requestFollowUp })
    // Whatever is read before the turn has ended counts as part of it.
    const ended = join(yield* scratchFolder, "ended")
    expect(yield* turnOf(agent, id, ["Later.", { later: [{ untilFile: ended }, ...later] }]).run).toBe("Later.")
    writeFileSync(ended, "")
    yield* requests.take
    return { agent, id, requests, log }
  })

it.scoped("one follow-up is asked for, which has all that the agent says and asks until it is quiet", () =>
  Effect.gen(function* () {
    const { agent, id, requests } = yield* speaking(["Time ", "is up.", ask, { later: [", done."] }])
    const turn = turnOf(agent, id, "", { answer: Effect.succeed("approved") })
    expect(yield* turn.followUp).toBe("Time is up.\n\nyes, done.")
    expect(turn.events).toContainEqual(expect.objectContaining({ type: "permission", title: "Deploy" }))
    expect(yield* requests.size).toBe(0)
  })
)

it.scoped("a person's turn that starts first sends it as a message of its own", () =>
  Effect.gen(function* () {
    const { agent, id } = yield* speaking(["Time ", { later: ["is up."] }])
    const turn = turnOf(agent, id, ["The answer."])
    expect(yield* turn.run).toBe("The answer.")
    expect(turn.sent).toMatchObject([{ body: { text: "Time is up." }, target: { id: "1" } }])
    expect(yield* turnOf(agent, id, "").followUp).toBe("")
  })
)

it.scoped("a session with output that waits is not closed to make room", () =>
  Effect.gen(function* () {
    const { agent, id } = yield* speaking(["Time is up."], { maxSessions: 1 })
    yield* openSession(agent)
    expect(yield* turnOf(agent, id, "").followUp).toBe("Time is up.")
  })
)

it.scoped("closing the session logs the loss, ends its request, and leaves it to be resumed with no replay", () =>
  Effect.gen(function* () {
    const { agent, id, log } = yield* speaking([ask])
    yield* agent.close({ channel: "ops", sessionId: id })
    yield* Effect.promise(() => until(() => log.some((line) => line.includes("The session of key ended before"))))
    expect(yield* openSession(agent, id)).toBe(id)
    expect((yield* reportOf(agent, id)).calls).toContain("answer:cancelled")
  })
)
