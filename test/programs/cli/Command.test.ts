import { readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { expect, it } from "@effect/vitest"
import { Ajv } from "ajv"
import { parse } from "yaml"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"

it("send delivers with no gateway, once for a key, and the outbox says where it went", async () => {
  const { telegram, run, json } = await operator()
  const send = () => json("send", "ops", "-100123", "Deploy", "done", "--idempotency-key", "build-7")
  const first = await send()
  expect(first).toMatchObject({ status: "sent", receipt: { platformMessageIds: ["1"] } })
  const [again, shown] = await Promise.all([send(), run(["-c", "postrider.yaml", "outbox", "show", first.intentId])])
  expect(again).toEqual(first)
  expect(telegram.texts(-100123)).toEqual(["Deploy done"])
  expect(shown.stdout).toMatch(/^sent in ops, chat -100123\n[^]*Deploy done[^]*Queued[^]*Sent +platform id 1\n$/)
})

it("a stranger is answered once the operator approves their code, and SIGTERM lets a turn finish", async () => {
  const { telegram, run, running } = await operator({ agent: { type: "echo", delayMs: 500 } })
  const gateway = await running()
  telegram.say({ chatId: 7, text: "hello" })
  const code = await until(() => /pairing approve (?:ops )?(\w+)/.exec(telegram.texts(7)[0] ?? "")?.[1])
  expect(await run(["pairing", "approve", code])).toMatchObject({ code: 0, stdout: "Approved 7 on ops.\n" })
  await until(() => telegram.texts(7)[1]?.startsWith("You have been let in."))

  telegram.say({ chatId: 7, text: "slow question" })
  await until(() => telegram.pending.length === 0)
  expect(await gateway.kill("SIGTERM")).toMatchObject({ code: 0 })
  expect(telegram.texts(7).slice(2)).toEqual(["slow question"])
})

it("init writes what was answered, keeps secrets out, and refers to a schema that accepts it", async () => {
  const { dir, run } = deployment()
  const { code, stdout } = await run(["init"], "mattermost\nhttps://chat.test\nu1\nopencode acp\nsite\n")
  expect(code).toBe(0)
  expect(stdout).toContain("export MATTERMOST_TOKEN=")
  const text = readFileSync(join(dir, "postrider.yaml"), "utf8")
  const mattermost = { type: "mattermost", url: "https://chat.test", token: "$MATTERMOST_TOKEN" }
  expect(parse(text)).toEqual({
    agent: {
      type: "acp",
      command: "opencode acp",
      cwd: join(dir, "site"),
      env: { OPENCODE_PERMISSION: expect.stringContaining('"bash":"ask"') }
    },
    channels: {
      mattermost: {
        ...mattermost,
        allowedUsers: ["u1"],
        operators: ["u1"],
        instructions: expect.stringContaining("MEDIA: ")
      }
    }
  })
  const schema = JSON.parse(readFileSync(resolve(dir, /\$schema=(.+)/.exec(text)![1]!), "utf8"))
  const isValid = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } }).compile(schema)
  expect([isValid(parse(text)), isValid({ schedules: { a: { crn: "" } } })]).toEqual([true, false])
})

it("chat answers piped lines and ends with its input, whatever the config has for its other channels", async () => {
  const channels = { ops: { type: "telegram", token: "1:not-a-token", apiRoot: "http://127.0.0.1:1" } }
  const hooks = { ci: { secret: "a-long-enough-secret", prompt: "Look", channel: "ops", to: 1 } }
  const { code, stdout } = await deployment({ channels, hooks }).run(["chat"], "first\nsecond\n")
  expect(code).toBe(0)
  expect(stdout).toMatch(/first[^]*second/)
})

it("an idle connection is kept for longer than a load balancer's 60 seconds", async () => {
  const { headers } = await fetch(`${await deployment({}).serve().url()}/healthz`)
  expect(headers.get("keep-alive")).toBe("timeout=75")
})
