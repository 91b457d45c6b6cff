/** The package as a user meets it. The tests run in order: a bare install first, and then a host's own packages. */
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { build } from "esbuild"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { startFakePigeon } from "../../examples/adapter/FakePigeon.js"
import { startModel } from "../../examples/assistant/LoopbackModel.js"
import { builtInChannels } from "../../src/layers/channels/Registry.js"
import { blocksIn } from "../docs/Pages.js"
import { scriptedAgent } from "../support/AgentTurns.js"
import { until } from "../support/FakeServer.js"
import { FakeTelegram } from "../support/FakeTelegram.js"
import { withEncryption } from "../support/MatrixClient.js"
import { matrixUser } from "../support/MatrixUser.js"
import { hostCompilerOptions, installOutside, launch, manifest, run } from "../support/Outside.js"
import { startSynapse } from "../support/Synapse.js"

const node = process.execPath
const tsc = [node, resolve("node_modules/typescript/bin/tsc"), "--pretty", "false", "--project"]
const postrider = "node_modules/.bin/postrider"
const installMs = 1_200_000

const entries = Object.keys(manifest.exports)
  .filter((subpath) => !subpath.endsWith(".json"))
  .flatMap((subpath) =>
    subpath.includes("*") ? Object.keys(builtInChannels).map((type) => subpath.replace("*", type)) : [subpath]
  )
  .map((subpath) => `postrider${subpath.slice(1)}`)
const everyEntry = entries.map((entry, index) => `export * as entry${index} from "${entry}"\n`).join("")

const packageOf = (specifier: string) => /^(@[^/]+\/)?[^/]+/.exec(specifier)![0]

let host: Awaited<ReturnType<typeof installOutside>>
beforeAll(async () => {
  host = await installOutside()
}, installMs)
afterAll(() => host?.remove())

/** Starts a program in the host's folder, and waits for `check`. It is stopped when the test ends. */
const serve = (command: Array<string>, env: Record<string, string> = {}) => {
  const running = launch(host.dir, command, { HOME: host.dir, ...env })
  onTestFinished(async () => {
    running.child.kill("SIGKILL")
    await running.ended
  })
  const shows = (check: () => unknown) =>
    until(() => check() || running.child.exitCode !== null, 120_000)
      .catch(() => {})
      .then(() => expect(check(), running.output).toBeTruthy())
  return Object.assign(running, { shows })
}

