import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Commands, Receive } from "postrider"
import { parseCommand } from "../../../src/schema/Command.js"
import { echo, fromBot, inRoom, scenario } from "../../programs/turn/Scenario.js"

const cleared = "Cleared. The next message starts a new session."

it("reads a command only at the start of a message", () => {
  expect(parseCommand("  /Approve  ab12\n")).toEqual({ name: "approve", args: "ab12" })
  expect(parseCommand("@bot /clear", true)).toEqual({ name: "clear", args: "" })
  for (const text of ["@bot /clear", "try /clear", "/etc/passwd", "/", "//clear"])
    expect(parseCommand(text)).toBeUndefined()
})

describe("/cancel", () => {
  scenario("stops the running turn, and what waits goes on in the same session", {}, function* (qa) {
    yield* qa.say("hang", "next", "/cancel", "/stop")
    expect(yield* qa.visible()).toEqual(["Cancelled.", "re: next", "There is nothing to cancel."])
    expect(yield* qa.steps).toEqual(["started", "cancelled: cancel_command", "started", "text_chunk", "completed"])
    expect(qa.prompts[1].sessionId).toBe("session-1")
  })

  scenario("acts in order within one batch, and holds across a crash", {}, function* (qa) {
    yield* qa.inject("hang", "/cancel", "slow")
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["Cancelled.", "re: slow"])
    expect(yield* qa.outcomes).toEqual(["cancelled", "answered", "answered"])
  })

  scenario("interrupts nothing until it is stored", {}, function* (qa) {
    yield* qa.inject("hang")
    yield* qa.failStore(true)
    yield* qa.inject("/cancel")
    expect(yield* qa.steps).toEqual(["started"])
    yield* qa.failStore(false)
    yield* qa.settle
    expect(yield* qa.steps).toEqual(["started", "cancelled: cancel_command"])
  })

  scenario("does not reach another person's session", {}, function* (qa) {
    yield* qa.say(inRoom("ann", "hang"), inRoom("bob", "/cancel", { mentioned: false }))
    expect([yield* qa.visible(), yield* qa.steps]).toEqual([["There is nothing to cancel."], ["started"]])
  })

  const drafting = (end) => ({
    settings: { streaming: "partial" },
    agent: (_, emit) => Effect.andThen(emit({ type: "text", text: "Half" }), end)
  })
  for (const [when, end] of [
    ["runs", Effect.never],
    ["waits for another try", Effect.delay(Effect.die("bug"), 900)]
  ] as const)
    scenario(`takes away the preview of a turn that ${when}`, drafting(end), function* (qa) {
      yield* qa.inject("go")
      yield* qa.advance("1 second")
      expect(yield* qa.visible()).toEqual([expect.stringContaining("Half")])
      yield* qa.inject("/cancel")
      yield* qa.advance("10 seconds")
      expect(yield* qa.visible()).toEqual(["Cancelled."])
    })

  scenario("an operator can cancel a turn, and run it again", {}, function* (qa) {
    const receive = yield* Receive
    yield* qa.inject("slow")
    const [{ id }] = yield* qa.records
    expect([yield* receive.retry(id), yield* receive.cancel(id)]).toEqual([false, true])
    yield* qa.settle
    expect([yield* receive.cancel(id), yield* receive.retry(id)]).toEqual([false, true])
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["re: slow"])
  })
})

describe("/clear", () => {
  for (const command of ["/clear", "/new", "/reset"])
    scenario(`${command} drops the turn and its queue, and closes the agent's session`, {}, function* (qa) {
      yield* qa.say("hang", "waiting", command, "fresh")
      expect(yield* qa.visible()).toEqual([cleared, "re: fresh"])
      expect(yield* qa.steps).toContain("cancelled: clear")
      expect([qa.prompts[1].sessionId, qa.sessions.closed]).toEqual(["session-2", ["session-1"]])
    })

  const stubborn = (prompt, emit) =>
    prompt.text === "long"
      ? Effect.uninterruptible(Effect.delay(emit({ type: "text", text: "old news" }), "10 minutes"))
      : echo(prompt)
  scenario(
    "acts at once on a turn that will not stop, whose late text goes nowhere",
    { agent: stubborn },
    function* (qa) {
      yield* qa.say("long", "/clear", "question")
      expect(yield* qa.visible()).toEqual([cleared])
      yield* qa.advance("11 minutes")
      yield* qa.inject("more")
      expect(yield* qa.visible()).toEqual([cleared, "re: question", "re: more"])
      expect(qa.prompts.map(({ sessionId }) => sessionId)).toEqual(["session-1", "session-2", "session-2"])
      expect(JSON.stringify(yield* qa.events)).not.toContain("old news")
    }
  )

  scenario("what was cleared stays out of the recap for a lost session", {}, function* (qa) {
    yield* qa.say("forget this", "/clear")
    yield* qa.advance("1 second")
    yield* qa.inject("keep this")
    qa.sessions.lose()
    yield* qa.inject("go on")
    expect(qa.heard()[2]).toBe(
      "Your earlier session was lost. It ended with:\n[User]: keep this\n(you): re: keep this\n\ngo on"
    )
  })
})

scenario("/status skips the queue, and counts it", {}, function* (qa) {
  yield* qa.say("/status", "hang", "a", "b", "/status")
  const sessions = (yield* qa.visible()).map((text) => text.split("\n").at(-1))
  expect(sessions).toEqual(["Session: idle", "Session: working, 2 waiting"])
})

scenario("an unknown command, or a bot's, is text for the agent", { settings: { allowBots: true } }, function* (qa) {
  yield* qa.say("/compact now", fromBot("/clear"))
  expect(qa.heard()).toEqual(["/compact now", "[bot]: /clear"])
})

describe("a host's command", () => {
  const command = (name, run) => ({ name, description: `about ${name}`, run })
  const provide = Commands.layer([
    command("deploy", ({ args, message }) => Effect.succeed(`${message.sender.id} deploys ${args}`)),
    command("quiet", () => Effect.void),
    command("broken", () => Effect.fail(new Error("db at /srv is down"))),
    command("stuck", () => Effect.never),
    command("late", () => Effect.delay(Effect.succeed("at last"), 5000)),
    command("clear", () => Effect.succeed("mine"))
  ])

  scenario("skips the queue, is listed by /help, and takes no built-in name", { provide }, function* (qa) {
    yield* qa.say("hang", "/deploy api v2", "/quiet", "/help", "/clear")
    const [deployed, help, last] = yield* qa.visible()
    expect([deployed, last]).toEqual(["user deploys api v2", cleared])
    expect(help).toMatch(/\/cancel[\s\S]*\/deploy: about deploy/)
    expect(help).not.toContain("about clear")
    expect(qa.logs.join()).toContain("/clear will never run")
  })

  scenario("that fails or hangs gets a plain reply, and operators the cause", { provide }, function* (qa) {
    yield* qa.say("/broken", "/stuck", "/deploy x")
    yield* qa.settle
    expect(yield* qa.visible()).toEqual([...Array(2).fill("Sorry, that command failed."), "user deploys x"])
    const reasons = (yield* qa.records).map(({ reason }) => reason)
    expect(reasons).toEqual(["db at /srv is down", "The command took more than a minute", undefined])
  })

  scenario(
    "runs again after a crash, and its queue is bounded",
    { provide, limits: { sessionBacklog: 1 } },
    function* (qa) {
      yield* qa.say("/late", "/late", "/late")
      yield* qa.crashAndRestart()
      yield* qa.settle
      expect(yield* qa.visible()).toEqual([expect.stringContaining("too many messages"), "at last", "at last"])
    }
  )
})
