/** The built command, between a fake Bot API and real opencode. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { deployment } from "../support/Command.js"
import { until } from "../support/FakeServer.js"
import { FakeTelegram } from "../support/FakeTelegram.js"
import type { Model } from "../support/ModelMock.js"
import { realAgent } from "../support/RealAgents.js"
import { serve } from "../support/Serve.js"

const model: Model = ({ last }) => {
  const words = last.text.split("\n").at(-1) ?? ""
  if (last.role === "tool") return { text: "The tool ran" }
  if (words === "hang") return { text: "Thinking", hang: true }
  if (!words.startsWith("touch")) return { text: `You said: ${words}` }
  return { tool: { name: "bash", input: { command: words, description: "Make a file" } } }
}

const withGateway = (name: string, body) =>
  it.scopedLive(name, () =>
    Effect.gen(function* () {
      const fake = yield* serve(new FakeTelegram())
      const { agent, requests } = yield* realAgent("opencode", model)
      const ops = { type: "telegram", ...fake.settings, allowedUsers: [1], identity: { displayName: "Ops Bot" } }
      const site = deployment({ agent, channels: { ops: { ...ops, pacing: false } } })
      let gateway = site.serve()
      const sees = (check) =>
        until(check, 120_000).catch(() =>
          expect.fail(`The chat has ${fake.texts().join(" | ")}\n${gateway.output.stderr}`)
        )
      const say = (text: string) => fake.say({ chatId: 1, text })
      const ask = (text: string) => (say(text), sees(() => fake.texts().includes(`You said: ${text}`)))
      const restart = async () => {
        // A preview may show the whole answer while its turn still runs.
        await sees(async () => JSON.parse((await site.run(["outbox", "list", "--status", "sent", "--json"])).stdout)[0])
        expect((await gateway.kill("SIGTERM")).code).toBe(0)
        gateway = site.serve()
      }
      yield* Effect.addFinalizer(() => Effect.promise(() => gateway.kill("SIGTERM")))
      yield* Effect.promise(() => body({ fake, requests, cwd: agent.cwd, sees, say, ask, restart }))
    })
  )

withGateway("answers, and after a restart resumes the session with no second boundary note", async (chat) => {
  await chat.ask("before")
  await chat.restart()
  await chat.ask("after")
  expect(chat.fake.texts()).toEqual(["You said: before", "You said: after"])
  expect(chat.requests.at(-1).messages.filter(({ role }) => role !== "system")).toEqual([
    { role: "user", text: expect.stringMatching(/^Channel identity:[\s\S]*Ops Bot[\s\S]*\n\nbefore$/) },
    { role: "assistant", text: "You said: before" },
    { role: "user", text: "after" }
  ])
})

withGateway("a tool runs only once its button is pressed, and /cancel stops a turn", async (chat) => {
  const { fake, sees, say, cwd } = chat
  const decide = async (file: string, label: string) => {
    say(`touch ${file}`)
    const question = await sees(() => fake.visible().find(({ buttons, text }) => buttons && text.includes(file)))
    expect(existsSync(join(cwd, file))).toBe(false)
    fake.press(question, label)
  }
  await decide("wanted.txt", "Approve")
  await sees(() => fake.texts().includes("The tool ran"))
  expect(existsSync(join(cwd, "wanted.txt"))).toBe(true)
  await decide("refused.txt", "Deny")
  await sees(() => fake.texts().some((text) => text.includes("Denied by")))

  say("hang")
  await sees(() => fake.texts().some((text) => text.startsWith("Thinking")))
  say("/cancel")
  await sees(() => fake.texts().includes("Cancelled.") && !fake.texts().some((text) => text.startsWith("Thinking")))
  await chat.ask("still there?")
  expect(chat.requests.at(-1).messages).toContainEqual({ role: "assistant", text: "The tool ran" })
  expect(existsSync(join(cwd, "refused.txt"))).toBe(false)
})