describe("installed alone", () => {
  it("brings one copy of effect, and no optional or development package", async () => {
    const { output } = await run(host.dir, ["npm", "ls", "--all", "--parseable"])
    const installed = output.split("\n").map((path) => path.split("node_modules/").at(-1))
    const shared = ["effect", "@effect/platform", "@effect/sql"]
    expect(shared.map((name) => installed.filter((each) => each === name).length)).toEqual([1, 1, 1])
    const unwanted = Object.keys(manifest.devDependencies).filter((name) => !shared.includes(name))
    expect(unwanted).toEqual(expect.arrayContaining(Object.keys(manifest.peerDependenciesMeta)))
    expect(installed.filter((name) => unwanted.includes(name!))).toEqual([])
  })

  it("depends on what its entry points import, and on nothing else", async () => {
    const { metafile } = await build({
      stdin: { contents: everyEntry, resolveDir: host.dir },
      external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
      bundle: true,
      write: false,
      metafile: true,
      platform: "node",
      format: "esm"
    })
    const modules = Object.entries(metafile.inputs).filter(([path]) => path !== "<stdin>")
    expect(modules.map(([path]) => path).filter((path) => !path.includes("/postrider/dist/"))).toEqual([])
    const imported = modules.flatMap(([, { imports }]) => imports.map(({ path }) => packageOf(path)))
    // Our declarations use the types of the first, @effect/cluster needs the second, and the command imports the third.
    expect(Object.keys(manifest.dependencies).filter((name) => !imported.includes(name))).toEqual([
      "@agentclientprotocol/sdk",
      "@effect/rpc",
      "better-sqlite3"
    ])
  })

  it("imports every entry point", async () => {
    host.write("every.js", everyEntry)
    expect(await run(host.dir, [node, "every.js"])).toEqual({ code: 0, output: "" })
  })

  it("loads no platform, native module, HTTP client, agent protocol or Markdown parser for `postrider`", async () => {
    host.write(
      "hooks.js",
      `import { writeSync } from "node:fs"
      export const load = (url, context, next) => (writeSync(1, url + "\\n"), next(url, context))`
    )
    host.write(
      "core.js",
      `(await import("node:module")).register("./hooks.js", import.meta.url); await import("postrider")`
    )
    const { code, output } = await run(host.dir, [node, "core.js"])
    const files = output
      .split("\n")
      .flatMap((url) => (url.startsWith("file:") ? url.split("node_modules/").at(-1)! : []))
    const effect = ["effect", "@effect/platform", "@effect/sql", "@effect/experimental", "fast-check", "pure-rand"]
    const light = ["postrider", ...effect, "fastest-levenshtein", "mrmime", "entities", "diff"]
    expect(code).toBe(0)
    expect(files).toContain("postrider/dist/index.js")
    expect([...new Set(files.map(packageOf))].filter((name) => !light.includes(name))).toEqual([])
    expect(files.filter((file) => /layers\/channels\/(?!sdk)/.test(file))).toEqual([])
  })

  it("runs the command", async () => {
    const chat = await run(host.dir, [postrider, "chat"], { stdin: "hello there\n", env: { HOME: host.dir } })
    expect(chat).toMatchObject({ code: 0, output: expect.stringContaining("hello there") })
    for (const file of ["console.html", "bin/postrider.schema.json"])
      expect(existsSync(join(host.dir, "node_modules/postrider/dist", file)), file).toBe(true)
  })

  it.each(["command", "library"])("as a %s, finishes an ACP agent's turn after a kill", async (form) => {
    const telegram = await new FakeTelegram().start()
    onTestFinished(() => telegram.stop())
    const agent = { ...scriptedAgent(), cwd: join(host.dir, form) }
    const ops = { ...telegram.settings, allowedUsers: [7], streaming: "off" }
    const config = { agent: { type: "acp", ...agent }, channels: { ops: { type: "telegram", ...ops } } }
    host.write("kept.json", JSON.stringify({ state: `${form}.db`, http: { port: 0 }, ...config }))
    host.write(
      "kept.js",
      `import { Effect, Layer } from "effect"
      import { AcpAgent, Channels, Postrider, SqliteState } from "postrider"
      import { telegram } from "postrider/channels/telegram"
      const agent = AcpAgent.layer(${JSON.stringify({ ...agent, keep: { folder: `${form}.db.agents` } })})
      const channels = Channels.layer({ ops: telegram(${JSON.stringify(ops)}) })
      Effect.runFork(Layer.launch(Layer.provide(Postrider.layer, [agent, channels, SqliteState.layer({ filename: "${form}.db" })])))`
    )
    host.write(`${form}/runs`, "")
    onTestFinished(async () => {
      await run(host.dir, [postrider, "stop", "--config", "kept.json"])
    })
    const start = () => serve(form === "command" ? [postrider, "serve", "--config", "kept.json"] : [node, "kept.js"])
    const runs = () => readFileSync(join(agent.cwd, "runs"), "utf8")

    const first = start()
    const tool = { update: { sessionUpdate: "tool_call", toolCallId: "1", title: "Build", kind: "execute" } }
    telegram.say({ chatId: 7, text: JSON.stringify([tool, { append: "runs" }, { untilFile: "go" }, "Built."]) })
    await first.shows(runs)
    first.child.kill("SIGKILL")
    await first.ended
    const second = start()
    host.write(`${form}/go`, "")
    await second.shows(() => telegram.texts().length > 0)
    expect([telegram.texts(), runs()]).toEqual([["Built."], expect.stringMatching(/^\d+\n$/)])
  })

  it("says how to install a platform's optional package", async () => {
    const channels = { n: { type: "nostr", privateKey: "1".repeat(64), relays: ["ws://127.0.0.1:9"] } }
    host.write("nostr.json", JSON.stringify({ state: "nostr.db", http: { port: 0 }, channels }))
    const gateway = serve([postrider, "serve", "--config", "nostr.json"])
    await gateway.shows(() => /npm install.*nostr-tools/.test(gateway.output))
  })

  it("has declarations that need no types but Node's", async () => {
    await host.add("@types/node")
    host.write("every.ts", everyEntry)
    const compilerOptions = { ...hostCompilerOptions, skipLibCheck: false, noEmit: true }
    host.write("every.json", JSON.stringify({ compilerOptions, files: ["every.ts"] }))
    const { output } = await run(host.dir, [...tsc, "every.json"])
    // Other packages' declarations are their own affair.
    expect(output.split(/\n(?=\S)/).filter((error) => error && !/^node_modules\/(?!postrider\/)/.test(error))).toEqual(
      []
    )
  })
})

