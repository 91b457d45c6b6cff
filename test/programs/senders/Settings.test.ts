import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { loadConfig } from "../../../src/programs/config/Load.js"
import { scratchFolder } from "../../support/AgentTurns.js"

const load = (text: string) =>
  Effect.flatMap(scratchFolder, (cwd) => {
    writeFileSync(join(cwd, "postrider.yaml"), `channels: { ops: { type: terminal } }\n${text}`)
    return loadConfig({ cwd })
  })

it.scoped("a schedule is read as people type it", () =>
  Effect.gen(function* () {
    const { schedules } = yield* load(`schedules:
  pulse:
    cron: 0 9 * * MON-FRI
    channel: ops
    to: -1001234567890123456
    thread: 7
    prompt: 42
    heartbeat: yes`)
    expect(schedules.pulse).toMatchObject({ to: "-1001234567890123456", thread: "7", prompt: "42", heartbeat: true })
  })
)

it.scoped("a sender's channel has to exist, and its keys to be known", () =>
  Effect.gen(function* () {
    const refusal = (text: string) => Effect.map(Effect.flip(load(text)), ({ message }) => message)
    expect(yield* refusal("messageTool: { destinations: { a: { channel: opz, to: 1 } } }")).toBe(
      'messageTool.destinations.a.channel: no channel is named opz; did you mean "ops"?'
    )
    expect(yield* refusal("schedules: { a: { every: 1h, channel: ops, to: 1, text: x, time_zone: UTC } }")).toBe(
      'schedules.a.time_zone: unknown key; did you mean "timezone"?'
    )
    for (const cron of ["*/5 * * * *", "* * * * *", "@daily"])
      expect(yield* refusal(`schedules:\n  a:\n    cron: ${cron}`)).toContain("needs quotes")
  })
)
