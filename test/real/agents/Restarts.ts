/** The scenarios in which a turn outlives its gateway. */
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import type { Scenario } from "./Scenarios.js"
import type { Stage } from "./Stage.js"

/** The least that a tool takes. It always lasts until the next gateway runs. */
const toolSeconds = Number(process.env.POSTRIDER_TOOL_SECONDS ?? 0)

/** Runs a shell command that ends by adding a line to a file, and checks that all happened once. */
const once = async ({ chat, tools, agent, requests }: Stage, name: string, command: string, meanwhile) => {
  const person = chat()
  const before = requests.length
  const shell = tools.shell(`${command}; echo done >> ${name}.txt`)
  // Codex returns to its model after ten seconds, unless it is told to wait longer.
  const tool = "cmd" in shell.input ? { ...shell, input: { ...shell.input, yield_time_ms: 30_000 } } : shell
  const [answer] = await Promise.all([person.ask("Build it", { tool }, "Done, and built."), meanwhile(person)])
  expect(answer).toEqual(["Done, and built."])
  expect(readFileSync(join(agent.cwd, `${name}.txt`), "utf8")).toBe("done\n")
  const approvals = person.approved.filter((text) => !text.includes("may be a repeat"))
  expect([approvals.length, requests.length - before]).toEqual([1, 2])
}

const inTool = (signal: NodeJS.Signals): Scenario => ({
  title: `${signal} of the gateway in the middle of a tool`,
  run: (stage) => {
    const { agent, sees, nextGateway } = stage
    const wait = `timeout 60 sh -c 'sleep ${toolSeconds}; until test -e ${signal}.go; do sleep 0.1; done'`
    return once(stage, signal, `touch ${signal}.begun; ${wait}`, async () => {
      await sees(() => existsSync(join(agent.cwd, `${signal}.begun`)))
      await nextGateway(signal)
      writeFileSync(join(agent.cwd, `${signal}.go`), "")
    })
  }
})

export const restarts: ReadonlyArray<Scenario> = [
  inTool("SIGKILL"),
  inTool("SIGTERM"),
  {
    title: "A tool that restarts the gateway",
    run: (stage) => once(stage, "restart", `kill ${stage.pid()}`, () => stage.nextGateway())
  },
  {
    title: "An approval that is given after a restart",
    run: (stage) =>
      once(stage, "late", "true", ({ operator }) => {
        operator.approve = (question) => {
          operator.approve = () => {}
          void stage.nextGateway("SIGKILL").then(() => stage.site.telegram.press(question, "Approve"))
        }
      })
  }
]
