import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import type { AddressInfo } from "node:net"
import { HttpRouter } from "@effect/platform"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { Effect, Layer, Logger, ManagedRuntime, Schema } from "effect"
import { Channels, EchoAgent, Http, Limits, MemoryState, Postrider, State } from "postrider"
import { SlackWorkspaces } from "postrider/channels/slack"
import { expect, it, onTestFinished } from "vitest"
import { App } from "../../../../src/layers/channels/slack/workspaces/Options.js"
import { makeToken } from "../../../../src/layers/channels/slack/workspaces/Tokens.js"
import { until } from "../../../support/FakeServer.js"
import { slackError } from "../../../support/FakeSlack.js"
import { FakeSlackApp } from "../../../support/FakeSlackApp.js"

const hours = 3600

const setUp = async (options = {}, { tokenLifetime = undefined as number | undefined } = {}) => {
  const fake = Object.assign(await new FakeSlackApp().start(), { tokenLifetime })
  onTestFinished(() => fake.stop())
  const state = Layer.succeed(State, await Effect.runPromise(Effect.provide(State, MemoryState.layer)))
  // The server outlasts each gateway, so that nothing else can take its port.
  let listener: RequestListener
  const server = createServer((request, response) => listener(request, response))
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close().closeAllConnections())
  const appUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/slack`
  const log: Array<string> = []
  fake.sendEventsTo(appUrl)

  /** A process on the shared store. */
  const node = async (program) => {
    const runtime = ManagedRuntime.make(
      program.pipe(
        Layer.provideMerge(
          SlackWorkspaces.layer({ ...fake.options, appUrl, allowInstall: () => Effect.succeed(true), ...options })
        ),
        Layer.provideMerge(Layer.mergeAll(state, Channels.layer(), EchoAgent.layer())),
        Layer.provide([
          Limits.layer({ drainMs: 50 }),
          Logger.replace(
            Logger.defaultLogger,
            Logger.make(({ message }) => log.push(String(message)))
          )
        ])
      )
    )
    onTestFinished(() => runtime.dispose())
    await runtime.runtime()
    return runtime
  }
  const start = async () => {
    const runtime = await node(Postrider.layer)
    const routes = HttpRouter.mountApp(HttpRouter.empty, "/slack", SlackWorkspaces.app)
    listener = await runtime.runPromise(NodeHttpServer.makeHandler(routes))
    return { run: runtime.runPromise, stop: () => runtime.dispose() }
  }
  const answers = (teamId: string) =>
    fake.workspaces
      .get(teamId)!
      .visible("D1")
      .map(({ text }) => text)
  const ask = (teamId: string, text: string, user = "UADA") => {
    fake.workspaces.get(teamId)!.say({ channel: "D1", text, user })
    return until(() => answers(teamId).includes(text))
  }
  const install = async (teamId?: string) => (await fake.install(appUrl, teamId)).status
  return { fake, appUrl, log, node, start, answers, ask, install, ...(await start()) }
}

const names = Effect.map(Channels.list, (channels) => channels.map(({ name }) => name).sort())
const renewals = (fake: FakeSlackApp) => fake.requestsTo(({ body }) => body.includes("grant_type=refresh_token"))

it("each workspace that installs is answered with its own token, also after a restart, until it uninstalls", async () => {
  const gone: Array<string> = []
  const onUninstall = ({ teamName }) => Effect.sync(() => gone.push(teamName))
  const { fake, start, stop, install, ask, answers, log } = await setUp({ onUninstall })
  expect([await install("TA"), await install("TB")]).toEqual([200, 200])
  await Promise.all([ask("TA", "one"), ask("TB", "two")])

  // In a shared channel the event names the sender's workspace, and the installation only under `authorizations`.
  await stop()
  const { run } = await start()
  fake.isQuiet = true
  const shared = fake.workspaces.get("TA")!.say({ channel: "D1", text: "three" })
  fake.isQuiet = false
  fake.emit(fake.workspaces.get("TA")!.eventOf(shared), "TA", { team_id: "TB" })
  fake.emit(fake.workspaces.get("TA")!.eventOf({ ...shared, ts: "1900000000.000001" }), "TSTRANGER")
  await until(() => answers("TA").length === 2)
  fake.command("D1", "cancel", "TB")
  await until(() => answers("TB").length === 2)
  expect([answers("TA"), answers("TB")]).toEqual([
    ["one", "three"],
    ["two", "There is nothing to cancel."]
  ])

  // The repeat of an uninstall from before this install changes nothing.
  const stale = { type: "event_callback", team_id: "TB", event_time: 1, event: { type: "app_uninstalled" } }
  expect(await fake.callWebhook!(fake.signed(JSON.stringify(stale)))).toMatchObject({ status: 200 })
  fake.uninstall("TA")
  await until(async () => (await run(names)).join() === "slack-TB")
  expect(gone).toEqual(["Team TA"])
  await run(SlackWorkspaces.uninstall("TB"))
  expect([await run(names), await run(SlackWorkspaces.list), fake.accessTokens.size]).toEqual([[], [], 0])
  const tokens = Effect.flatMap(State, ({ store }) =>
    store.entries({ space: "installation-tokens", key: "", secret: true }, 0, 9)
  )
  expect(await run(tokens)).toEqual([])

  await install("TA")
  await ask("TA", "again")
  expect(log.join()).not.toMatch(/xox|fake-client-secret/)
})

it("installs nothing for another browser, a refused workspace or an organisation, and takes no unsigned event", async () => {
  const allowed = new Set(["TA"])
  const allowInstall = ({ teamId }, request) => Effect.succeed(allowed.has(teamId) && "cookie" in request.headers)
  const { fake, appUrl, run, install, ask } = await setUp({ allowInstall, successUrl: "https://example.com/done" })
  const begin = async () => (await fetch(`${appUrl}/install`, { redirect: "manual" })).headers
  const [first, second] = [await begin(), await begin()]
  expect(first.get("set-cookie")).toMatch(/Max-Age=600; Path=\/slack\/oauth; HttpOnly; SameSite=Lax/)
  const back = fake.allow(first.get("location")!, "TA")
  const statusOf = async (url: string, cookie = "") => (await fetch(url, { headers: { cookie } })).status
  expect(await statusOf(back)).toBe(400)
  expect(await statusOf(back, second.get("set-cookie")!.split(";")[0])).toBe(400)
  expect(await statusOf(`${appUrl}/oauth?code=1&state=1.2.3`, "postrider_slack_state=1.2.3")).toBe(400)
  expect(await (await fetch(`${appUrl}/oauth?error=access_denied`)).text()).toBe("The app was not installed.")
  expect(fake.requestsTo("oauth.v2.access")).toEqual([])

  expect([await install("TB"), await install(undefined)]).toEqual([403, 400])
  expect([await run(names), fake.accessTokens.size]).toEqual([[], 0])
  expect(await install("TA")).toBe(302)

  // A refused second install leaves the first one working.
  allowed.clear()
  expect([await install("TA"), await install("TA")]).toEqual([403, 403])
  await ask("TA", "still here")

  const challenge = fake.signed('{"type":"url_verification","challenge":"abc"}')
  expect(await (await fake.callWebhook!(challenge)).text()).toBe("abc")
  const forged = '{"team_id":"TA","event_time":9999999999,"event":{"type":"app_uninstalled"}}'
  expect(await fake.callWebhook!({ ...challenge, body: forged })).toMatchObject({ status: 401 })
  expect(await run(names)).toEqual(["slack-TA"])
})

it("another node follows installs and new settings, and one workspace's failing settings harm no other", async () => {
  const people = { TA: ["UADA"] }
  const settings = ({ teamId }) => Effect.sync(() => ({ senderPolicy: "allowlist", allowedUsers: [...people[teamId]] }))
  const { node, run, install, ask, log } = await setUp({ settings })
  const other = await node(Layer.empty)
  await install("TB")
  await install("TA")
  await ask("TA", "hello")
  expect(log.join()).toContain("The settings of slack-TB failed")

  Object.assign(people, { TA: ["UBOB"], TB: [] })
  await run(SlackWorkspaces.reload("TA"))
  await ask("TA", "from bob", "UBOB")
  const allowed = Effect.map(Channels.list, (all) =>
    all.map((each) => `${each.name} ${each.settings.allowedUsers.join()}`).sort()
  )
  await until(async () => (await other.runPromise(allowed)).join() === "slack-TA UBOB,slack-TB ")
})

it("a token that is about to expire is renewed once, though two nodes need it and the answer is lost", async () => {
  const { fake, appUrl, run, install, ask, stop, start } = await setUp({}, { tokenLifetime: 1 * hours })
  fake.graceMs = 60_000
  const isRenewal = ({ body }) => body.includes("grant_type=refresh_token") && (fake.tokenLifetime = 12 * hours) > 0
  fake.failNext(isRenewal, { kind: "post-then-drop" })
  const onAnotherNode = Effect.gen(function* () {
    const app = Schema.decodeUnknownSync(App)({ ...fake.options, appUrl })
    return yield* (yield* makeToken(yield* State, yield* Http, app, "slack-TA/slack")).get
  }).pipe(Effect.provide(Http.layer))
  await install("TA")
  await Promise.all([ask("TA", "one"), run(onAnotherNode), run(onAnotherNode)])
  await until(async () => (await run(onAnotherNode)) === [...fake.accessTokens.keys()].at(-1))
  await stop()
  await start()
  await ask("TA", "two")
  expect(renewals(fake)).toHaveLength(2)
})

it("a renewal that Slack refuses leaves the old token in use while it lasts", async () => {
  const { fake, install, ask, log } = await setUp({}, { tokenLifetime: 1 * hours })
  fake.failNext(({ body }) => body.includes("grant_type=refresh_token"), slackError("invalid_refresh_token"))
  await install("TA")
  await ask("TA", "one")
  expect(log.join()).toContain("The token slack-TA/slack was not renewed")
  expect(renewals(fake)).toHaveLength(1)
})

it("with an app-level token, each installed workspace hears a channel that it shares, and no other does", async () => {
  const { fake, install, log } = await setUp({ appToken: "xapp-fake-app-token" })
  for (const teamId of ["TA", "TB", "TC"]) await install(teamId)
  const answered = ({ ts }) =>
    [...fake.workspaces.values()].map((workspace) => workspace.visible("C1", ts).length).join()
  const first = fake.sayInShared(["TA", "TB"], "<@UBOT> hello")
  await until(() => answered(first) === "1,1,0")

  fake.failNext("authorizations.list", slackError("invalid_auth"))
  const second = fake.sayInShared(["TB", "TA"], "<@UBOT> again")
  await until(() => answered(second) === "0,1,0" && log.join().includes("reached only TB"))
})

it("a wrong option is named", async () => {
  await expect(setUp({ appUrl: "example.com" })).rejects.toThrow("SlackWorkspaces.appUrl")
})
