import { execFileSync } from "node:child_process"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { optionalDependency } from "postrider/channel-message"

/** What Node itself throws for an absent package. The test runner's own loader words it differently. */
const nodeError = (name: string) => {
  const script = `import("${name}").catch(({ code, message }) => console.log(JSON.stringify({ code, message })))`
  const { code, message } = JSON.parse(execFileSync(process.execPath, ["-e", script], { encoding: "utf8" }))
  return Object.assign(new Error(message), { code })
}

it.effect("gives the install command for an absent package, and not for one whose own dependency is absent", () =>
  Effect.gen(function* () {
    const absent = nodeError("not-installed")
    const load = (name: string) => Effect.flip(optionalDependency({ name, range: "^2" }, () => Promise.reject(absent)))
    expect((yield* load("not-installed")).message).toContain('npm install "not-installed@^2"')
    expect((yield* load("installed")).message).toMatch(/^The package installed could not be loaded: .*'not-installed'/)
  })
)