it("Matrix says which package encrypted rooms need, and uses them once that is installed", async () => {
  const synapse = await startSynapse()
  onTestFinished(synapse.stop)
  const bot = await matrixUser(synapse.url, "bot")
  const person = await withEncryption(await matrixUser(synapse.url, "person"))
  onTestFinished(person.stop)
  const room = await person.createRoom(bot)
  const settings = { homeserver: synapse.url, accessToken: bot.token, allowedUsers: [person.id] }
  const wasm = "@matrix-org/matrix-sdk-crypto-wasm"

  host.write("matrix.json", JSON.stringify({ state: "matrix.db", channels: { m: { type: "matrix", ...settings } } }))
  const command = (...args: Array<string>) =>
    run(host.dir, [postrider, ...args, "--config", "matrix.json"], { env: { HOME: host.dir } })
  expect(await command("doctor")).toMatchObject({ code: 0, output: expect.stringContaining(`npm install "${wasm}`) })
  expect((await command("send", "m", room, "A secret", "--wait", "2m")).output).toContain(`npm install "${wasm}`)
  expect(await person.reads(room, bot.id)).toEqual([])

  await host.add(wasm)
  host.write(
    "matrix.js",
    `import { Effect, Layer } from "effect"
    import { Agent, Channels, MemoryState, Postrider, Receive, Send } from "postrider"
    import { matrix } from "postrider/channels/matrix"
    const channels = Channels.layer({ m: matrix(${JSON.stringify(settings)}) })
    const agent = Agent.fromEffect(({ text }) => Effect.succeed("You said: " + text.slice(-2)))
    const hello = Send.send({ channel: "m", target: { kind: "direct", id: "${room}" }, body: { text: "Hello" } })
    const health = Effect.delay(Effect.flatMap(Receive, ({ health }) => health), 50)
    const listening = Effect.repeat(health, { until: ([{ status }]) => status === "receiving" })
    const gateway = Layer.provide(Postrider.layer, [channels, agent, MemoryState.layer])
    Effect.runFork(Effect.provide(Effect.all([listening, hello, Effect.never]), gateway))`
  )
  const main = serve([node, "matrix.js"])
  const read = async () => (await person.reads(room, bot.id)).map(({ content }) => content.body)
  const patiently = { timeout: 60_000, interval: 200 }
  await expect.poll(read, patiently).toEqual(["Hello"])
  await person.say(room, "hi")
  await expect.poll(read, patiently).toEqual(["Hello", "You said: hi"])
  expect(main.output).toBe("")
})

const installLines = blocksIn(["sh"]).flatMap(({ name, code }) => {
  const lines = [...code.matchAll(/^npm install (?:path\S+\.tgz|--save-dev) (.+)$/gm)]
  return lines.length > 0 ? [{ name, packages: lines.flatMap(([, words]) => words!.split(" ")) }] : []
})

it("has install lines in the README", () => {
  expect(installLines.map(({ name }) => name)).toContainEqual(expect.stringContaining("README.md"))
})

it.each(installLines)("the packages of $name resolve", async ({ name, packages }) => {
  const dir = join(host.dir, "..", `from-${name.replaceAll(/\W/g, "-")}`)
  mkdirSync(dir)
  writeFileSync(join(dir, "package.json"), "{}")
  const tarball = `../postrider-${manifest.version}.tgz`
  const source = process.env.POSTRIDER_PACKAGE ?? tarball
  const { code, output } = await run(dir, [
    "npm",
    "install",
    "--package-lock-only",
    "--ignore-scripts",
    "--no-audit",
    source,
    ...packages
  ])
  expect(code, output).toBe(0)
  expect(output).not.toContain("ERESOLVE")
})

const mistakes = {
  NoAgent: "Postrider.layer.pipe(Layer.provide([MemoryState.layer, Channels.layer({})]), Layer.launch, Effect.runFork)",
  NoState: "Effect.runFork(Layer.launch(Layer.provide(Send.layer, Channels.layer({}))))",
  NoSuchTag: `Effect.catchTag(Send.await("id"), "rate_limited", () => Effect.void)`,
  NoToken: "telegram({ senderPolicy: 'open' })"
}

describe("in a host", () => {
  let errors: Array<string>

  beforeAll(async () => {
    await host.add(
      "@types/node",
      "@effect/platform-node",
      "@effect/ai",
      "@effect/ai-openai",
      "@effect/vitest",
      "classic-level",
      "vitest"
    )
    cpSync("test/types", join(host.dir, "types"), { recursive: true })
    cpSync("examples", join(host.dir, "examples"), { recursive: true })
    const imports = `import { Effect, Layer } from "effect"
      import { Channels, MemoryState, Postrider, Send } from "postrider"
      import { telegram } from "postrider/channels/telegram"\n`
    for (const [name, code] of Object.entries(mistakes)) host.write(`mistakes/${name}.ts`, imports + code)
    const compilerOptions = { ...hostCompilerOptions, rootDir: ".", outDir: "built" }
    host.write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["examples", "types", "mistakes"] }))
    errors = (await run(host.dir, [...tsc, "."])).output.split(/\n(?=\S)/)
  }, installMs)

  it("compiles the examples, and the claims about types", () => {
    expect(errors.filter((error) => !error.startsWith("mistakes/"))).toEqual([])
  })

  it.each([
    ["NoAgent", "Type 'Agent' is not assignable to type 'never'"],
    ["NoState", "Type 'State' is not assignable to type 'never'"],
    ["NoSuchTag", `Argument of type '"rate_limited"' is not assignable`],
    ["NoToken", "Property 'token' is missing"]
  ])("names the mistake in %s", (name, words) => {
    expect(errors.filter((error) => error.startsWith(`mistakes/${name}.ts`))).toEqual([expect.stringContaining(words)])
  })

  it("passes the examples' tests", async () => {
    const tests = readdirSync("examples", { recursive: true }).filter((path) => String(path).endsWith(".test.ts"))
    const vitest = ["node_modules/.bin/vitest", "run", "--dir=built", "--no-isolate", "--maxWorkers=1"]
    const { code, output } = await run(host.dir, [...vitest, "--testTimeout=120000"], { env: { NO_COLOR: "1" } })
    expect(code, output).toBe(0)
    expect(output).toMatch(new RegExp(`Test Files +${tests.length} passed`))
  })

  it("runs the smallest host, which ends on SIGTERM", async () => {
    const main = serve([node, "built/examples/minimal/Main.js"])
    main.child.stdin.write("hello\n")
    await main.shows(() => main.output.includes("You said: hello"))
    main.child.kill("SIGTERM")
    expect(await main.ended).toBe(0)
  })

  it("runs the assistant with its production layers", async () => {
    const [telegram, model] = await Promise.all([new FakeTelegram().start(), startModel("model key")])
    onTestFinished(() => telegram.stop())
    onTestFinished(model.close)
    const main = serve([node, "built/examples/assistant/Main.js"], {
      MODEL: "loopback",
      MODEL_URL: model.url,
      MODEL_KEY: "model key",
      TELEGRAM_TOKEN: telegram.token,
      TELEGRAM_API_ROOT: telegram.url,
      ALLOWED_USERS: "7,8"
    })
    telegram.say({ chatId: 7, text: "good morning" })
    await main.shows(() => main.output.includes("turn completed"))
    expect(telegram.texts()).toEqual(["GOOD MORNING"])
    expect(main.output).not.toContain(telegram.token)
  })

  it("serves a third-party adapter that the config names", async () => {
    const pigeon = await startFakePigeon()
    onTestFinished(pigeon.close)
    const loft = { type: "./built/examples/adapter/Pigeon.js", url: pigeon.url, token: "$TOKEN", senderPolicy: "open" }
    host.write("pigeon.json", JSON.stringify({ state: "pigeon.db", http: { port: 0 }, channels: { loft } }))
    const gateway = serve([postrider, "serve", "--config", "pigeon.json"], { TOKEN: pigeon.account.token })
    pigeon.post("ann", `coo ${pigeon.account.token}`)
    await gateway.shows(() => pigeon.notes.length === 2)
    expect(pigeon.notes[1]).toMatchObject({ from: "bot", text: expect.stringMatching(/^coo .*redacted/) })
  })
})
